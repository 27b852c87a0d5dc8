// Package workflow is "firefly workflow".
package workflow

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/workspace"
	"github.com/firefly-bridge/firefly/pkg/client"
)

// Command returns "firefly workflow".
func Command(env *command.Env) *cobra.Command {
	files := workspace.Noun{
		Name: "workflow", Complete: complete(env),
		Diff: (*client.Client).WorkflowDiff, Merge: (*client.Client).MergeWorkflow, Clean: (*client.Client).CleanWorkflow,
		Land: (*client.Client).LandWorkflow, Repairs: true,
		Look: look,
	}
	return command.Group(&cobra.Command{
		Use:   "workflow",
		Short: "Run tasks that have several steps",
		Long: `A workflow runs a template's steps, each as a job with its own profile, in one
workspace. Steps can be conditional, run for each item of a list, and repeat. A
run continues if you close your terminal or restart the service. It stops when a
step fails or needs approval.

In place of a run's ID, you can give its name or a unique prefix of the ID.`,
		Example: `  firefly workflow start plan-build-review --name quiet --worktree --input task="Add a --quiet flag"
  firefly workflow wait quiet && firefly workflow result quiet
  firefly workflow diff quiet && firefly workflow merge quiet`,
	},
		startCommand(env),
		listCommand(env),
		showCommand(env),
		waitCommand(env),
		resultCommand(env),
		pauseCommand(env),
		command.WarnOfLingerAfter(env, resumeCommand(env)),
		reviseCommand(env),
		cancelCommand(env),
		command.WarnOfLingerAfter(env, retryCommand(env)),
		files.DiffCommand(env),
		files.MergeCommand(env),
		files.LandCommand(env),
		files.CleanCommand(env),
	)
}

// complete offers the newest runs in the given states, or in any, by name and by ID.
func complete(env *command.Env, states ...api.WorkflowState) cobra.CompletionFunc {
	return env.Complete(func(ctx context.Context, c *client.Client) ([]command.Candidate, error) {
		runs, err := c.ListWorkflows(ctx, api.WorkflowFilter{Page: api.Page{Limit: 200}})
		var candidates []command.Candidate
		for _, run := range runs.Data {
			if len(states) == 0 || slices.Contains(states, run.State) {
				about := string(run.State) + ": " + run.Template
				candidates = append(candidates, command.Candidate{Word: run.Name, Description: about}, command.Candidate{Word: run.ID, Description: about})
			}
		}
		return candidates, err
	})
}
