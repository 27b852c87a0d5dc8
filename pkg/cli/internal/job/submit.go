package job

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/linger"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// maxTimeoutDays is the service's bound on [api.SubmitJob.TimeoutSeconds].
const maxTimeoutDays = 365

type submitOptions struct {
	Job     api.SubmitJob
	Place   command.PlaceFlags
	Timeout command.Duration
	startOptions
}

func submitCommand(env *command.Env) *cobra.Command {
	var opts submitOptions
	cmd := &cobra.Command{
		Use:   "submit [flags] PROMPT",
		Short: "Queue a job and print its ID",
		Long: `Queue a job and print its ID. The agent works in the current directory, unless
--workspace, --scratch or --worktree says otherwise.

With --wait, progress goes to standard error, and the exit status says whether
the job succeeded. Ctrl-C only detaches.`,
		Example: `  firefly job submit --wait "Fix the failing test"
  firefly job submit --profile claude --name docs --worktree "Document the flags"
  firefly job submit --scratch --timeout 20m - < task.md`,
		Args: command.Args("PROMPT"),
		RunE: func(cmd *cobra.Command, args []string) error { return runSubmit(cmd.Context(), env, opts, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Job.Profile, "profile", "", "run on `PROFILE` (default: the default profile)")
	flags.StringVar(&opts.Job.Name, "name", "", "a `NAME` that stands for the job's ID")
	opts.Place.Add(cmd)
	flags.Var(&opts.Timeout, "timeout", "the longest `DURATION` that a turn may run (default: limits.agent_timeout)")
	command.ChoiceFlag(cmd, &opts.Job.Execution, "execution",
		[]api.Execution{api.ExecutionAgent, api.ExecutionInference, api.ExecutionHost},
		"`WHO` does the work: agent (the default), inference or host")
	opts.add(cmd)
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func runSubmit(ctx context.Context, env *command.Env, opts submitOptions, prompt string) (err error) {
	request := opts.Job
	if request.TimeoutSeconds = opts.Timeout.Seconds(); request.TimeoutSeconds > maxTimeoutDays*24*60*60 {
		return command.Usagef("--timeout may be at most %dd", maxTimeoutDays)
	}
	if request.Execution == "" || request.Execution == api.ExecutionAgent || opts.Place.Given() {
		if request.Place, err = opts.Place.Place(); err != nil {
			return err
		}
	}
	if request.Prompt, err = env.Text(ctx, "PROMPT", prompt); err != nil {
		return err
	}
	return start(ctx, env, opts.startOptions, func(c *client.Client, key client.Option) (api.Job, error) {
		return c.SubmitJob(ctx, request, key)
	})
}

func sendCommand(env *command.Env) *cobra.Command {
	var opts startOptions
	cmd := &cobra.Command{
		Use:   "send [flags] ID TEXT",
		Short: "Send a job a follow-up",
		Long: `Send a job a follow-up, which continues its session as the next turn. While the
job runs, follow-ups wait their turn, in order.`,
		Example: `  firefly job send --wait docs "Now add an example to each flag"
  go vet ./... 2>&1 | firefly job send docs -`,
		Args:              command.Args("ID", "TEXT"),
		ValidArgsFunction: command.FirstArg(env.CompleteJobs(nil)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runSend(cmd.Context(), env, opts, args[0], args[1])
		},
	}
	opts.add(cmd)
	return cmd
}

func runSend(ctx context.Context, env *command.Env, opts startOptions, id, text string) error {
	prompt, err := env.Text(ctx, "TEXT", text)
	if err != nil {
		return err
	}
	return start(ctx, env, opts, func(c *client.Client, key client.Option) (api.Job, error) {
		return c.SendJobMessage(ctx, id, api.SendJobMessage{Prompt: prompt}, key)
	})
}

// startOptions are shared by the commands that start a turn.
type startOptions struct {
	Wait           bool
	IdempotencyKey string
	JSON           bool
}

func (o *startOptions) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.Wait, "wait", false, "show progress until the job ends")
	cmd.Flags().StringVar(&o.IdempotencyKey, "idempotency-key", "", "do nothing new if the command is repeated with this `KEY`")
	command.JSONFlag(cmd, &o.JSON)
}

// start makes the request that starts a turn, prints the job's ID and, if asked, follows the turn.
func start(ctx context.Context, env *command.Env, opts startOptions, request func(*client.Client, client.Option) (api.Job, error)) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	// The cursor is taken first, so that the progress is all of this turn and none of an earlier one.
	var before api.List[api.Job]
	if opts.Wait {
		if before, err = c.ListJobs(ctx, api.JobFilter{Page: api.Page{Limit: 1}}); err != nil {
			return err
		}
	}
	job, err := request(c, client.IdempotencyKey(opts.IdempotencyKey))
	if err != nil {
		return err
	}
	if !opts.JSON {
		env.Out.Linef("%s", job.ID)
	}
	printWarnings(env, job)
	linger.Warn(ctx, env)
	if opts.Wait {
		job, err = follow(ctx, env, c, job, progress.Options{Out: env.Err, After: before.EventCursor})
	} else {
		env.Hintf("Follow it with: firefly job watch %s", job.ID)
	}
	if opts.JSON {
		return errors.Join(err, env.Out.JSON(job))
	}
	return err
}
