package workflow

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
)

// prunableSince is zero unless the run has content and is over for good. A failed run waits for a retry.
func (r Run) prunableSince() time.Time {
	if r.Pruned || r.State != api.WorkflowSucceeded && r.State != api.WorkflowCanceled {
		return time.Time{}
	}
	return r.UpdatedAt
}

// Prunable returns the next page of the runs that were over before the given time and still have content.
func Prunable(ctx context.Context, tx *store.Tx, before time.Time, page *store.Page) ([]Run, error) {
	rows, err := db.New(tx).ListPrunableRuns(ctx, db.ListPrunableRunsParams{
		Before: store.Stamp(before), Since: page.Stamp, After: page.Seq, MaxRows: page.Size,
	})
	for _, row := range rows {
		page.Stamp, page.Seq = row.PrunableSince, row.Seq
	}
	return loadAll(ctx, tx, rows, err)
}

// Prune leaves only the metadata of a run that is over for good. Its snapshot is the caller's to release.
func Prune(ctx context.Context, tx *store.Tx, run Run) error {
	run.Pruned = true
	rows, err := run.allRows(ctx, tx)
	for _, row := range rows {
		row.Result, row.Item = jobs.Text{}, ""
		err = cmp.Or(err, run.putRow(ctx, tx, row))
	}
	return cmp.Or(err, put(ctx, tx, run))
}
