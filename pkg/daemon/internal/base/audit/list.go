package audit

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// pageBytes ends a page early once its payloads are this large.
const pageBytes = 4 << 20

// Query selects the entries numbered above After and up to Through.
type Query struct {
	After, Through int64
	// JobID, if set, keeps to one job's entries.
	JobID string
	// Kinds, if any, keeps to those of that job's entries.
	Kinds []string
	Limit int
	// Payloads loads each entry's payload, where it is still stored.
	Payloads bool
}

// List returns entries in order, and whether the query has more.
func List(ctx context.Context, tx *store.Tx, query Query) (entries []api.AuditEntry, more bool, err error) {
	rows, err := query.rows(ctx, tx)
	if err != nil {
		return nil, false, err
	}
	size := 0
	for _, row := range rows {
		if len(entries) == query.Limit || size > pageBytes {
			return entries, true, nil
		}
		entry := publicEntry(row)
		if query.Payloads && row.PayloadHash != "" {
			entry.Payload, err = payloads.Get(ctx, tx, row.PayloadHash)
			if err != nil && !errors.Is(err, payloads.ErrMissing) {
				return nil, false, err
			}
		}
		size += len(entry.Payload)
		entries = append(entries, entry)
	}
	return entries, false, nil
}

// rows reads one more than the limit, to learn whether there are more.
func (q Query) rows(ctx context.Context, tx *store.Tx) ([]db.AuditEntry, error) {
	maxRows := int64(q.Limit) + 1
	if q.JobID == "" {
		return db.New(tx).ListEntries(ctx, db.ListEntriesParams{After: q.After, Through: q.Through, MaxRows: maxRows})
	}
	return db.New(tx).ListJobEntries(ctx, db.ListJobEntriesParams{
		JobID: q.JobID, Kinds: strings.Join(q.Kinds, ","), After: q.After, Through: q.Through, MaxRows: maxRows,
	})
}

func publicEntry(row db.AuditEntry) api.AuditEntry {
	return api.AuditEntry{
		Seq:         row.Seq,
		Time:        store.Time(row.Time),
		Kind:        row.Kind,
		Provenance:  api.Provenance(row.Provenance),
		Actor:       row.Actor,
		JobID:       row.JobID,
		AttemptID:   row.AttemptID,
		Detail:      json.RawMessage(row.Detail),
		PayloadHash: row.PayloadHash,
		Hash:        row.Hash,
	}
}
