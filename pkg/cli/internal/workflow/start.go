package workflow

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/template"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type startOptions struct {
	Run            api.StartWorkflow
	Inputs         []string
	Place          command.PlaceFlags
	Checks         command.CheckFlags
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

With --wait, progress goes to standard error, and the exit status says whether
the run succeeded. Ctrl-C only detaches.`,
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
	flags.StringVar(&opts.Run.Name, "name", "", "a `NAME` that stands for the run's ID")
	flags.StringVar(&opts.Run.Profile, "profile", "", "the `PROFILE` of steps that name none (default: the default profile)")
	opts.Place.Add(cmd)
	opts.Checks.Add(cmd)
	flags.BoolVar(&opts.Wait, "wait", false, "show progress until the run ends or needs you")
	flags.StringVar(&opts.IdempotencyKey, "idempotency-key", "", "do nothing new if the command is repeated with this `KEY`")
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
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	run, err := c.StartWorkflow(ctx, request, client.IdempotencyKey(opts.IdempotencyKey))
	if err != nil {
		return err
	}
	if !opts.JSON {
		env.Out.Linef("%s", run.ID)
	}
	for _, warning := range run.Warnings {
		env.Warnf("%s", warning)
	}
	command.WarnOfLinger(ctx, env)
	if opts.Wait {
		run, err = follow(ctx, env, c, run)
	} else {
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
