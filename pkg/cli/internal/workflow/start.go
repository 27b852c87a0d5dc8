package workflow

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/schedule"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/template"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type startOptions struct {
	Run            api.StartWorkflow
	Inputs         []string
	Place          command.PlaceFlags
	Checks         command.CheckFlags
	Timing         command.TimingFlags
	Wait           bool
	IdempotencyKey string
	JSON           bool
}

func startCommand(env *command.Env) *cobra.Command {
	var opts startOptions
	cmd := &cobra.Command{
		Use:   "start [flags] TEMPLATE",
		Short: "Start a run and print its ID",
		Long: `Start a run of a template and print its ID. The steps work in the current
directory, unless --workspace, --scratch or --worktree says otherwise.

TEMPLATE is a template's name, or the path of a file, such as ./ship.toml, which
runs without being saved. --dry-run draws the steps and starts nothing.

With --at or --cron, the run starts later, and the command prints the ID of its
schedule.

With --wait, progress goes to standard error, and the exit status says whether
the run succeeded. If you press Ctrl-C, the run continues.`,
		Example: `  firefly workflow start plan-build-review --worktree --wait --input task="Add a --quiet flag"
  firefly workflow start fix-bug --profile claude --input task=- < report.md`,
		Args:              command.Args("TEMPLATE"),
		ValidArgsFunction: command.FirstArg(template.Complete(env)),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Run.Template = args[0]
			return runStart(cmd.Context(), env, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Inputs, "input", nil, "an input, as `KEY=VALUE`; the value - reads standard input")
	flags.StringVar(&opts.Run.Name, "name", "", "a `NAME` to use in place of the run's ID")
	flags.StringVar(&opts.Run.Profile, "profile", "", "the `PROFILE` of steps that name none (default: the default profile)")
	flags.Var((*command.Tokens)(&opts.Run.Budget), "budget", "pause the run when it has used this many `TOKENS`, such as 2M")
	opts.Place.Add(cmd)
	opts.Checks.Add(cmd)
	flags.BoolVar(&opts.Wait, "wait", false, "show progress until the run ends or needs you")
	flags.StringVar(&opts.IdempotencyKey, "idempotency-key", "", "do nothing new if the command is repeated with this `KEY`")
	flags.BoolVar(&opts.Run.DryRun, "dry-run", false, "check the run and draw its steps, but start nothing")
	opts.Timing.Add(cmd)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "at", "cron", "wait")
	command.JSONFlag(cmd, &opts.JSON)
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func runStart(ctx context.Context, env *command.Env, opts startOptions) (err error) {
	request := opts.Run
	if request.Place, err = opts.Place.Place(env); err != nil {
		return err
	}
	if request.Checking, request.Land, err = opts.Checks.Request(request.Place); err != nil {
		return err
	}
	if request.Inputs, err = readInputs(ctx, env, opts.Inputs); err != nil {
		return err
	}
	if strings.Contains(request.Template, "/") {
		if _, request.Source, err = env.ReadText(ctx, request.Template); err != nil {
			return err
		} else if strings.TrimSpace(request.Source) == "" {
			return command.Usagef("%s is empty; write its steps there", request.Template)
		}
	}
	if opts.Timing.Given() {
		return schedule.Create(ctx, env, &opts.Timing, api.CreateSchedule{Name: request.Name, Workflow: &request}, opts.IdempotencyKey, opts.JSON)
	}
	return start(ctx, env, opts, request)
}

func start(ctx context.Context, env *command.Env, opts startOptions, request api.StartWorkflow) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	run, err := c.StartWorkflow(ctx, request, client.IdempotencyKey(opts.IdempotencyKey))
	if _, noFile := os.Stat(request.Template); api.HasCode(err, api.CodeNotFound) && request.Source == "" && noFile == nil {
		return fmt.Errorf("%w; to run the file of that name, write ./%s", err, request.Template)
	} else if err != nil {
		return err
	}
	if !opts.JSON && !request.DryRun {
		env.Out.Linef("%s", run.ID)
	}
	for _, warning := range run.Warnings {
		env.Warnf("%s", warning)
	}
	switch {
	case request.DryRun && !opts.JSON:
		drawing(env.Out, run, math.MaxInt).Print()
	case request.DryRun:
	case opts.Wait:
		command.WarnOfLinger(ctx, env)
		run, err = follow(ctx, env, c, run)
	default:
		command.WarnOfLinger(ctx, env)
		env.Hintf("Follow it with: firefly workflow wait %s", run.ID)
	}
	if opts.JSON {
		return errors.Join(err, env.Out.JSON(run))
	}
	return err
}

func readInputs(ctx context.Context, env *command.Env, pairs []string) (map[string]string, error) {
	inputs := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		_, repeated := inputs[key]
		switch {
		case !ok || key == "":
			return nil, command.Usagef("--input takes KEY=VALUE, not %.60q", pair)
		case repeated:
			return nil, command.Usagef("the input %q is given twice", key)
		case value == "-" || !utf8.ValidString(value):
			var err error
			if value, err = env.Text(ctx, "the input "+key, value); err != nil {
				return nil, err
			}
		}
		inputs[key] = value
	}
	return inputs, nil
}
