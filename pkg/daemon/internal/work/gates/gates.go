// Package gates holds work back from an account that cannot serve it, so that one usage
// limit or outage never fails a whole queue. A gate covers all of an account's work, or
// only one profile's or one model's. A closed gate is stored, and reopens by the wall clock.
package gates

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// DefaultModel stands for the model of work that names none.
const DefaultModel = "default"

// Scope is some work: that of an account, or only of one of its profiles or models.
type Scope struct{ Account, Profile, Model string }

// Work returns the scope of one job or request. Its model is the name that it asks for.
func Work(account, profile, model string) Scope {
	return Scope{account, profile, cmp.Or(model, DefaultModel)}
}

// overlaps reports whether some work is in both scopes.
func (s Scope) overlaps(other Scope) bool {
	match := func(a, b string) bool { return a == "" || b == "" || a == b }
	return match(s.Account, other.Account) && match(s.Profile, other.Profile) && match(s.Model, other.Model)
}

// Gate is a closed gate: the work that it holds, and why.
type Gate struct {
	Scope
	api.Pause
}

func (g Gate) isDue(now time.Time) bool { return !g.ResumeAt.IsZero() && !g.ResumeAt.After(now) }

// Gates closes and opens gates. Reading them needs only a transaction.
type Gates struct {
	events  *events.Log
	changed notify.Signal

	mu sync.Mutex
	// windows is by account and name. Unsaved is set while the store lacks a change to it.
	windows map[string]map[string]api.UsageWindow
	unsaved bool
}

// New returns the gates, which announce their changes in log.
func New(log *events.Log) *Gates {
	return &Gates{events: log, windows: map[string]map[string]api.UsageWindow{}}
}

// Changed returns a channel that is closed once a gate has opened or closed, or a usage window has changed.
func (g *Gates) Changed() <-chan struct{} { return g.changed.Next() }

// stored returns the gates over any of some work, even those whose time has come.
func stored(ctx context.Context, tx *store.Tx, work Scope) ([]Gate, error) {
	rows, err := db.New(tx).ListGates(ctx)
	var found []Gate
	for _, row := range rows {
		if scope := (Scope{row.Account, row.Profile, row.Model}); scope.overlaps(work) {
			found = append(found, Gate{scope, api.Pause{Reason: api.PauseReason(row.Reason), Message: row.Message, ResumeAt: store.Time(row.ResumeAt)}})
		}
	}
	return found, err
}

// Closed returns the gates that are closed to any of some work.
func Closed(ctx context.Context, tx *store.Tx, work Scope) ([]Gate, error) {
	found, err := stored(ctx, tx, work)
	return slices.DeleteFunc(found, func(gate Gate) bool { return gate.isDue(tx.Now) }), err
}

// Close closes a gate.
func (g *Gates) Close(ctx context.Context, tx *store.Tx, gate Gate) error {
	closed, err := Closed(ctx, tx, gate.Scope)
	if err != nil || slices.ContainsFunc(closed, func(current Gate) bool { return current.Scope == gate.Scope && !supersedes(gate.Pause, current.Pause) }) {
		return err
	}
	err = db.New(tx).CloseGate(ctx, db.CloseGateParams{
		Account: gate.Account, Profile: gate.Profile, Model: gate.Model,
		Reason: string(gate.Reason), Message: gate.Message, ResumeAt: store.Stamp(gate.ResumeAt),
	})
	if err != nil {
		return err
	}
	gate.Message = "" // it may quote the model, and the record is kept for good
	return g.record(ctx, tx, "gate.close", gate)
}

// supersedes keeps a known reset from being replaced by a vaguer report.
func supersedes(next, current api.Pause) bool {
	if current.Reason == api.PauseQuota && !current.ResumeAt.IsZero() {
		return next.Reason == api.PauseQuota && next.ResumeAt.After(current.ResumeAt)
	}
	return next.Reason != current.Reason || !next.ResumeAt.Equal(current.ResumeAt)
}

// Open opens the gates over some work, or with the zero scope all of them, so that the
// next attempt finds out afresh.
func (g *Gates) Open(ctx context.Context, tx *store.Tx, work Scope) error {
	return g.open(ctx, tx, work, func(Gate) bool { return true })
}

// Served notes that some work has been answered. That opens a gate which was
// closed on a guess, but not one with a reported reset: an answer that began
// before the limit was reached may well end after it.
func (g *Gates) Served(ctx context.Context, tx *store.Tx, work Scope) error {
	return g.open(ctx, tx, work, func(gate Gate) bool { return !gate.isCertain() })
}

// OpenDue opens the gates whose time has come, and returns when the next one's will.
func (g *Gates) OpenDue(ctx context.Context, tx *store.Tx) (next time.Time, err error) {
	err = g.open(ctx, tx, Scope{}, func(gate Gate) bool {
		if gate.ResumeAt.After(tx.Now) && (next.IsZero() || gate.ResumeAt.Before(next)) {
			next = gate.ResumeAt
		}
		return gate.isDue(tx.Now)
	})
	return next, err
}

func (g *Gates) open(ctx context.Context, tx *store.Tx, work Scope, wanted func(Gate) bool) error {
	found, err := stored(ctx, tx, work)
	for _, gate := range found {
		if !wanted(gate) {
			continue
		}
		if err := db.New(tx).OpenGate(ctx, db.OpenGateParams(gate.Scope)); err != nil {
			return err
		}
		if err := g.record(ctx, tx, "gate.open", Gate{Scope: gate.Scope}); err != nil {
			return err
		}
	}
	return err
}

func (g *Gates) record(ctx context.Context, tx *store.Tx, kind string, gate Gate) error {
	tx.AfterCommit(g.changed.Notify)
	status := describe(gate.Account, gate)
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Detail: status}); err != nil {
		return err
	}
	return g.events.Publish(ctx, tx, events.Event{
		Type: api.EventProviderState, Subject: status.Name, Audience: events.Audience{Scope: api.ScopeInfer}, Data: status,
	})
}
