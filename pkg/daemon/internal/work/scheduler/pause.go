package scheduler

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler/internal/db"
)

// State returns whether the operator has paused the scheduler.
func State(ctx context.Context, tx *store.Tx) (api.Scheduler, error) {
	paused, err := db.New(tx).GetPaused(ctx)
	return api.Scheduler{Paused: paused != 0}, err
}

// SetState pauses or resumes the starting of jobs. Those that run carry on.
func (s *Scheduler) SetState(ctx context.Context, tx *store.Tx, state api.Scheduler, actor string) error {
	kind, paused := "scheduler.resume", int64(0)
	if state.Paused {
		kind, paused = "scheduler.pause", 1
	}
	if changed, err := db.New(tx).SetPaused(ctx, paused); err != nil || changed == 0 {
		return err
	}
	tx.AfterCommit(s.Wake)
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Actor: actor}); err != nil {
		return err
	}
	return s.Events.Publish(ctx, tx, events.Event{Type: api.EventSchedulerState, Audience: events.Audience{Scope: api.ScopeInfer}, Data: state})
}
