package job

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func pauseCommand(env *command.Env) *cobra.Command {
	return control(env, (*client.Client).PauseJob, &cobra.Command{
		Use:   "pause [flags] ID...",
		Short: "Hold jobs until they are resumed",
		Long: `Hold jobs until they are resumed. A running job is "pause_requested" until its
agent has stopped. Its session and workspace are kept, and paused time does not
count towards its timeout.`,
		Example:           `  firefly job pause docs tests`,
		ValidArgsFunction: env.CompleteJobs(unfinished),
	})
}

func resumeCommand(env *command.Env) *cobra.Command {
	var resume api.ResumeJob
	cmd := control(env, func(c *client.Client, ctx context.Context, id string) (api.Job, error) {
		return c.ResumeJobWith(ctx, id, resume)
	}, &cobra.Command{
		Use:   "resume [flags] ID...",
		Short: "Continue jobs in their saved sessions",
		Long: `Continue paused, failed, timed-out or interrupted jobs. Each continues in its
saved session, so the agent remembers what it has done. If a queued job is
waiting because of its profile's reserve, this lets the job use the reserve.`,
		Example: `  firefly job resume docs && firefly job watch docs`,
		ValidArgsFunction: env.CompleteJobs(func(job api.Job) bool {
			return job.State == api.JobPaused || job.State.Ended() && job.State != api.JobSucceeded && job.State != api.JobCanceled
		}),
	})
	cmd.Flags().Var((*command.Tokens)(&resume.Budget), "budget", "raise the job's budget to this many `TOKENS` in all")
	return cmd
}

func cancelCommand(env *command.Env) *cobra.Command {
	return control(env, (*client.Client).CancelJob, &cobra.Command{
		Use:   "cancel [flags] ID...",
		Short: "End jobs and their processes",
		Long: `End jobs. A running job is "cancel_requested" until all of its processes are
gone. What it has already done is not undone. A job that is landing leaves the
queue.`,
		Example:           `  firefly job cancel docs tests`,
		ValidArgsFunction: env.CompleteJobs(unfinished),
	})
}

func retryCommand(env *command.Env) *cobra.Command {
	var retry api.RetryJob
	cmd := control(env, func(c *client.Client, ctx context.Context, id string) (api.Job, error) {
		return c.RetryJobWith(ctx, id, retry)
	}, &cobra.Command{
		Use:   "retry [flags] ID...",
		Short: "Run jobs again in new sessions",
		Long: `Run jobs again, each in a new session. The history and the workspace are kept
and nothing is rolled back, so first check what the earlier attempt did.

With --profile, another profile takes the job over. Its agent is told the task,
the conversation so far and which files have changed.

With --node, the job moves to another machine, with the commits of its worktree.
If its own node is lost, it starts again without the work that it did there.`,
		Example: `  firefly job audit --tools docs && firefly job retry docs
  firefly job retry --node local docs`,
		ValidArgsFunction: env.CompleteJobs(func(job api.Job) bool { return job.State.Ended() }),
	})
	handOverFlag(env, cmd, &retry.Profile)
	cmd.Flags().StringVar(&retry.Node, "node", "", "move the job to the machine `NODE`")
	command.CompleteFlag(cmd, "node", env.CompleteNodes())
	return cmd
}

func handOverFlag(env *command.Env, cmd *cobra.Command, profile *string) {
	cmd.Flags().StringVar(profile, "profile", "", "hand the job over to `PROFILE`, in the same workspace")
	command.CompleteFlag(cmd, "profile", env.CompleteProfiles())
}

func unfinished(job api.Job) bool { return !job.State.Ended() }

// control completes cmd as a command that applies one change to each of several jobs.
func control(env *command.Env, change func(*client.Client, context.Context, string) (api.Job, error), cmd *cobra.Command) *cobra.Command {
	return command.Apply(env, "ID...", cmd, change, func(job api.Job) { printStateLine(env, job) })
}

func printState(env *command.Env, job api.Job, asJSON bool) error {
	if asJSON {
		return env.Out.JSON(job)
	}
	printStateLine(env, job)
	return nil
}

func printStateLine(env *command.Env, job api.Job) {
	env.Out.Linef("%s %s", job.ID, render.State(job.State))
}
