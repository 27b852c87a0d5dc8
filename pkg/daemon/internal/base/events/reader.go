package events

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Oldest is the cursor before whatever is retained. It never expires.
const Oldest = "oldest"

// Batch is the most events that one read returns.
const Batch = 256

// Reader follows the sequence from a cursor.
type Reader struct{ after int64 }

// Stored is an event as it is read back.
type Stored struct {
	api.Event
	Audience
}

// Follow returns a reader of the events after cursor, or from now on if it is empty.
func (l *Log) Follow(ctx context.Context, cursor string) (*Reader, error) {
	return store.Get(ctx, l.db, func(ctx context.Context, tx *store.Tx) (*Reader, error) {
		oldest, err := db.New(tx).OldestEventID(ctx)
		if err != nil {
			return nil, err
		}
		newest, err := db.New(tx).NewestEventID(ctx)
		if err != nil {
			return nil, err
		}
		reader := &Reader{}
		switch cursor = strings.ToLower(strings.TrimSpace(cursor)); cursor {
		case "":
			reader.after = newest
		case Oldest:
			reader.after = oldest - 1
		default:
			if reader.after, err = strconv.ParseInt(cursor, 10, 64); err != nil || reader.after < 0 {
				return nil, api.Errorf(api.CodeInvalidRequest, "%q is not an event cursor; use an event's id, a list's event_cursor, or %q", cursor, Oldest).WithParam("after")
			}
		}
		// A cursor from the future belongs to another database.
		if reader.after < oldest-1 || reader.after > newest {
			return nil, reader.expired()
		}
		return reader, nil
	})
}

// Cursor returns the place up to which the reader has read.
func (r *Reader) Cursor() string { return strconv.FormatInt(r.after, 10) }

// Next returns up to [Batch] later events, in order, and moves the cursor past them.
func (r *Reader) Next(ctx context.Context, tx *store.Tx) ([]Stored, error) {
	rows, err := db.New(tx).ListEvents(ctx, db.ListEventsParams{ID: r.after, Limit: Batch})
	if err != nil {
		return nil, err
	}
	// IDs are consecutive, so a jump means that events were trimmed unread.
	if len(rows) > 0 && rows[0].ID != r.after+1 {
		return nil, r.expired()
	}
	batch := make([]Stored, len(rows))
	for i, row := range rows {
		batch[i] = Stored{
			Event: api.Event{
				ID:      strconv.FormatInt(row.ID, 10),
				Type:    api.EventType(row.Type),
				Subject: row.Subject,
				Time:    store.Time(row.Time),
				Data:    json.RawMessage(row.Data),
			},
			Audience: Audience{Principal: row.Principal, Scope: api.Scope(row.Scope), Node: row.Node},
		}
	}
	r.after += int64(len(batch))
	return batch, nil
}

func (r *Reader) expired() error {
	return api.Errorf(api.CodeEventCursorExpired,
		"the events after %d are not retained (limits.retained_events); list again, and follow from the list's event_cursor", r.after)
}
