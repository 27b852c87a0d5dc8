package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// ErrReported fails a command that has already said why.
var ErrReported = errors.New("the failure has been reported")

// ExitStatus ends firefly in silence, with the status of a command that it ran.
type ExitStatus int

func (s ExitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

type usageError struct{ error }

// Usagef returns the error for a wrong command line.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// Execute runs the command that args name, reports its failure, and returns the exit status.
func Execute(ctx context.Context, env *Env, root *cobra.Command, args []string) int {
	// Cobra does not class its errors, but all of them come before a command runs.
	var ran bool
	beforeRun(root, func() { ran = true })
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(reword)
	root.SetArgs(args)
	root.SetIn(env.In)
	root.SetOut(env.Out)
	root.SetErr(env.Err)

	cmd, err := root.ExecuteContextC(ctx)
	if err = cmp.Or(err, env.Out.Err()); err == nil {
		return exitDone
	}
	if status, passed := errors.AsType[ExitStatus](err); passed {
		return int(status)
	}
	if _, wrong := errors.AsType[usageError](err); wrong || !ran {
		env.Report(err)
		env.Err.Linef("Usage: %s", cmd.UseLine())
		env.Err.Linef("See '%s --help'.", cmd.CommandPath())
		return exitUsage
	}
	if interrupted := ctx.Err() != nil && errors.Is(err, context.Canceled); !interrupted {
		env.Report(err)
	}
	return exitFailed
}

// reword says what a flag takes, where pflag would name the Go function that refused the value.
func reword(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if _, unparsed := errors.AsType[*strconv.NumError](err); !ok || !unparsed {
		return err
	}
	wanted := "a whole number, 0 or more"
	if invalid.GetFlag().Value.Type() == "bool" {
		wanted = "true or false"
	}
	return fmt.Errorf("--%s takes %s, not %q", invalid.GetFlag().Name, wanted, invalid.GetValue())
}

func beforeRun(cmd *cobra.Command, note func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			note()
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		beforeRun(child, note)
	}
}

// Report prints a failure.
func (e *Env) Report(err error) {
	if !errors.Is(err, ErrReported) {
		e.Err.Linef("%s %s", render.Bad("firefly:"), render.Block(err.Error()))
	}
}
