package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
)

func (o *Ops) workflowPlaceOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "workflow_diff", Route: "GET /workflows/{id}/diff", Scopes: scopes(api.ScopeWorkflowsRead), Effect: Reads,
			Summary: "Show what a run's steps have changed in their workspace, as a patch",
		}, o.diffWorkspace(findRunPlace)),
		define(Operation{
			Name: "workflow_merge", Route: "POST /workflows/{id}/merge", Scopes: scopes(api.ScopeWorkflowsRun), Effect: Sets,
			Summary: "Merge an ended run's worktree into the checkout it came from; a conflict changes nothing",
		}, o.mergeWorkspace(findEndedRunPlace("merge"))),
		define(Operation{
			Name: "workflow_clean", Route: "POST /workflows/{id}/clean", Scopes: scopes(api.ScopeWorkflowsRun), Effect: Destroys,
			Summary: "Remove an ended run's worktree and branch, or its private folder; refuses unmerged work",
		}, o.cleanWorkspace(findEndedRunPlace("clean"))),
	}
}

func findRunPlace(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
	run, err := workflow.Find(ctx, tx, ownOnly(caller), ref)
	return place{node: run.Node, workspace: run.Place}, err
}

func findEndedRunPlace(verb string) placeFinder {
	return func(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
		run, err := workflow.Find(ctx, tx, ownOnly(caller), ref)
		if err == nil {
			err = workflow.RequireEnded(ctx, tx, run, verb)
		}
		return place{node: run.Node, workspace: run.Place}, err
	}
}
