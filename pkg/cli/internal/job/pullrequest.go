package job

import (
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func pullRequestCommand(env *command.Env) *cobra.Command {
	return command.Apply(env, "ID...", &cobra.Command{
		Use:   "pr [flags] ID...",
		Short: "Push a job's branch and open a pull request",
		Long: `Push each job's branch, open a pull request with your own gh, and print its URL.
The pull request has the job's task, its answer and the result of its check. If
the branch has one already, the branch is only pushed.`,
		Example:           `  firefly job diff docs && firefly job pr docs`,
		ValidArgsFunction: env.CompleteJobs(func(job api.Job) bool { return job.State.Ended() && job.Branch != "" }),
	}, (*client.Client).OpenPullRequest, func(pull api.PullRequest) { env.Out.Linef("%s", pull.URL) })
}
