package workflow

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow/internal/db"
)

// StartKind is the kind of the audit entry whose payload is a run's snapshot.
const StartKind = "workflow.start"

// Scan returns up to limit runs, oldest first, and the place to go on from, which is 0 for the first.
func Scan(ctx context.Context, tx *store.Tx, after int64, limit int) (runs []Run, next int64, err error) {
	rows, err := db.New(tx).ScanRuns(ctx, db.ScanRunsParams{Seq: after, Limit: int64(limit)})
	for _, row := range rows {
		run, err := fromRow(row)
		if err != nil {
			return nil, 0, err
		}
		runs, next = append(runs, run), row.Seq
	}
	return runs, next, err
}

// Prune leaves only the metadata of a run that is over for good. Its payloads are the caller's to delete.
func Prune(ctx context.Context, tx *store.Tx, run Run) error {
	run.Pruned = true
	for i := range run.Steps {
		run.Steps[i].Result = jobs.Text{}
	}
	return put(ctx, tx, run)
}
