package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func watchCommand(env *command.Env) *cobra.Command {
	return inspect(env, &cobra.Command{
		Use:   "watch [flags] ID",
		Short: "Show a job's progress until it ends",
		Long: `Show what a job says, runs and edits, from its start until it ends or waits to
be resumed. Watching continues through a restart of the service. If you press
Ctrl-C, the job continues. With --json, each event is one JSON value.

If the agent asks for approval, a terminal asks you here.

The exit status says whether the job succeeded.`,
		Example: `  firefly job watch docs
  firefly job watch --json docs | jq -r 'select(.type == "job.tool").data.summary'`,
	}, func(ctx context.Context, c *client.Client, job api.Job, asJSON bool) error {
		_, err := follow(ctx, env, c, job, progress.Options{Out: env.Out, JSON: asJSON})
		return err
	})
}

// follow shows a job's progress, and fails unless the job succeeds.
func follow(ctx context.Context, env *command.Env, c *client.Client, before api.Job, opts progress.Options) (api.Job, error) {
	job, err := progress.Follow(ctx, env, c, before, opts)
	if err != nil {
		return job, progress.Detached(env, err, "firefly job watch "+job.ID)
	}
	for _, warning := range job.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			env.Warnf("%s", warning)
		}
	}
	if job.State == api.JobSucceeded && job.Branch != "" && job.Merged == nil {
		env.Hintf("The work is on %s. Next: firefly job diff %s, then land, merge or clean", job.Branch, job.ID)
	}
	return job, outcome(job)
}

// outcome is nil for a job that has succeeded, and has landed if it was to.
func outcome(job api.Job) error {
	return cmp.Or(progress.Failure(job, time.Now()), progress.Unlanded(job.ID, job.Landing))
}

func waitCommand(env *command.Env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "wait [flags] ID...",
		Short: "Wait until jobs have ended",
		Long: `Wait until each job has ended or waits to be resumed, and print its state. The
command keeps waiting through a pause for quota, a restart of the service and a
landing. With --group, a terminal shows a live table. The exit status is 0 only
if all the jobs succeeded, and those that were to land have landed.`,
		Example:           `  firefly job wait docs tests && firefly job merge docs`,
		Args:              command.Args("ID..."),
		ValidArgsFunction: env.CompleteJobs(unfinished),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if group := cmd.Flag("group"); group.Changed {
				return waitForGroup(cmd.Context(), env, group.Value.String(), ids, asJSON)
			}
			return runWait(cmd.Context(), env, ids, asJSON)
		},
	}
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func waitForGroup(ctx context.Context, env *command.Env, group string, ids []string, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	rows, err := progress.Board(ctx, env, c, ids, progress.LookAtJob)
	if err != nil {
		return progress.Detached(env, err, "firefly job wait --group "+group)
	}
	return progress.Conclude(env, env.Out, rows, asJSON)
}

func runWait(ctx context.Context, env *command.Env, ids []string, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	// A mistyped ID is reported now, not after hours of waiting for the ones before it.
	for i, id := range ids {
		job, err := c.Job(ctx, id)
		if err != nil {
			return err
		}
		ids[i] = job.ID
	}
	return env.Each(ctx, ids, func(id string) error {
		job, err := c.WaitJob(ctx, id)
		if err != nil {
			return err
		}
		if err := printState(env, job, asJSON); err != nil {
			return err
		}
		printDenials(env, job)
		return outcome(job)
	})
}
