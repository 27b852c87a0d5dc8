package agentwork

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (r *run) prepareWorkspace(ctx context.Context) (nodeproto.Prepared, error) {
	place, err := r.node.Helper.PrepareWorkspace(ctx, r.Job.Place)
	if err != nil || place.Branch == r.Job.Place.Branch && len(place.Warnings) == 0 {
		return place, err
	}
	r.Job.Place.Branch = place.Branch
	return place, r.write(ctx, r.warned(place.Warnings...), r.edited(func(job *jobs.Detail) { job.Place.Branch = place.Branch }))
}

// commitLeftovers runs however the turn ended, so that the branch always shows
// the work so far. A failure is only a warning: the files are still in the worktree.
func (r *run) commitLeftovers(ctx context.Context) error {
	if r.Job.Place.Kind != nodeproto.Worktree {
		return nil
	}
	committed, err := r.node.Helper.CommitWorkspace(ctx, r.Job.Leftovers())
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case api.HasCode(err, api.CodeUnavailable) && r.StopCause() == nil:
		return err
	case err != nil:
		r.closing = append(r.closing, r.warned(r.Job.Place.NotCommitted(err)))
	default:
		entry := audit.Entry{Kind: "workspace.commit", Detail: map[string]string{"branch": r.Job.Place.Branch, "head": committed.Head}}
		r.closing = append(r.closing, r.warned(committed.Warnings...), r.audited(entry, nil))
	}
	return nil
}
