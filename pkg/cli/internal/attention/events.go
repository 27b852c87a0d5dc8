package attention

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
)

// EventsCommand returns "firefly events".
func EventsCommand(env *command.Env) *cobra.Command {
	var (
		filter         api.EventFilter
		follow, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print the event stream",
		Long: `Print the events that the service has kept, oldest first, one on each line: its
ID, time, type, subject and data. With --follow, print each new event instead,
through restarts of the service, until Ctrl-C.`,
		Example: `  firefly events --follow
  firefly events --follow --json | jq 'select(.type == "attention.raised").data'`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if filter.Stored = !follow; filter.Stored && filter.After == "" {
				filter.After = api.OldestEvent
			}
			err := printEvents(cmd.Context(), env, filter, asJSON)
			if follow && errors.Is(err, context.Canceled) {
				return nil
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "wait for new events")
	cmd.Flags().StringVar(&filter.After, "after", "", "start after the event with this `ID`, or from the first with \"oldest\"")
	cmd.Flags().StringVar(&filter.Subject, "subject", "", "only the events about the job, run or agent with this whole `ID`")
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func printEvents(ctx context.Context, env *command.Env, filter api.EventFilter, asJSON bool) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	for event, err := range c.Events(ctx, filter) {
		if err == nil && asJSON {
			err = env.Out.JSON(event)
		} else if err == nil {
			env.Out.Linef("%s %s %s %s %s", render.Faint(event.ID), event.Time.Local().Format(time.DateTime), render.Bold(string(event.Type)), event.Subject, string(event.Data))
		}
		if err := cmp.Or(err, env.Out.Err()); err != nil {
			return err
		}
	}
	return nil
}
