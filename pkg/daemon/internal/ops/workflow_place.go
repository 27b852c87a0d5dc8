package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

func (o *Ops) workflowPlaceOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "workflow_diff", Route: "GET /workflows/{id}/diff", Scopes: scopes(api.ScopeWorkflowsRead), Effect: Reads, Tool: true,
			Summary: "Show what a run's steps have changed in their workspace, as a patch",
		}, o.diffWorkspace(findRunPlace)),
		define(Operation{
			Name: "workflow_merge", Route: "POST /workflows/{id}/merge", Scopes: scopes(api.ScopeWorkflowsRun), Effect: Sets, Tool: true,
			Summary: "Merge an ended run's worktree into the checkout it came from; a conflict changes nothing",
		}, sole(o, toMerge.run, o.mergeWorkspace(o.findEndedRunPlace("merge")))),
		define(Operation{
			Name: "workflow_clean", Route: "POST /workflows/{id}/clean", Scopes: scopes(api.ScopeWorkflowsRun), Effect: Destroys, Tool: true,
			Summary: "Remove an ended run's worktree and branch, or its private folder; refuses unmerged work",
		}, sole(o, toClean.run, o.cleanWorkspace(o.findEndedRunPlace("clean")))),
	}
}

func findRunPlace(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
	run, err := workflow.Find(ctx, tx, ownOnly(caller), ref)
	return place{node: run.Node, workspace: run.Place}, err
}

func (o *Ops) findEndedRunPlace(verb string) placeFinder {
	return func(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
		run, err := workflow.Find(ctx, tx, ownOnly(caller), ref)
		if err == nil {
			err = workflow.RequireEnded(ctx, tx, run, verb)
		}
		return place{node: run.Node, workspace: run.Place, hasFarForks: len(run.Elsewhere) > 0, fate: run.Fate, setFate: func(ctx context.Context, fate api.Fate) error {
			return o.deps.Workflows.SetFate(ctx, tx, run, fate)
		}}, err
	}
}
