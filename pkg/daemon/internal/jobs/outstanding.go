package jobs

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Outstanding reports whether any job is queued, live, or paused until a known time.
func Outstanding(ctx context.Context, tx *store.Tx) (bool, error) {
	if active, err := ActiveCounts(ctx, tx); err != nil || len(active) > 0 {
		return err == nil, err
	}
	_, timed, err := optional(db.New(tx).NextResumingJob(ctx))
	return timed, err
}
