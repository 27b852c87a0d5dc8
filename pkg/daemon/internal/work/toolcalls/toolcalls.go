// Package toolcalls records tool calls: each report whole in the audit trail,
// and in the same transaction the current view of the call, which cites it.
//
// A call has no outcome that was not reported. One whose result never came is unknown.
package toolcalls

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls/internal/db"
)

// Origin is the attempt in which a call was reported.
type Origin struct {
	JobID, AttemptID string
	// Principal owns the job.
	Principal string
}

// Native records what a CLI reported of one of its own tools: a start if the
// outcome is running, and otherwise a result. It returns the call as it now stands.
func Native(ctx context.Context, tx *store.Tx, origin Origin, call api.ToolCall, report payloads.Payload) (api.ToolCall, error) {
	call.JobID, call.AttemptID, call.Provenance = origin.JobID, origin.AttemptID, api.ProvenanceNative
	if call.Outcome == api.ToolRunning {
		return start(ctx, tx, origin.AttemptID, call, report)
	}
	call, err := auditResult(ctx, tx, call, report)
	if err != nil {
		return call, err
	}
	found, err := closeCall(ctx, tx, origin.AttemptID, call.ID, func(started api.ToolCall) api.ToolCall {
		call.CallSeq, call.StartedAt = started.CallSeq, started.StartedAt
		return call
	})
	if err != nil || found {
		return call, err
	}
	return call, insert(ctx, tx, "", call)
}

// List returns a job's calls after a cursor, oldest first, and the cursor of the
// next page or 0. Only a call of liveAttempt can still be running.
func List(ctx context.Context, tx *store.Tx, jobID, liveAttempt string, after int64, limit int) (calls []api.ToolCall, next int64, err error) {
	rows, err := db.New(tx).ListCalls(ctx, db.ListCallsParams{JobID: jobID, After: after, MaxRows: int64(limit) + 1})
	if err != nil {
		return nil, 0, err
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Seq
	}
	calls = make([]api.ToolCall, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Detail), &calls[i]); err != nil {
			return nil, 0, err
		}
		if calls[i].Outcome == api.ToolRunning && calls[i].AttemptID != liveAttempt {
			calls[i].Outcome = api.ToolUnknown
		}
	}
	return calls, next, nil
}

// Unfinished returns the calls of an attempt that have no result.
func Unfinished(ctx context.Context, tx *store.Tx, attemptID string) ([]api.ToolCall, error) {
	rows, err := db.New(tx).ListOpenCalls(ctx, attemptID)
	calls := make([]api.ToolCall, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row), &calls[i]); err != nil {
			return nil, err
		}
	}
	return calls, err
}

// start records a call whose result only awaiting may report.
func start(ctx context.Context, tx *store.Tx, awaiting string, call api.ToolCall, report payloads.Payload) (_ api.ToolCall, err error) {
	call.StartedAt = tx.Now
	if call.CallSeq, err = audit.Append(ctx, tx, entry("tool.call", call, "", report)); err != nil {
		return call, err
	}
	return call, insert(ctx, tx, awaiting, call)
}

func auditResult(ctx context.Context, tx *store.Tx, call api.ToolCall, report payloads.Payload) (_ api.ToolCall, err error) {
	call.StartedAt, call.EndedAt = tx.Now, tx.Now
	call.ResultSeq, err = audit.Append(ctx, tx, entry("tool.result", call, call.Outcome, report))
	return call, err
}

func entry(kind string, call api.ToolCall, outcome api.ToolOutcome, report payloads.Payload) audit.Entry {
	detail := struct {
		CallID   string          `json:"call_id"`
		ParentID string          `json:"parent_id,omitempty"`
		Tool     string          `json:"tool,omitempty"`
		Outcome  api.ToolOutcome `json:"outcome,omitempty"`
	}{call.ID, call.ParentID, call.Tool, outcome}
	return audit.Entry{Kind: kind, Provenance: call.Provenance, JobID: call.JobID, AttemptID: call.AttemptID, Detail: detail, Payload: report}
}

func insert(ctx context.Context, tx *store.Tx, awaiting string, call api.ToolCall) error {
	detail, err := json.Marshal(call)
	if err != nil {
		return err
	}
	return db.New(tx).InsertCall(ctx, db.InsertCallParams{JobID: call.JobID, Awaiting: awaiting, CallID: call.ID, Detail: string(detail)})
}

// closeCall gives an open call its result, and reports whether there was such a call.
func closeCall(ctx context.Context, tx *store.Tx, awaiting, id string, complete func(api.ToolCall) api.ToolCall) (bool, error) {
	queries := db.New(tx)
	row, err := queries.GetOpenCall(ctx, db.GetOpenCallParams{Awaiting: awaiting, CallID: id})
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var started api.ToolCall
	if err := json.Unmarshal([]byte(row.Detail), &started); err != nil {
		return false, err
	}
	detail, err := json.Marshal(complete(started))
	if err != nil {
		return false, err
	}
	return true, queries.CloseCall(ctx, db.CloseCallParams{Seq: row.Seq, Detail: string(detail)})
}

// Prune deletes the view of a job's calls, which quotes its commands. Their audit entries stay.
func Prune(ctx context.Context, tx *store.Tx, jobID string) error {
	return db.New(tx).DeleteCalls(ctx, jobID)
}
