package events

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Prune lets the events from before the given time expire, since they quote what agents said and ran.
func Prune(ctx context.Context, tx *store.Tx, before time.Time) error {
	last, err := db.New(tx).LastEventBefore(ctx, store.Stamp(before))
	if err != nil {
		return err
	}
	return db.New(tx).DeleteEventsThrough(ctx, last)
}
