package inferwork

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
)

// RequestKind is the kind of the audit entry that records a request.
const RequestKind = "job.request"

// Record is a model API's request, encoded for storing. Its settings and each
// of its messages are a payload of their own, so a resent history costs no disk.
type Record struct {
	messages       []inference.Message
	history        payloads.Sequence
	settings, echo payloads.Payload
}

// NewRecord encodes a request, and whatever its format wants echoed later.
func NewRecord(request inference.Request, echo json.RawMessage) (record Record, err error) {
	record.messages, request.Messages = request.Messages, nil
	if record.history, err = payloads.SequenceOf(record.messages); err != nil {
		return Record{}, err
	}
	if len(echo) > 0 {
		if record.echo, err = payloads.Of(echo); err != nil {
			return Record{}, err
		}
	}
	record.settings, err = payloads.Of(request)
	return record, err
}

// Locate returns what a job keeps in order to find the record again.
func (r Record) Locate(model string, retained bool) *jobs.APIRequest {
	return &jobs.APIRequest{Model: model, Settings: r.settings.Hash, History: r.history.Head(), Echo: r.echo.Hash, Retained: retained}
}

// Store writes the record of a job that tx has just admitted.
func (r Record) Store(ctx context.Context, tx *store.Tx, job jobs.Job, format string) error {
	if err := payloads.PutSequence(ctx, tx, r.history); err != nil {
		return err
	}
	if err := payloads.Put(ctx, tx, r.echo); err != nil {
		return err
	}
	_, err := audit.Append(ctx, tx, audit.Entry{
		Kind: RequestKind, Provenance: api.ProvenanceCaller, Actor: job.Principal, JobID: job.ID, Payload: r.settings,
		Detail: map[string]any{"format": format, "history": r.history.Head(), "messages": len(r.messages)},
	})
	if err != nil {
		return err
	}
	return toolcalls.Reported(ctx, tx, toolcalls.Origin{JobID: job.ID, Principal: job.Principal}, r.messages)
}
