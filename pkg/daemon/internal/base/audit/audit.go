// Package audit keeps the permanent record. Each entry's hash covers the one
// before, so a changed, added or missing entry shows. Payloads are stored apart
// and enter the chain by hash, so deleting them leaves it checkable.
package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// Entry is something to record.
type Entry struct {
	// Kind is a noun and a verb, such as "job.submit".
	Kind string
	// Provenance is the service's own when empty.
	Provenance api.Provenance
	Actor      string
	JobID      string
	AttemptID  string
	// Detail is metadata, encoded as JSON. It is mirrored to the journal and kept
	// for good, so it must hold no prompt, output or secret: those go in Payload.
	Detail  any
	Payload payloads.Payload
}

// Append adds an entry to the chain, stores its payload, and returns its number.
func Append(ctx context.Context, tx *store.Tx, entry Entry) (int64, error) {
	queries := db.New(tx)
	head, err := queries.GetHead(ctx)
	if err != nil {
		return 0, err
	}
	var detail []byte
	if entry.Detail != nil {
		if detail, err = json.Marshal(entry.Detail); err != nil {
			return 0, fmt.Errorf("encode the detail of %s: %w", entry.Kind, err)
		}
	}
	row := db.AuditEntry{
		Seq:         head.Seq + 1,
		Time:        store.Stamp(tx.Now),
		Kind:        entry.Kind,
		Provenance:  string(cmp.Or(entry.Provenance, api.ProvenanceService)),
		Actor:       entry.Actor,
		JobID:       entry.JobID,
		AttemptID:   entry.AttemptID,
		Detail:      string(detail),
		PayloadHash: entry.Payload.Hash,
	}
	row.Hash = chainHash(head.Hash, row)
	if err := payloads.Put(ctx, tx, entry.Payload); err != nil {
		return 0, err
	}
	if err := queries.InsertEntry(ctx, db.InsertEntryParams(row)); err != nil {
		return 0, err
	}
	return row.Seq, queries.SetHead(ctx, db.SetHeadParams{Seq: row.Seq, Hash: row.Hash})
}

// chainHash is part of the stored format. Each field is preceded by its length,
// so that no text can pass for the boundary between two.
func chainHash(previous string, row db.AuditEntry) string {
	text := fmt.Appendf(nil, "%s,%d,%d", previous, row.Seq, row.Time)
	for _, field := range []string{row.Kind, row.Provenance, row.Actor, row.JobID, row.AttemptID, row.Detail, row.PayloadHash} {
		text = fmt.Appendf(text, ",%d:%s", len(field), field)
	}
	return payloads.Hash(text)
}

// Head returns the number of the last entry, or 0 if there is none.
func Head(ctx context.Context, tx *store.Tx) (int64, error) {
	head, err := db.New(tx).GetHead(ctx)
	return head.Seq, err
}
