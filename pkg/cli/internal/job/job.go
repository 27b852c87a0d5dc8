// Package job is "firefly job" and "firefly ask".
package job

import (
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/progress"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly job".
func Command(env *command.Env) *cobra.Command {
	files := workspace.Noun{
		Name: "job", Complete: env.CompleteJobs(nil),
		Diff: (*client.Client).JobDiff, Merge: (*client.Client).MergeJob, Clean: (*client.Client).CleanJob,
		Land: (*client.Client).LandJob, Look: progress.LookAtJob, Repairs: true,
	}
	return command.Group(&cobra.Command{
		Use:   "job",
		Short: "Queue, follow and steer agent jobs",
		Long: `A job gives a task to a coding agent. The job continues if you close your
terminal or restart the service. It waits if your quota runs out, and records
what the agent did. By default, a Claude Code job can edit files but cannot run
commands such as tests; see "sandbox" in firefly-config(5).

In place of a job's ID, you can give its name or a unique prefix of the ID. If
several jobs have the same name, the name means the newest.`,
		Example: `  firefly job submit --name docs --worktree "Document the flags"
  firefly job watch docs
  firefly job diff docs && firefly job merge docs`,
	},
		submitCommand(env),
		listCommand(env),
		showCommand(env),
		command.TakeGroup(env, resultCommand(env), nil),
		watchCommand(env),
		command.TakeGroup(env, waitCommand(env), nil),
		sendCommand(env),
		attachCommand(env),
		approveCommand(env),
		denyCommand(env),
		pauseCommand(env),
		command.WarnOfLingerAfter(env, resumeCommand(env)),
		command.TakeGroup(env, cancelCommand(env), func(job api.Job) bool { return unfinished(job) || job.IsLanding() }),
		command.WarnOfLingerAfter(env, retryCommand(env)),
		logCommand(env),
		auditCommand(env),
		pathCommand(env),
		execCommand(env),
		files.DiffCommand(env),
		files.MergeCommand(env),
		command.TakeGroup(env, files.LandCommand(env), func(job api.Job) bool { return job.Cleaned == nil }),
		pullRequestCommand(env),
		command.TakeGroup(env, files.CleanCommand(env), func(job api.Job) bool { return job.Cleaned == nil && job.Workspace != "" }),
	)
}
