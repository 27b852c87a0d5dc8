// Package events is the one sequence of notifications. An event commits with
// the change that it tells of. Each reader has a cursor into the stored
// sequence, so a slow one holds up nobody, and one that has fallen behind what
// is retained is refused rather than given a gap.
package events

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Event is something to announce.
type Event struct {
	Type    api.EventType
	Subject string
	Audience
	// Data is encoded as JSON, and should be small.
	Data any
	// Source may hold the subject as it now is, which spares a hook from reading it. It is not stored.
	Source any
}

// Audience says who may see an event, besides the owner.
type Audience struct {
	// Principal, if set, is the only one.
	Principal string
	// Scope is what a reader needs. [api.ScopeInfer] is also met by [api.ScopeJobsRead].
	Scope api.Scope
	// Node, if set, is one that the reader must be allowed.
	Node string
}

// Log publishes events and serves their readers.
type Log struct {
	db     *store.Store
	limits func() config.Limits
	hooks  []Hook
}

// Hook runs inside the transaction of each event, after the change that the event tells of has been written.
type Hook func(ctx context.Context, tx *store.Tx, event Event) error

// SetHooks names all that follows each event, in order. It is for wiring, before the log is in use.
func (l *Log) SetHooks(hooks ...Hook) { l.hooks = hooks }

// NewLog returns the log kept in db.
func NewLog(db *store.Store, limits func() config.Limits) *Log {
	return &Log{db: db, limits: limits}
}

// Publish adds an event to the sequence.
func (l *Log) Publish(ctx context.Context, tx *store.Tx, event Event) error {
	data, err := json.Marshal(event.Data)
	if err != nil {
		return fmt.Errorf("encode a %s event: %w", event.Type, err)
	}
	id, err := db.New(tx).InsertEvent(ctx, db.InsertEventParams{
		Time:      store.Stamp(tx.Now),
		Type:      string(event.Type),
		Subject:   event.Subject,
		Principal: event.Principal,
		Scope:     string(event.Scope),
		Node:      event.Node,
		Data:      string(data),
	})
	if err != nil {
		return err
	}
	// Trimming in batches of 1% spares most commits a write to the oldest page.
	retained := int64(max(l.limits().RetainedEvents, 1))
	if id%(retained/100+1) == 0 {
		err = db.New(tx).DeleteEventsThrough(ctx, id-retained)
	}
	for i := 0; i < len(l.hooks) && err == nil; i++ {
		err = l.hooks[i](ctx, tx, event)
	}
	return err
}

// Cursor returns the cursor that follows every event that tx can see.
func Cursor(ctx context.Context, tx *store.Tx) (string, error) {
	id, err := db.New(tx).NewestEventID(ctx)
	return strconv.FormatInt(id, 10), err
}

// Prune lets the events from before the given time expire, since they quote what agents said and ran.
func Prune(ctx context.Context, tx *store.Tx, before time.Time) error {
	last, err := db.New(tx).LastEventBefore(ctx, store.Stamp(before))
	if err != nil {
		return err
	}
	return db.New(tx).DeleteEventsThrough(ctx, last)
}
