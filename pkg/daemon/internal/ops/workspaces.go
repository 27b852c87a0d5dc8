package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (o *Ops) workspaceOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "job_diff", Route: "GET /jobs/{id}/diff", Scopes: scopes(api.ScopeJobsRead), Effect: Reads,
			Summary: "Show what a job has changed in its workspace, as a patch",
		}, o.diffWorkspace(findJobPlace)),
		define(Operation{
			// What is merged will be run by the owner, so this needs the authority to run things.
			Name: "job_merge", Route: "POST /jobs/{id}/merge", Scopes: scopes(api.ScopeJobsSubmit), Effect: Sets,
			Summary: "Merge an ended job's worktree into the checkout it came from; a conflict changes nothing",
		}, o.mergeWorkspace(findEndedJobPlace)),
		define(Operation{
			Name: "job_clean", Route: "POST /jobs/{id}/clean", Scopes: scopes(api.ScopeJobsControl), Effect: Destroys,
			Summary: "Remove an ended job's worktree and branch, or its private folder; refuses unmerged work",
		}, o.cleanWorkspace(findEndedJobPlace)),
	}
}

// place is the workspace of a job, a workflow run or an agent, whose ID it has.
type place struct {
	node      string
	workspace nodeproto.Workspace
	// jobID is the job whose audit trail records a change. The others have none.
	jobID string
}

// placeFinder returns the place of what ref names, if the caller may use it now.
type placeFinder func(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error)

func findJobPlace(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
	job, err := findJob(ctx, tx, caller, ref, hasWorkspace)
	return place{node: job.Node, workspace: job.Place, jobID: job.ID}, err
}

func findEndedJobPlace(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
	job, err := findJob(ctx, tx, caller, ref, hasLeftWorkspace)
	return place{node: job.Node, workspace: job.Place, jobID: job.ID}, err
}

func hasWorkspace(_ auth.Principal, job jobs.Job) error {
	if job.Place.Kind == "" {
		return api.Errorf(api.CodeInvalidWorkspace, "%s is %s work, which has no workspace", job.ID, job.Execution)
	}
	return nil
}

func hasLeftWorkspace(caller auth.Principal, job jobs.Job) error {
	switch {
	case job.Workflow != "":
		return api.Errorf(api.CodeInvalidWorkspace,
			"%s is a step of %s, whose steps share one workspace; use `firefly workflow merge` or `clean` on the run", job.ID, job.Workflow)
	case !job.State.Ended():
		return api.Errorf(api.CodeInvalidState, "%s is %s, so it still needs its workspace; wait for it, or cancel it first", job.ID, job.State)
	default:
		return hasWorkspace(caller, job)
	}
}

// locate returns a place and the helper that holds it, outside any transaction.
func (o *Ops) locate(ctx context.Context, find placeFinder, ref string) (place, *nodeproto.Client, error) {
	caller := auth.Caller(ctx)
	found, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (place, error) { return find(ctx, tx, caller, ref) })
	if err != nil {
		return found, nil, err
	}
	node, err := o.deps.Fleet.Get(found.node)
	if err != nil {
		return found, nil, err
	}
	return found, node.Helper, caller.RequireNode(node.Name)
}

// hold is [Ops.locate] for a change that no agent may run beside. Until release is
// called, [Ops.checkRevival] keeps the work that the place belongs to from going on.
func (o *Ops) hold(ctx context.Context, find placeFinder, ref string) (at place, helper *nodeproto.Client, release func(), err error) {
	if at, helper, err = o.locate(ctx, find, ref); err != nil {
		return at, nil, nil, err
	}
	if release, err = o.finishing.Lock(ctx, at.workspace.ID); err != nil {
		return at, nil, nil, err
	}
	// The writer looks again, since only it sees a revival that came before the lock and is yet to commit.
	caller := auth.Caller(ctx)
	err = o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		at, err = find(ctx, tx, caller, at.workspace.ID)
		return err
	})
	if err != nil {
		release()
	}
	return at, helper, release, err
}

// checkRevival refuses to set ended work going again while its workspace or its node is
// being changed, on the strength of its having ended. Call it in the same transaction.
func (o *Ops) checkRevival(ctx context.Context, tx *store.Tx, node string, workspace nodeproto.Workspace) error {
	if o.finishing.Held(workspace.ID) {
		return api.Errorf(api.CodeInvalidState, "the workspace of %s is being merged or cleaned; wait for that, then try again", workspace.ID)
	}
	return o.deps.Fleet.Admit(ctx, tx, node)
}

type diffInput struct {
	Ref
	MaxBytes int `query:"max_bytes" json:"max_bytes,omitempty" minimum:"0" doc:"Longest patch to return; 8 MiB by default, and at most."`
}

func (o *Ops) diffWorkspace(find placeFinder) func(context.Context, diffInput) (api.Diff, error) {
	return func(ctx context.Context, in diffInput) (api.Diff, error) {
		at, helper, err := o.locate(ctx, find, in.ID)
		if err != nil {
			return api.Diff{}, err
		}
		return helper.DiffWorkspace(ctx, nodeproto.DiffRequest{Workspace: at.workspace, MaxBytes: in.MaxBytes})
	}
}

type mergeInput struct {
	Ref
	Body *api.MergeOptions
}

func (o *Ops) mergeWorkspace(find placeFinder) func(context.Context, mergeInput) (api.MergeReport, error) {
	return func(ctx context.Context, in mergeInput) (api.MergeReport, error) {
		at, helper, release, err := o.hold(ctx, find, in.ID)
		if err != nil {
			return api.MergeReport{}, err
		}
		defer release()
		// Once begun it is seen through and recorded, even if the caller leaves.
		ctx = context.WithoutCancel(ctx)
		merge, err := o.merge(ctx, at, helper, in.Body)
		if err != nil || merge.Outcome == api.MergeUpToDate {
			return merge, err
		}
		return merge, o.recordChange(ctx, "workspace.merge", at, map[string]any{
			"branch": merge.Branch, "into": merge.Into, "commit": merge.Commit,
		})
	}
}

func (o *Ops) merge(ctx context.Context, at place, helper *nodeproto.Client, options *api.MergeOptions) (api.MergeReport, error) {
	local := o.deps.Fleet.Local().Helper
	if helper == local || options == nil || options.FetchInto == "" {
		return helper.MergeWorkspace(ctx, at.workspace)
	}
	// No profile's workspace_roots has vouched for that checkout.
	if err := auth.Caller(ctx).Require(api.ScopeOwner); err != nil {
		return api.MergeReport{}, err
	}
	return local.MergeFrom(ctx, at.node, helper, at.workspace, options.FetchInto)
}

type cleanInput struct {
	Ref
	Body *api.CleanOptions
}

func (o *Ops) cleanWorkspace(find placeFinder) func(context.Context, cleanInput) (api.CleanReport, error) {
	return func(ctx context.Context, in cleanInput) (api.CleanReport, error) {
		at, helper, release, err := o.hold(ctx, find, in.ID)
		if err != nil {
			return api.CleanReport{}, err
		}
		defer release()
		ctx = context.WithoutCancel(ctx)
		force := in.Body != nil && in.Body.Force
		removed, err := helper.CleanWorkspace(ctx, nodeproto.CleanRequest{Workspace: at.workspace, Force: force})
		if err != nil || removed == (api.CleanReport{}) {
			return removed, err
		}
		return removed, o.recordChange(ctx, "workspace.clean", at, map[string]any{"branch": removed.Branch, "force": force})
	}
}

func (o *Ops) recordChange(ctx context.Context, kind string, at place, detail map[string]any) error {
	detail["workspace_of"] = at.workspace.ID
	entry := audit.Entry{Kind: kind, Actor: auth.Caller(ctx).ID, JobID: at.jobID, Detail: detail}
	return o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := audit.Append(ctx, tx, entry)
		return err
	})
}
