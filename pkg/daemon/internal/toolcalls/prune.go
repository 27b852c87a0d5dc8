package toolcalls

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/toolcalls/internal/db"
)

// Prune deletes the view of a job's calls, which quotes its commands. Their audit entries stay.
func Prune(ctx context.Context, tx *store.Tx, jobID string) error {
	return db.New(tx).DeleteCalls(ctx, jobID)
}
