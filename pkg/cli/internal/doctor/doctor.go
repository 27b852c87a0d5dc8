// Package doctor is "firefly doctor". It changes nothing, goes on past whatever
// fails, and gives each failure its fix.
package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// answerTimeout bounds each question. A part that is stuck is found out much sooner, but
// a CLI may take long to start.
const answerTimeout = 45 * time.Second

type options struct {
	Live, Report, JSON bool
}

// Command returns "firefly doctor".
func Command(env *command.Env) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Check the installation, and say how to fix it",
		Long: `Check the config file, the service, each CLI's path, version, sign-in and
billing mode, Codex's sandbox, MCP servers, the port, the systemd units, linger,
cgroups, the database, nodes, git and tmux. A fix is printed for each problem.
The exit status is 1 if a check failed; warnings leave it 0.

With --live, each profile also answers a chat, a function call, that call's result,
a replayed result and a request with a schema, and runs a small agent job. That
uses a little of your quota.

With --report, the output is for a bug report: versions, the result of each check
and the codes of recent failures. It has no prompt, path, message or secret.`,
		Example: `  firefly doctor
  firefly doctor --live
  firefly doctor --report
  firefly doctor --json | jq '.checks[] | select(.state != "ok")'`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), env, opts) },
	}
	cmd.Flags().BoolVar(&opts.Live, "live", false, "also send five small requests and one agent job through each profile")
	cmd.Flags().BoolVar(&opts.Report, "report", false, "print what a bug report needs, and nothing private")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

// state is a check's verdict. A warning is something that Firefly works without.
type state string

const (
	passed state = "ok"
	warned state = "warn"
	failed state = "fail"
)

type check struct {
	Name   string `json:"name"`
	State  state  `json:"state"`
	Detail string `json:"detail"`
	// Fix is empty when the detail is an error that names its own.
	Fix string `json:"fix,omitempty"`
	// code is that of the error behind a failure, if there is one.
	code api.Code
}

func pass(name, format string, args ...any) check {
	return check{Name: name, State: passed, Detail: fmt.Sprintf(format, args...)}
}

func warn(name, detail, fix string) check { return check{name, warned, detail, fix, ""} }
func fail(name, detail, fix string) check { return check{name, failed, detail, fix, ""} }

func failure(name string, err error, fix string) check {
	return check{name, failed, err.Error(), fix, api.AsError(err).Code}
}

type report struct {
	OK     bool    `json:"ok"`
	Checks []check `json:"checks"`
}

func run(ctx context.Context, env *command.Env, opts options) error {
	where, err := paths.FromEnv()
	if err != nil {
		return err
	}
	result := report{OK: true}
	e := examination{where: where, connect: env.Connect, add: func(checks ...check) {
		if ctx.Err() != nil {
			return // after Ctrl-C everything fails, and none of it is true
		}
		for _, c := range checks {
			result.Checks, result.OK = append(result.Checks, c), result.OK && c.State != failed
			if !opts.JSON && !opts.Report {
				printCheck(env.Out, c)
			}
		}
	}}
	e.run(ctx, opts.Live)
	if err := ctx.Err(); err != nil {
		return err
	}
	switch {
	case opts.Report && opts.JSON:
		err = env.Out.JSON(newBugReport(ctx, env, result.Checks))
	case opts.Report:
		newBugReport(ctx, env, result.Checks).print(env.Out)
	case opts.JSON:
		err = env.Out.JSON(result)
	}
	if err == nil && !result.OK {
		return command.ErrReported
	}
	if !opts.Live && !opts.Report {
		env.Hintf("To try your account too: firefly doctor --live")
	}
	return err
}

func printCheck(out *render.Output, c check) {
	const stateWidth, nameWidth = 4, 18
	verdict := map[state]func(string) render.Styled{passed: render.Good, warned: render.Warn, failed: render.Bad}[c.State]
	out.Itemf(render.Block(c.Detail), "%s  %s ", verdict(string(c.State)).Pad(stateWidth), render.Bold(c.Name).Pad(nameWidth))
	if c.Fix != "" {
		out.Linef("%s fix: %s", render.Faint("").Pad(stateWidth+2+nameWidth), c.Fix)
	}
}
