package workflow

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/client"
)

type listOptions struct {
	Filter api.WorkflowFilter
	JSON   bool
}

func listCommand(env *command.Env) *cobra.Command {
	var opts listOptions
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List runs, newest first",
		Long:  `List runs, newest first, each with the step that it has reached.`,
		Example: `  firefly workflow list
  firefly workflow list --state paused --json | jq -r '.data[].id'`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runList(cmd.Context(), env, opts) },
	}
	command.ChoiceFlag(cmd, &opts.Filter.State, "state", api.WorkflowStates(), "only runs in this `STATE`, such as paused or failed")
	command.JSONFlag(cmd, &opts.JSON)
	return cmd
}

func runList(ctx context.Context, env *command.Env, opts listOptions) error {
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	if opts.JSON {
		return command.PrintList(env, c.Workflows(ctx, opts.Filter))
	}
	runs, err := client.Collect(c.Workflows(ctx, opts.Filter))
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		env.Hintf("No runs match. See what can be started with: firefly template list")
		return nil
	}
	table := env.Out.Table("ID", "NAME", "STATE", "TEMPLATE", "AGE", "STEP")
	for _, run := range runs {
		step := fmt.Sprintf("%d/%d %s", currentStep(run)+1, len(run.Steps), run.Step)
		if run.Pause != nil {
			step += " (" + string(run.Pause.Reason) + ")"
		}
		table.Row(run.ID, run.Name, render.State(run.State), run.Template, render.Duration(time.Since(run.CreatedAt)), step)
	}
	table.Print()
	return nil
}
