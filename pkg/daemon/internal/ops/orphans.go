package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

func (o *Ops) orphanOperations() []Operation {
	owner := scopes(api.ScopeOwner)
	return []Operation{
		define(Operation{
			Name: "orphan_list", Route: "GET /orphans", Scopes: owner, Effect: Reads,
			Summary: "List the worktrees and private folders that belong to no job, run or agent, as after a restore",
		}, o.listOrphans),
		define(Operation{
			Name: "orphan_diff", Route: "GET /orphans/{id}/diff", Scopes: owner, Effect: Reads,
			Summary: "Show the work in an orphan, as a patch",
		}, onOrphan(o, o.diffWorkspace, func(in diffInput) Ref { return in.Ref })),
		define(Operation{
			Name: "orphan_merge", Route: "POST /orphans/{id}/merge", Scopes: owner, Effect: Sets,
			Summary: "Merge an orphan's worktree into the checkout it came from; a conflict changes nothing",
		}, onOrphan(o, o.mergeWorkspace, func(in mergeInput) Ref { return in.Ref })),
		define(Operation{
			Name: "orphan_clean", Route: "POST /orphans/{id}/clean", Scopes: owner, Effect: Destroys,
			Summary: "Remove an orphan's worktree and branch, or its private folder; refuses unmerged work",
		}, onOrphan(o, o.cleanWorkspace, func(in cleanInput) Ref { return in.Ref })),
	}
}

func (o *Ops) listOrphans(ctx context.Context, _ struct{}) (api.Orphans, error) {
	places, warnings, err := o.orphans(ctx, o.deps.Fleet.List()...)
	list := api.Orphans{Data: []api.Orphan{}, Warnings: warnings}
	for _, at := range places {
		ws := at.workspace
		list.Data = append(list.Data, api.Orphan{ID: ws.ID, Node: at.node, Workspace: ws.Dir, Branch: ws.Branch, Checkout: ws.Checkout})
	}
	return list, err
}

// orphans asks the nodes first. Work is on record before its workspace is made, so new
// work never passes for an orphan.
func (o *Ops) orphans(ctx context.Context, on ...api.Node) (orphans []place, warnings []string, err error) {
	var places []place
	for _, listed := range on {
		found, err := o.placesOn(ctx, listed)
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the workspaces on %s are not known: %v", listed.Name, err))
		}
		places = append(places, found...)
	}
	err = o.deps.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, at := range places {
			if owned, err := isOnRecord(ctx, tx, &at); err != nil {
				return err
			} else if !owned {
				orphans = append(orphans, at)
			}
		}
		return nil
	})
	return orphans, warnings, err
}

func (o *Ops) placesOn(ctx context.Context, listed api.Node) ([]place, error) {
	node, err := o.deps.Fleet.Get(listed.Name)
	if err != nil {
		return nil, err
	}
	if listed.State != api.NodeConnected {
		return nil, fmt.Errorf("it is %s", listed.State)
	}
	workspaces, err := node.Helper.ListWorkspaces(ctx)
	places := make([]place, len(workspaces))
	for i, ws := range workspaces {
		places[i] = place{node: node.Name, workspace: ws}
	}
	return places, err
}

// isOnRecord reports whether a place is that of a job, a run or an agent. What a job has left behind by moving is not, and is marked so.
func isOnRecord(ctx context.Context, tx *store.Tx, at *place) (bool, error) {
	id := at.workspace.ID
	job, noJob := jobs.Find(ctx, tx, "", id)
	if noJob == nil && job.Place.Moves > 0 {
		at.isLeftBehind = job.Node != at.node
		return !at.isLeftBehind, nil
	}
	_, noRun := workflow.Find(ctx, tx, "", id)
	_, noAgent := agents.Get(ctx, tx, id)
	for _, err := range []error{noJob, noRun, noAgent} {
		if !api.HasCode(err, api.CodeNotFound) {
			return err == nil, err
		}
	}
	return false, nil
}

// onOrphan makes one of the verbs of a workspace apply to the orphan that its input names,
// by ID, by a prefix of that, or by the name in its branch.
func onOrphan[In, Out any](o *Ops, verb func(placeFinder) func(context.Context, In) (Out, error), refOf func(In) Ref) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (none Out, _ error) {
		ref := strings.TrimSpace(refOf(in).ID)
		orphans, warnings, err := o.orphans(ctx, o.deps.Fleet.List()...)
		if err != nil {
			return none, err
		}
		orphans = slices.DeleteFunc(orphans, func(at place) bool {
			return ref == "" || !strings.HasPrefix(at.workspace.ID, ref) && at.workspace.Branch != "firefly/"+ref
		})
		at, err := ids.Only(orphans, func(at place) string { return at.workspace.ID }, ref, "orphans", api.Errorf(api.CodeNotFound,
			"%s", strings.Join(append(warnings, fmt.Sprintf("there is no orphan %q; see them with: firefly orphan list", ref)), "; ")))
		if err != nil {
			return none, err
		}
		return verb(func(context.Context, *store.Tx, auth.Principal, string) (place, error) { return at, nil })(ctx, in)
	}
}
