package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (o *Ops) workspaceOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "job_diff", Route: "GET /jobs/{id}/diff", Scopes: scopes(api.ScopeJobsRead), Effect: Reads, Tool: true,
			Summary: "Show what a job has changed in its workspace, as a patch",
		}, o.diffWorkspace(findJobPlace(hasWorkspace))),
		define(Operation{
			// What is merged will be run by the owner, so this needs the authority to run things.
			Name: "job_merge", Route: "POST /jobs/{id}/merge", Scopes: scopes(api.ScopeJobsSubmit), Effect: Sets, Tool: true,
			Summary: "Merge an ended job's worktree into the checkout it came from; a conflict changes nothing",
		}, sole(o, toMerge.job, o.mergeWorkspace(findJobPlace(hasLeftWorkspace)))),
		define(Operation{
			Name: "job_clean", Route: "POST /jobs/{id}/clean", Scopes: scopes(api.ScopeJobsControl), Effect: Destroys, Tool: true,
			Summary: "Remove an ended job's worktree and branch, or its private folder; refuses unmerged work",
		}, sole(o, toClean.job, o.cleanWorkspace(findJobPlace(hasLeftWorkspace)))),
	}
}

// place is the workspace of a job, a workflow run or an agent, whose ID it has.
type place struct {
	node      string
	workspace nodeproto.Workspace
	// jobID is the job whose audit trail records a change. The others have none.
	jobID string
	// hasFarForks is set for a run whose forks may be on other nodes.
	hasFarForks bool
	// isLeftBehind is set for an orphan whose job has moved to another node.
	isLeftBehind bool
	// fate is as it was found, and setFate changes it within the same transaction. An orphan has neither.
	fate    api.Fate
	setFate func(context.Context, api.Fate) error
}

// placeFinder returns the place of what ref names, if the caller may use it now.
type placeFinder func(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error)

func findJobPlace(rule jobRule) placeFinder {
	return func(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (place, error) {
		job, err := findJob(ctx, tx, caller, ref, rule)
		return place{node: job.Node, workspace: job.Place, jobID: job.ID, fate: job.Fate, setFate: func(ctx context.Context, fate api.Fate) error {
			_, err := jobs.Edit(ctx, tx, job, func(d *jobs.Detail) { d.Fate = fate })
			return err
		}}, err
	}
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
		options := *cmp.Or(in.Body, &api.MergeOptions{})
		merge, err := o.merge(ctx, at, helper, options)
		if err != nil || merge.Outcome == api.MergeUpToDate && at.fate.Merged != nil {
			return merge, err
		}
		detail := map[string]any{"branch": merge.Branch, "into": merge.Into, "commit": merge.Commit, "force": options.Force}
		return merge, o.recordFate(ctx, find, at, audit.Entry{Kind: "workspace.merge"}, detail, func(fate *api.Fate, now time.Time) {
			fate.Merged = &api.Merged{At: now, Into: merge.Into, Commit: merge.Commit}
		})
	}
}

func (o *Ops) merge(ctx context.Context, at place, helper *nodeproto.Client, options api.MergeOptions) (api.MergeReport, error) {
	request := nodeproto.MergeRequest{Workspace: at.workspace}
	if check := at.fate.Check; check != nil && !options.Force && at.workspace.Kind == nodeproto.Worktree {
		if request.Checked = check.Commit; check.State != api.CheckPassed && check.State != api.CheckSkipped {
			return api.MergeReport{}, api.Errorf(api.CodeUncheckedWork,
				"%s has not passed its check, whose state is %s; have the agent go on, or merge with --force", at.workspace.ID, check.State)
		}
	}
	if helper == o.deps.Fleet.Local().Helper || at.workspace.IsMirrored() || options.FetchInto == "" {
		return helper.MergeWorkspace(ctx, request)
	}
	// No profile's workspace_roots has vouched for that checkout.
	if err := auth.Caller(ctx).Require(api.ScopeOwner); err != nil {
		return api.MergeReport{}, err
	}
	return helper.MergeInto(ctx, request, options.FetchInto)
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
		if at.hasFarForks {
			if err := o.cleanFarForks(ctx, at.workspace.ID, force); err != nil {
				return api.CleanReport{}, err
			}
		}
		removed, err := helper.CleanWorkspace(ctx, nodeproto.CleanRequest{Workspace: at.workspace, Force: force, LeftBehind: at.isLeftBehind})
		if err != nil || at.workspace.Kind == nodeproto.Directory || at.fate.Cleaned != nil {
			return removed, err
		}
		detail := map[string]any{"branch": removed.Branch, "force": force, "saved": removed.Saved}
		return removed, o.recordFate(ctx, find, at, audit.Entry{Kind: "workspace.clean"}, detail, func(fate *api.Fate, now time.Time) {
			fate.Cleaned = &api.Cleaned{At: now, Saved: removed.Saved, SavedIn: removed.SavedIn}
		})
	}
}

// recordFate commits a merge or a clean to the audit trail, and to the record of the work.
func (o *Ops) recordFate(ctx context.Context, find placeFinder, at place, entry audit.Entry, detail map[string]any, edit func(*api.Fate, time.Time)) error {
	caller := auth.Caller(ctx)
	detail["workspace_of"] = at.workspace.ID
	entry.Actor, entry.JobID, entry.Detail = caller.ID, at.jobID, detail
	return o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		now, err := find(ctx, tx, caller, at.workspace.ID)
		if err != nil {
			return err
		}
		if _, err := audit.Append(ctx, tx, entry); err != nil || now.setFate == nil {
			return err
		}
		edit(&now.fate, tx.Now)
		if err := now.setFate(ctx, now.fate); err != nil {
			return err
		}
		return o.deps.Attention.Refresh(ctx, tx, at.workspace.ID)
	})
}
