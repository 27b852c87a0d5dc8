package audit

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Citations calls visit with the kind and the payload's hash of each of a job's
// entries that has one. An empty jobID stands for the entries about no job.
func Citations(ctx context.Context, tx *store.Tx, jobID string, visit func(kind, hash string) error) error {
	const batch = 1000
	for after := int64(0); ; {
		rows, err := db.New(tx).ListCitations(ctx, db.ListCitationsParams{JobID: jobID, After: after, MaxRows: batch})
		for _, row := range rows {
			if err := visit(row.Kind, row.PayloadHash); err != nil {
				return err
			}
			after = row.Seq
		}
		if err != nil || len(rows) < batch {
			return err
		}
	}
}

// CitedAfter returns the hashes of the payloads of all entries after seq.
func CitedAfter(ctx context.Context, tx *store.Tx, seq int64) ([]string, error) {
	return db.New(tx).ListHashesCitedAfter(ctx, seq)
}
