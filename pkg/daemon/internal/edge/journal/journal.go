// Package journal mirrors the audit trail's metadata to the systemd journal: never
// a prompt, a payload or a token.
//
// The database is the record. The mirror only reads it, and keeps its cursor in a
// file, so it can fall behind but can never delay a commit. After a crash it may
// repeat an entry, which FIREFLY_SEQ shows; it skips none.
package journal

import (
	"context"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
	"golang.org/x/time/rate"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

const (
	// By default journald drops, without a word, whatever all of a user's units log
	// beyond 10,000 entries in 30 seconds. The mirror uses at most 8,000 of them.
	entriesPerSecond = 200
	entryBurst       = 2000

	batchSize = 256
	// settle gathers a request's commits into one read, after its answer has gone.
	settle = 100 * time.Millisecond
)

// Send writes one entry to the journal.
type Send func(message string, priority journal.Priority, fields map[string]string) error

// Mirror copies audit entries in order.
type Mirror struct {
	db      *store.Store
	send    Send
	limiter *rate.Limiter
	cursor  cursor
	sent    atomic.Int64
}

// New returns a mirror that goes on from the cursor in the given file.
func New(db *store.Store, cursorFile string, send Send) *Mirror {
	m := &Mirror{
		db: db, send: send, limiter: rate.NewLimiter(entriesPerSecond, entryBurst),
		cursor: cursor{path: cursorFile, controller: db.ControllerID()},
	}
	m.sent.Store(m.cursor.load())
	return m
}

// Sent returns the number of the last entry that the journal was given.
func (m *Mirror) Sent() int64 { return m.sent.Load() }

// Run mirrors until ctx ends. A failure is logged and tried again, as it must not
// stop the service.
func (m *Mirror) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		committed := m.db.Committed()
		_ = retry.Persist(ctx, slog.Default(), "mirror the audit trail", func() error { return m.catchUp(ctx) })
		select {
		case <-committed:
		case <-ctx.Done():
		}
		select {
		case <-time.After(settle):
		case <-ctx.Done():
		}
	}
	return nil
}

// catchUp sends every entry that has not been sent.
func (m *Mirror) catchUp(ctx context.Context) error {
	for {
		entries, err := store.Get(ctx, m.db, m.unsent)
		if err != nil || len(entries) == 0 {
			return err
		}
		for _, entry := range entries {
			if err := m.mirror(ctx, entry); err != nil {
				return err
			}
		}
	}
}

func (m *Mirror) unsent(ctx context.Context, tx *store.Tx) ([]api.AuditEntry, error) {
	head, err := audit.Head(ctx, tx)
	if err != nil {
		return nil, err
	}
	m.sent.Store(min(m.Sent(), head)) // the database may be an older copy of itself
	entries, _, err := audit.List(ctx, tx, audit.Query{After: m.Sent(), Through: head, Limit: batchSize})
	return entries, err
}

func (m *Mirror) mirror(ctx context.Context, entry api.AuditEntry) error {
	if err := m.limiter.Wait(ctx); err != nil {
		return err
	}
	if err := m.send(strings.TrimSpace(entry.Kind+" "+entry.JobID), journal.PriInfo, fields(entry)); err != nil {
		return err
	}
	m.sent.Store(entry.Seq)
	return m.cursor.save(entry.Seq)
}

func fields(entry api.AuditEntry) map[string]string {
	all := map[string]string{
		"SYSLOG_IDENTIFIER":    "firefly-audit",
		"FIREFLY_SEQ":          strconv.FormatInt(entry.Seq, 10),
		"FIREFLY_TIME":         entry.Time.UTC().Format(time.RFC3339Nano),
		"FIREFLY_KIND":         entry.Kind,
		"FIREFLY_PROVENANCE":   string(entry.Provenance),
		"FIREFLY_ACTOR":        entry.Actor,
		"FIREFLY_JOB_ID":       entry.JobID,
		"FIREFLY_ATTEMPT_ID":   entry.AttemptID,
		"FIREFLY_DETAIL":       string(entry.Detail),
		"FIREFLY_PAYLOAD_HASH": entry.PayloadHash,
		"FIREFLY_HASH":         entry.Hash,
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}
