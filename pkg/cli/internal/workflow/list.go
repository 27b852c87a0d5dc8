package workflow

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/render"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

func listCommand(env *command.Env) *cobra.Command {
	var filter api.WorkflowFilter
	cmd := command.List(env, &cobra.Command{
		Use:   "list",
		Short: "List runs, newest first",
		Long:  `List runs, newest first, each with the step that it has reached.`,
		Example: `  firefly workflow list
  firefly workflow list --state paused --json | jq -r '.data[].id'`,
	}, func(c *client.Client, ctx context.Context) iter.Seq2[api.Workflow, error] {
		return c.Workflows(ctx, filter)
	}, printRuns)
	command.ChoiceFlag(cmd, &filter.State, "state", api.WorkflowStates(), "only runs in this `STATE`, such as paused or failed")
	return cmd
}

func printRuns(env *command.Env, runs []api.Workflow) {
	if len(runs) == 0 {
		env.Hintf("No runs match. See what can be started with: firefly template list")
		return
	}
	table := env.Out.Table("ID", "NAME", "STATE", "TEMPLATE", "AGE", "STEP")
	for _, run := range runs {
		step := fmt.Sprintf("%d/%d %s", currentStep(run)+1, len(run.Steps), run.Step)
		if run.Pause != nil {
			step += " (" + string(run.Pause.Reason) + ")"
		}
		table.Row(run.ID, run.Name, render.State(run.State), run.Template, render.Duration(time.Since(run.CreatedAt)),
			strings.TrimSpace(step+" "+workspace.FateNote(run.Fate)))
	}
	table.Print()
}
