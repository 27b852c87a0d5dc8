package status

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// SchedulerCommand returns "firefly scheduler".
func SchedulerCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:     "scheduler",
		Short:   "Hold or release the whole queue",
		Long:    `Hold or release the whole queue. "firefly status" shows whether it is paused.`,
		Example: "  firefly scheduler pause\n  firefly scheduler resume",
	},
		change(env, (*client.Client).PauseScheduler, &cobra.Command{
			Use:   "pause",
			Short: "Start no more queued work",
			Long: `Start no more queued work until the scheduler is resumed, even after a restart.
Running jobs continue, and new ones are still accepted.`,
			Example: `  firefly scheduler pause`,
		}),
		change(env, (*client.Client).ResumeScheduler, &cobra.Command{
			Use:     "resume",
			Short:   "Start queued work again",
			Long:    `Start queued work again. Jobs that were paused one by one stay paused.`,
			Example: `  firefly scheduler resume`,
		}),
	)
}

func change(env *command.Env, apply func(*client.Client, context.Context) (api.Scheduler, error), cmd *cobra.Command) *cobra.Command {
	var asJSON bool
	command.JSONFlag(cmd, &asJSON)
	cmd.Args = command.Args()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := env.Connect(cmd.Context())
		if err != nil {
			return err
		}
		scheduler, err := apply(c, cmd.Context())
		switch {
		case err != nil:
			return err
		case asJSON:
			return env.Out.JSON(scheduler)
		case scheduler.Paused:
			env.Out.Linef("The scheduler is paused. Running jobs go on; queued ones wait.")
		default:
			env.Out.Linef("The scheduler is running.")
		}
		return nil
	}
	return cmd
}
