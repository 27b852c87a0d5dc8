// Package job is "firefly job".
package job

import (
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/linger"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly job".
func Command(env *command.Env) *cobra.Command {
	files := workspace.Noun{
		Name: "job", Complete: env.CompleteJobs(nil),
		Diff: (*client.Client).JobDiff, Merge: (*client.Client).MergeJob, Clean: (*client.Client).CleanJob,
	}
	return command.Group(&cobra.Command{
		Use:   "job",
		Short: "Queue, follow and steer agent jobs",
		Long: `A job gives a task to a coding agent. It is stored before it is acknowledged,
outlives your terminal and a restart of the service, waits out a quota, and
keeps a record of all that the agent did.

A job's name, or a unique prefix of its ID, stands for the ID.`,
		Example: `  firefly job submit --name docs --worktree "Document the flags"
  firefly job watch docs
  firefly job diff docs && firefly job merge docs`,
	},
		submitCommand(env),
		listCommand(env),
		showCommand(env),
		resultCommand(env),
		watchCommand(env),
		waitCommand(env),
		sendCommand(env),
		pauseCommand(env),
		linger.WarnAfter(env, resumeCommand(env)),
		cancelCommand(env),
		linger.WarnAfter(env, retryCommand(env)),
		auditCommand(env),
		files.DiffCommand(env),
		files.MergeCommand(env),
		files.CleanCommand(env),
	)
}
