package job

import (
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func sendCommand(env *command.Env) *cobra.Command {
	var (
		opts    startOptions
		message api.SendJobMessage
	)
	cmd := &cobra.Command{
		Use:   "send [flags] ID TEXT",
		Short: "Send a job a follow-up, or steer its turn",
		Long: `Send a job a follow-up, which continues its session as the next turn. While the
job runs, follow-ups wait in order. A paused job stays paused.

With --now, the agent gets the text after its current tool call. If the turn
ends first, the text starts the next turn.`,
		Example: `  firefly job send --wait docs "Now add an example to each flag"
  firefly job send --now docs "Leave the changelog alone"
  go vet ./... 2>&1 | firefly job send docs -`,
		Args:              command.Args("ID", "TEXT"),
		ValidArgsFunction: command.FirstArg(env.CompleteJobs(nil)),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			if message.Prompt, err = env.Text(ctx, "TEXT", args[1]); err != nil {
				return err
			}
			return start(ctx, env, opts, func(c *client.Client, key client.Option) (api.Job, error) {
				job, err := c.SendJobMessage(ctx, args[0], message, key)
				if job.State == api.JobPauseRequested || job.State == api.JobPaused && job.Settled() {
					env.Warnf("%s stays paused, and the message waits; go on with: firefly job resume %[1]s", job.ID)
				}
				return job, err
			})
		},
	}
	cmd.Flags().BoolVar(&message.Now, "now", false, "reach the agent during its turn")
	handOverFlag(env, cmd, &message.Profile)
	opts.add(cmd)
	return cmd
}
