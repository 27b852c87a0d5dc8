// Package doctor is "firefly doctor". It changes nothing, goes on past whatever
// fails, and gives each failure its fix.
package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// answerTimeout bounds each question. A service that fails at every start keeps
// its socket, so without it a connection would wait for good.
const answerTimeout = 45 * time.Second

type options struct {
	Live, JSON bool
}

// Command returns "firefly doctor".
func Command(env *command.Env) *cobra.Command {
	var opts options
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Check the installation, and say how to fix it",
		Long: `Check the config file, the service, each CLI's path, version, sign-in and billing
mode, the port, the systemd units, linger, cgroups, the database, nodes, git and
tmux. Whatever is wrong comes with its fix. The exit status is 1 if a check
failed; warnings leave it 0.

With --live, each profile also answers a chat, a function call and a request with
a schema. That uses a little of your quota.`,
		Example: `  firefly doctor
  firefly doctor --live
  firefly doctor --json | jq '.checks[] | select(.state != "ok")'`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), env, opts) },
	}
	cmd.Flags().BoolVar(&opts.Live, "live", false, "also send three small requests through each profile")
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
}

func pass(name, format string, args ...any) check {
	return check{Name: name, State: passed, Detail: fmt.Sprintf(format, args...)}
}

func warn(name, detail, fix string) check { return check{name, warned, detail, fix} }
func fail(name, detail, fix string) check { return check{name, failed, detail, fix} }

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
			if !opts.JSON {
				printCheck(env.Out, c)
			}
		}
	}}
	e.run(ctx, opts.Live)
	if err := ctx.Err(); err != nil {
		return err
	}
	if opts.JSON {
		if err := env.Out.JSON(result); err != nil {
			return err
		}
	}
	if !result.OK {
		return command.ErrReported
	}
	if !opts.Live {
		env.Hintf("To try your account too: firefly doctor --live")
	}
	return nil
}

func printCheck(out *render.Output, c check) {
	const stateWidth, nameWidth = 4, 16
	verdict := map[state]func(string) render.Styled{passed: render.Good, warned: render.Warn, failed: render.Bad}[c.State]
	out.Itemf(render.Block(c.Detail), "%s  %s ", verdict(string(c.State)).Pad(stateWidth), render.Bold(c.Name).Pad(nameWidth))
	if c.Fix != "" {
		out.Linef("%s fix: %s", render.Faint("").Pad(stateWidth+2+nameWidth), c.Fix)
	}
}
