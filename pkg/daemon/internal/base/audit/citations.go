package audit

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Citations calls visit with the payload's hash of each of a job's entries that has one.
func Citations(ctx context.Context, tx *store.Tx, jobID string, visit func(hash string) error) error {
	const batch = 1000
	for after := int64(0); ; {
		rows, err := db.New(tx).ListCitations(ctx, db.ListCitationsParams{JobID: jobID, After: after, MaxRows: batch})
		for _, row := range rows {
			if err := visit(row.PayloadHash); err != nil {
				return err
			}
			after = row.Seq
		}
		if err != nil || len(rows) < batch {
			return err
		}
	}
}
