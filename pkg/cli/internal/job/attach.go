package job

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/viewer"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func attachCommand(env *command.Env) *cobra.Command {
	var end bool
	cmd := &cobra.Command{
		Use:   "attach [flags] ID",
		Short: "Take a job over, in its CLI's own interface",
		Long: `Hold a job, and open its session in Codex's or Claude Code's own interface, in
its workspace, on whichever node has it. A running job is stopped first.

When you exit the CLI, a job that was running continues, and the agent remembers
what you said. Ctrl-B d only detaches, and the job stays held until you attach
again, or use --end.`,
		Example: `  firefly job attach docs
  firefly job attach --end docs`,
		Args:              command.Args("ID"),
		ValidArgsFunction: command.FirstArg(env.CompleteJobs(func(job api.Job) bool { return job.SessionID != "" && job.Cleaned == nil })),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := viewer.Require(env); err != nil && !end {
				return err
			}
			c, err := env.Connect(cmd.Context())
			switch {
			case err != nil:
				return err
			case end:
				return c.HandBackJob(cmd.Context(), args[0])
			}
			return runAttach(cmd.Context(), env, c, args[0])
		},
	}
	cmd.Flags().BoolVar(&end, "end", false, "end the CLI without attaching, and give the job back")
	return cmd
}

func runAttach(ctx context.Context, env *command.Env, c *client.Client, ref string) error {
	held, err := c.TakeOverJob(ctx, ref)
	if err != nil {
		return err
	}
	shown := viewer.Show(ctx, env, c, held.TerminalID)
	terminal, err := c.Terminal(ctx, held.TerminalID)
	switch {
	case api.HasCode(err, api.CodeNotFound):
	case err != nil || !terminal.State.Ended():
		env.Err.Linef("%s is still held. Go back with: firefly job attach %[1]s", held.JobID)
		return shown
	default:
		// It only waits, so that the next command finds the work committed.
		if err := c.HandBackJob(ctx, held.JobID); err != nil {
			return err
		}
	}
	env.Err.Linef("%s is the queue's again.", held.JobID)
	return shown
}
