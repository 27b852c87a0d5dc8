package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// A name stands for its newest job or run. A verb that is hard to undo refuses the name while it would
// act on several. It never picks an older one, since diff and show have shown the newest.

// namesake is what those verbs need to know of a job or a run.
type namesake struct {
	api.Fate
	// workspace is empty for a workflow's step, whose run has it.
	workspace nodeproto.WorkspaceKind
	// untouched says that the workspace is known to hold no work.
	untouched                    bool
	ended, succeeded, cancelable bool
}

func (n namesake) hasUnmergedWork() bool {
	return n.workspace.IsUnmerged(n.Fate) && !n.untouched
}

// verb says which jobs or runs an operation would change.
type verb struct {
	name   string
	actsOn func(namesake) bool
}

var (
	toMerge = verb{"merge", func(n namesake) bool { return n.ended && n.hasUnmergedWork() }}
	toLand  = verb{"land", func(n namesake) bool {
		return n.succeeded && n.hasUnmergedWork() || !n.ended && n.Landing != nil || n.IsLanding()
	}}
	toCancel = verb{"cancel", func(n namesake) bool { return n.cancelable }}
	toClean  = verb{"clean", func(n namesake) bool {
		return n.ended && n.Cleaned == nil && (n.workspace == nodeproto.Worktree || n.workspace == nodeproto.Private)
	}}
)

// resolver returns the ID that a reference stands for.
type resolver func(ctx context.Context, tx *store.Tx, principal, ref string) (string, error)

func namesakeOf(job jobs.Job) namesake {
	n := namesake{
		Fate: job.Fate, untouched: job.Fence == 0 || job.Change != nil && job.Change.Files == 0,
		ended: job.State.Ended(), succeeded: job.State == api.JobSucceeded, cancelable: !job.State.Ended() || job.IsLanding(),
	}
	if job.Workflow == "" {
		n.workspace = job.Place.Kind
	}
	return n
}

func namesakeOfRun(run workflow.Run) namesake {
	return namesake{
		Fate: run.Fate, workspace: run.Place.Kind, ended: !run.UnderWay(), succeeded: run.State == api.WorkflowSucceeded,
		cancelable: run.UnderWay() || run.State == api.WorkflowFailed,
	}
}

func (v verb) job(ctx context.Context, tx *store.Tx, principal, ref string) (string, error) {
	job, err := jobs.FindSole(ctx, tx, principal, ref, v.name, func(job jobs.Job) bool { return v.actsOn(namesakeOf(job)) })
	return job.ID, err
}

func (v verb) run(ctx context.Context, tx *store.Tx, principal, ref string) (string, error) {
	run, err := workflow.FindSole(ctx, tx, principal, ref, v.name, func(run workflow.Run) bool { return v.actsOn(namesakeOfRun(run)) })
	return run.ID, err
}

func (r *Ref) ref() *Ref { return r }

// sole gives an operation the ID that its reference stands for, or refuses.
func sole[In, Out any, P interface {
	*In
	ref() *Ref
}](o *Ops, resolve resolver, run func(context.Context, In) (Out, error),
) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		ref, principal := P(&in).ref(), ownOnly(auth.Caller(ctx))
		ref.ID, err = store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (string, error) { return resolve(ctx, tx, principal, ref.ID) })
		if err != nil {
			return out, err
		}
		return run(ctx, in)
	}
}
