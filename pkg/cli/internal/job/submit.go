package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/schedule"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// maxTimeoutDays is the service's bound on [api.SubmitJob.TimeoutSeconds].
const maxTimeoutDays = 365

type submitOptions struct {
	Job     api.SubmitJob
	Place   command.PlaceFlags
	Checks  command.CheckFlags
	Timing  command.TimingFlags
	Timeout command.Duration
	Each    string
	Images  []string
	Schema  string
	startOptions
}

func submitCommand(env *command.Env) *cobra.Command {
	var opts submitOptions
	cmd := &cobra.Command{
		Use:   "submit [flags] PROMPT",
		Short: "Queue a job and print its ID",
		Long: `Queue a job and print its ID. The agent works in the current directory, unless
--workspace, --scratch or --worktree says otherwise. A "-" after PROMPT appends
standard input to it.

With --check, or a check in the project's trusted .firefly.toml, the job
succeeds only if that command passes. A failure goes back to the agent as its
next turn.

With --each, every line of a file becomes a job. PROMPT is then optional, and
comes before each line.

With --at or --cron, the job starts later, and the command prints the ID of its
schedule.

With --wait, progress goes to standard error, and the exit status says whether
the job succeeded, and with --land whether it landed. If you press Ctrl-C, the
job continues.`,
		Example: `  firefly job submit --wait "Document the flags"
  firefly job submit --profile claude --name docs --worktree "Write USAGE.md"
  firefly job submit --scratch --timeout 20m - < task.md
  firefly job submit --worktree --check "make test" --protect "tests/" "Fix the build"
  firefly job submit --worktree --each tasks.txt --group cleanup --land --wait`,
		Args: func(cmd *cobra.Command, args []string) error {
			if opts.Each != "" && len(args) == 0 {
				return nil
			}
			return command.PromptArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runSubmit(cmd.Context(), env, opts, args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Job.Profile, "profile", "", "run on `PROFILE` (default: the default profile)")
	flags.StringVar(&opts.Job.Name, "name", "", "a `NAME` to use in place of the job's ID")
	flags.StringVar(&opts.Job.Group, "group", "", "label the job with `GROUP`, which other commands take in place of IDs")
	flags.StringVar(&opts.Each, "each", "", "make a job of each line of `FILE`; - reads standard input")
	flags.StringVar(&opts.Job.Model, "model", "", "use `MODEL` (default: the profile's)")
	command.ChoiceFlag(cmd, &opts.Job.Effort, "effort", api.Efforts(), "reason at this `LEVEL`, such as low or high")
	flags.StringArrayVar(&opts.Images, "image", nil, "show the model the picture in `FILE`; may be repeated")
	flags.StringVar(&opts.Schema, "schema", "", "answer with JSON that is checked against the JSON Schema in `FILE`")
	command.ChoiceFlag(cmd, &opts.Job.Approvals, "approvals", []api.Approvals{api.ApprovalsDeny, api.ApprovalsAsk},
		"if an action is not allowed, `MODE` ask waits for your approval and deny refuses it (default: the profile's)")
	flags.Var((*command.Tokens)(&opts.Job.Budget), "budget", "pause the job when it has used this many `TOKENS`, such as 500k")
	opts.Place.Add(cmd)
	opts.Checks.Add(cmd)
	flags.Var(&opts.Timeout, "timeout", "the longest `DURATION` that a turn may run (default: limits.agent_timeout)")
	command.ChoiceFlag(cmd, &opts.Job.Execution, "execution",
		api.Executions(),
		"`WHO` does the work: agent (the default), inference or host")
	opts.add(cmd)
	opts.Timing.Add(cmd)
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
	return cmd
}

func runSubmit(ctx context.Context, env *command.Env, opts submitOptions, args []string) (err error) {
	request := opts.Job
	if request.TimeoutSeconds = opts.Timeout.Seconds(); request.TimeoutSeconds > maxTimeoutDays*24*60*60 {
		return command.Usagef("--timeout may be at most %dd", maxTimeoutDays)
	}
	if request.Execution == "" || request.Execution == api.ExecutionAgent || opts.Place.Given() {
		if request.Place, err = opts.Place.Place(env); err != nil {
			return err
		}
	}
	if request.Checking, request.Land, err = opts.Checks.Request(request.Place); err != nil {
		return err
	}
	if readers := slices.DeleteFunc(append([]string{opts.Each, opts.Schema}, args...), func(arg string) bool { return arg != "-" }); len(readers) > 1 {
		return command.Usagef("standard input can hold the prompt or the tasks or the schema, and only one of them")
	}
	if len(args) > 0 {
		if request.Prompt, err = env.Prompt(ctx, args); err != nil {
			return err
		}
	}
	if err := attach(ctx, env, opts, &request); err != nil {
		return err
	}
	switch {
	case opts.Timing.Given() && opts.Each != "":
		return command.Usagef("a schedule starts one job, so it takes no --each; schedule a workflow with a step that has each")
	case opts.Timing.Given():
		return schedule.Create(ctx, env, &opts.Timing, api.CreateSchedule{Name: request.Name, Job: &request}, opts.IdempotencyKey, opts.JSON)
	case opts.Each != "":
		return submitEach(ctx, env, opts, request)
	}
	return start(ctx, env, opts.startOptions, func(c *client.Client, key client.Option) (api.Job, error) {
		return c.SubmitJob(ctx, request, key)
	})
}

// attach adds the files that --image and --schema name.
func attach(ctx context.Context, env *command.Env, opts submitOptions, request *api.SubmitJob) error {
	var images [][]byte
	for _, path := range opts.Images {
		image, err := command.ReadFile(ctx, path)
		if err != nil {
			return err
		}
		images = append(images, image)
		request.Images = &images
	}
	if opts.Schema == "" {
		return nil
	}
	name, text, err := env.ReadText(ctx, opts.Schema)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), &request.Schema); err != nil || request.Schema == nil {
		return command.Usagef(`%s is no JSON Schema (%v); write one such as {"type": "object"}`, name, cmp.Or(err, errors.New("it is null")))
	}
	return nil
}
