// Package gates holds work back from a provider that cannot serve it, so that
// one usage limit or outage never fails a whole queue. A closed gate is stored,
// and reopens by the wall clock.
package gates

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Gates has one gate for each provider.
type Gates struct {
	events  *events.Log
	changed notify.Signal

	mu sync.Mutex
	// windows is only ever shown, so it is not stored.
	windows map[config.Provider]map[string]api.UsageWindow
}

// New returns the gates, which announce their changes in log.
func New(log *events.Log) *Gates {
	return &Gates{events: log, windows: map[config.Provider]map[string]api.UsageWindow{}}
}

// Changed returns a channel that is closed once a gate has opened or closed.
func (g *Gates) Changed() <-chan struct{} { return g.changed.Next() }

// Closed returns why the provider's gate is closed, or nil if it is open.
func Closed(ctx context.Context, tx *store.Tx, provider config.Provider) (*api.Pause, error) {
	row, err := db.New(tx).GetGate(ctx, string(provider))
	if errors.Is(err, sql.ErrNoRows) || err == nil && due(row, tx.Now) {
		return nil, nil //nolint:nilnil // an open gate has no pause
	} else if err != nil {
		return nil, err
	}
	return &api.Pause{Reason: api.PauseReason(row.Reason), Message: row.Message, ResumeAt: store.Time(row.ResumeAt)}, nil
}

func due(row db.ClosedGate, now time.Time) bool {
	return row.ResumeAt != 0 && row.ResumeAt <= store.Stamp(now)
}

// Close closes the provider's gate.
func (g *Gates) Close(ctx context.Context, tx *store.Tx, provider config.Provider, pause api.Pause) error {
	current, err := Closed(ctx, tx, provider)
	if err != nil || current != nil && !supersedes(pause, *current) {
		return err
	}
	err = db.New(tx).CloseGate(ctx, db.CloseGateParams{
		Provider: string(provider), Reason: string(pause.Reason), Message: pause.Message, ResumeAt: store.Stamp(pause.ResumeAt),
	})
	if err != nil {
		return err
	}
	return g.record(ctx, tx, "gate.close", api.ProviderStatus{Name: string(provider), Pause: &api.Pause{Reason: pause.Reason, ResumeAt: pause.ResumeAt}})
}

// supersedes keeps a known reset from being replaced by a vaguer report.
func supersedes(next, current api.Pause) bool {
	if current.Reason == api.PauseQuota && !current.ResumeAt.IsZero() {
		return next.Reason == api.PauseQuota && next.ResumeAt.After(current.ResumeAt)
	}
	return next.Reason != current.Reason || !next.ResumeAt.Equal(current.ResumeAt)
}

// Open opens the provider's gate, so that the next attempt finds out afresh.
func (g *Gates) Open(ctx context.Context, tx *store.Tx, provider config.Provider) error {
	opened, err := db.New(tx).OpenGate(ctx, string(provider))
	if err != nil || opened == 0 {
		return err
	}
	return g.record(ctx, tx, "gate.open", api.ProviderStatus{Name: string(provider)})
}

// OpenAll opens every gate.
func (g *Gates) OpenAll(ctx context.Context, tx *store.Tx) error {
	for _, provider := range config.Providers() {
		if err := g.Open(ctx, tx, provider); err != nil {
			return err
		}
	}
	return nil
}

// Served notes that the provider has answered. That opens a gate which was
// closed on a guess, but not one with a reported reset: an answer that began
// before the limit was reached may well end after it.
func (g *Gates) Served(ctx context.Context, tx *store.Tx, provider config.Provider) error {
	pause, err := Closed(ctx, tx, provider)
	if err != nil || pause == nil || certain(*pause) {
		return err
	}
	return g.Open(ctx, tx, provider)
}

// OpenDue opens the gates whose time has come, and returns when the next one's will.
func (g *Gates) OpenDue(ctx context.Context, tx *store.Tx) (next time.Time, err error) {
	rows, err := db.New(tx).ListGates(ctx)
	if err != nil {
		return next, err
	}
	for _, row := range rows {
		at := store.Time(row.ResumeAt)
		if due(row, tx.Now) {
			if err := g.Open(ctx, tx, config.Provider(row.Provider)); err != nil {
				return next, err
			}
		} else if !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return next, nil
}

func (g *Gates) record(ctx context.Context, tx *store.Tx, kind string, status api.ProviderStatus) error {
	tx.AfterCommit(g.changed.Notify)
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Detail: status}); err != nil {
		return err
	}
	return g.events.Publish(ctx, tx, events.Event{
		Type: api.EventProviderState, Subject: status.Name, Audience: events.Audience{Scope: api.ScopeInfer}, Data: status,
	})
}

// windowsOf returns a copy of the provider's reported windows.
func (g *Gates) windowsOf(provider config.Provider) map[string]api.UsageWindow {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.windows[provider])
}
