package prune

import (
	"context"
	"log/slog"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// A pass leaves an audit entry, so it is rare unless the retention is short.
	minInterval = time.Second
	maxInterval = 24 * time.Hour
)

// Retain keeps pruning whatever is older than retention says, unless that is zero,
// until ctx ends. Changed returns a channel that is closed when the setting may have changed.
func (p *Pruner) Retain(ctx context.Context, retention func() time.Duration, changed func() <-chan struct{}, log *slog.Logger) error {
	for {
		reloaded := changed()
		var next <-chan time.Time
		if keep := retention(); keep > 0 {
			report, err := p.Prune(ctx, api.PruneOptions{Before: time.Now().Add(-keep)}, "")
			if err != nil && ctx.Err() == nil {
				log.Error("cannot prune old work, and will try again", "error", err)
			}
			for _, warning := range report.Warnings {
				log.Warn("cannot delete the sessions of pruned jobs", "reason", warning)
			}
			next = time.After(min(max(keep/4, minInterval), maxInterval))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-reloaded:
		case <-next:
		}
	}
}
