package hostwork

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// prepareWorkspace makes the job's folder or worktree, if it has a place.
func (d *Desk) prepareWorkspace(ctx context.Context, job jobs.Job) error {
	if job.Place.Dir == "" {
		return nil
	}
	node, err := d.Fleet.Get(job.Node)
	if err != nil {
		return err
	}
	place, err := node.Helper.PrepareWorkspace(ctx, job.Place)
	if err != nil {
		return err
	}
	return d.note(ctx, job, place.Branch, place.Warnings)
}

// commitLeftovers keeps a worktree's branch whole, as for an agent. A failure is
// only a warning: the files are still there.
func (d *Desk) commitLeftovers(ctx context.Context, job jobs.Job) error {
	if job.Place.Kind != nodeproto.Worktree {
		return nil
	}
	node, err := d.Fleet.Get(job.Node)
	if err != nil {
		return err
	}
	committed, err := node.Helper.CommitWorkspace(ctx, job.Leftovers())
	if err != nil {
		committed.Warnings = []string{job.Place.NotCommitted(err)}
	}
	return d.note(ctx, job, job.Place.Branch, committed.Warnings)
}

func (d *Desk) note(ctx context.Context, job jobs.Job, branch string, warnings []string) error {
	if branch == job.Place.Branch && len(warnings) == 0 {
		return nil
	}
	return d.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := jobs.Update(ctx, tx, job.Claim(), func(detail *jobs.Detail) {
			detail.Place.Branch = branch
			detail.Warn(warnings...)
		})
		return err
	})
}
