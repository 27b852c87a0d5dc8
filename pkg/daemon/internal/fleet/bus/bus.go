// Package bus carries messages between the agents of a run and their operator.
//
// Every message is committed here before it goes anywhere, and reaches each
// inbox once, in its sender's order. A receipt never says more than was observed.
// Whatever a node sends is untrusted, and it speaks only for its own agents.
package bus

import (
	"context"
	"log/slog"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Config is what a bus works with.
type Config struct {
	Store  *store.Store
	Events *events.Log
	Fleet  *nodes.Fleet
	Limits func() config.Limits
	Log    *slog.Logger
}

// Bus changes runs and carries their messages. Reading them needs only a transaction.
type Bus struct {
	Config
	// Authority returns an agent's grant as it now is, or an *api.Error if that has
	// lapsed. It is for wiring, before the bus is in use.
	Authority func(ctx context.Context, tx *store.Tx, agentID string) (auth.Principal, error)

	archiveHooks []ArchiveHook
	// mail and rosters wake SyncNode, by the node's name.
	mail, rosters notify.Topics
	reloads       notify.Signal
}

// ArchiveHook runs in the transaction that ends a run's archiving.
type ArchiveHook func(ctx context.Context, tx *store.Tx, runID string) error

// New returns a bus.
func New(cfg Config) *Bus { return &Bus{Config: cfg} }

// OnArchive adds a hook. It is for wiring, before the bus is in use.
func (b *Bus) OnArchive(hook ArchiveHook) { b.archiveHooks = append(b.archiveHooks, hook) }

// LimitsChanged has the present limits sent to every spool.
func (b *Bus) LimitsChanged() { b.reloads.Notify() }

// change is something that happened in a run.
type change struct {
	event api.EventType
	// run is where, and node whose agent it concerns, if any's.
	run, node string
	api.BusChange
}

// record audits a change and announces it.
func (b *Bus) record(ctx context.Context, tx *store.Tx, entry audit.Entry, c change) error {
	entry.Detail = struct {
		Run string `json:"run"`
		api.BusChange
	}{c.run, c.BusChange}
	if _, err := audit.Append(ctx, tx, entry); err != nil {
		return err
	}
	return b.Events.Publish(ctx, tx, events.Event{
		Type: c.event, Subject: c.run, Audience: events.Audience{Scope: api.ScopeBusRead, Node: c.node}, Data: c.BusChange,
	})
}
