package bus

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func runCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:   "run",
		Short: "Create, list, close and archive runs",
		Long: `A bus run is open until you close it, and its messages never expire. Its agents
count against the limits until you remove them or archive the run.`,
		Example: `  firefly bus run create release
  firefly bus run close release && firefly bus run archive release`,
	}, createCommand(env), listCommand(env), change(env, (*client.Client).CloseBusRun, &cobra.Command{
		Use:   "close [flags] RUN...",
		Short: "Close runs to new agents and messages",
		Long: `Close runs permanently, so that they take no new agents or messages. Their
agents keep running, and what was already accepted is still delivered.`,
		Example: `  firefly bus run close release`,
	}), change(env, (*client.Client).ArchiveBusRun, &cobra.Command{
		Use:   "archive [flags] RUN...",
		Short: "Archive closed runs",
		Long: `Archive closed runs whose agents have all ended. Their agents then no longer
count against the limits, and the messages stay readable. If a node is
disconnected, run the command again later.`,
		Example: `  firefly bus run archive release`,
	}))
}

func createCommand(env *command.Env) *cobra.Command {
	var key string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "create [flags] NAME",
		Short: "Create a run and print its ID",
		Long: `Create a run and print its ID. The name must be unique among runs that are not
archived.`,
		Example: `  firefly bus run create release && firefly agent launch web --run release`,
		Args:    command.Args("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := env.Connect(cmd.Context())
			if err != nil {
				return err
			}
			run, err := c.CreateBusRun(cmd.Context(), api.CreateBusRun{Name: args[0]}, client.IdempotencyKey(key))
			return printCreated(env, run, asJSON, err)
		},
	}
	cmd.Flags().StringVar(&key, "idempotency-key", "", "do nothing new if the command is repeated with this `KEY`")
	command.JSONFlag(cmd, &asJSON)
	return cmd
}

func printCreated(env *command.Env, run api.BusRun, asJSON bool, err error) error {
	if err != nil {
		return err
	}
	if asJSON {
		return env.Out.JSON(run)
	}
	env.Out.Linef("%s", run.ID)
	return nil
}

func listCommand(env *command.Env) *cobra.Command {
	return command.List(env, &cobra.Command{
		Use:     "list",
		Short:   "List runs, newest first",
		Long:    `List runs, newest first, with their live agents and how many messages to you are unread.`,
		Example: `  firefly bus run list`,
	}, (*client.Client).BusRuns, printRuns)
}

func printRuns(env *command.Env, runs []api.BusRun) {
	if len(runs) == 0 {
		env.Hintf("There are no runs. Make one with: firefly bus run create NAME")
		return
	}
	table := env.Out.Table("ID", "NAME", "STATE", "AGE", "MESSAGES", "UNREAD", "AGENTS")
	for _, run := range runs {
		var live []string
		for _, member := range run.Members {
			if !member.Ended && !run.Imported {
				live = append(live, member.Name)
			}
		}
		table.Row(run.ID, run.Name, run.State, render.Duration(time.Since(run.CreatedAt)), run.Messages, run.Unread, strings.Join(live, ","))
	}
	table.Print()
}

// change completes cmd as a command that applies one change to each of several runs.
func change(env *command.Env, apply func(*client.Client, context.Context, string) (api.BusRun, error), cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = CompleteRuns(env)
	return command.Apply(env, "RUN...", cmd, apply, func(run api.BusRun) { env.Out.Linef("%s %s", run.ID, run.State) })
}
