package agentwork

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
)

// eventTextBytes bounds the text in a notification.
const eventTextBytes = 4 << 10

// write is a part of a transaction. Its payload is encoded and hashed when it
// is made, so that the one writer is not kept waiting.
type write = store.Func

// write commits all of writes, or none if the attempt has lost its job.
func (r *run) write(ctx context.Context, writes ...write) error {
	return r.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := jobs.Held(ctx, tx, r.Job.Claim()); err != nil {
			return err
		}
		for _, part := range writes {
			if err := part(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) finish(ctx context.Context, outcome jobs.Outcome) error {
	if outcome.Err != nil && r.node != nil {
		outcome.Err = api.AsError(r.node.Blame(outcome.Err))
	}
	return r.write(ctx, append(r.closing, func(ctx context.Context, tx *store.Tx) error {
		if err := r.warnOfUnknownCalls(ctx, tx); err != nil {
			return err
		}
		if outcome.Err != nil && gates.IsLimit(outcome.Err) && r.Job.Kind().IsAgent() {
			var err error
			if outcome.Fallback, err = r.Successor(ctx, tx, r.Job); err != nil {
				return err
			}
		}
		if _, err := r.Queue.Finish(ctx, tx, r.Job.Claim(), outcome); err != nil {
			return err
		}
		return db.New(tx).DeleteWorker(ctx, r.Job.AttemptID)
	})...)
}

// warnOfUnknownCalls names each command that the attempt leaves with no result.
func (r *run) warnOfUnknownCalls(ctx context.Context, tx *store.Tx) error {
	calls, err := toolcalls.Unfinished(ctx, tx, r.Job.AttemptID)
	for _, call := range calls {
		if err == nil {
			err = r.warnOfUnknown(ctx, tx, call)
		}
	}
	return err
}

// warnOfUnknown warns only of a command. It does not quote that, since a job's warnings outlast its pruning.
func (r *run) warnOfUnknown(ctx context.Context, tx *store.Tx, call api.ToolCall) error {
	if call.Kind != api.ToolCommand {
		return nil
	}
	warning := fmt.Sprintf("the command %s had not finished when its attempt ended, so its outcome is unknown; see: firefly job audit --tools %s", call.ID, call.JobID)
	return r.edited(func(job *jobs.Detail) { job.Warn(warning) })(ctx, tx)
}

func (r *run) observed(observation driver.Observation) []write {
	native := func(kind string, detail, payload any) write {
		return r.audited(audit.Entry{Kind: kind, Provenance: api.ProvenanceNative, Detail: detail}, payload)
	}
	switch seen := observation.(type) {
	case driver.Session:
		return []write{
			native("agent.session", map[string]string{"session_id": seen.ID}, nil),
			r.edited(func(job *jobs.Detail) { job.SessionID = seen.ID }),
		}
	case driver.Text:
		light := api.JobText{Text: clip.Start(seen.Text, eventTextBytes), Truncated: len(seen.Text) > eventTextBytes}
		return []write{native("agent.text", nil, api.Result(seen)), r.published(api.EventJobText, light)}
	case driver.Call:
		return []write{r.called(seen)}
	case driver.Denial:
		detail := map[string]string{"call_id": seen.CallID, "tool": seen.Tool, "allow_with": seen.AllowWith}
		return []write{
			native("tool.denial", detail, struct {
				Action string          `json:"action"`
				Report json.RawMessage `json:"report,omitempty"`
			}{seen.Action, seen.Payload}),
			r.edited(func(job *jobs.Detail) { job.Deny(seen.Denial) }),
			r.published(api.EventJobDenial, seen.Denial),
		}
	case driver.Request:
		return []write{func(ctx context.Context, tx *store.Tx) error { return r.Queue.Ask(ctx, tx, r.Job.Claim(), seen) }}
	case driver.Closed:
		return []write{func(ctx context.Context, tx *store.Tx) error { return r.Queue.CloseApproval(ctx, tx, r.Job.Claim()) }}
	case driver.Steered:
		return []write{
			native("agent.steered", map[string]string{"message_id": seen.ID}, nil),
			r.edited(func(job *jobs.Detail) { job.Steered(seen.ID) }),
			r.published(api.EventJobNotice, api.JobNotice{Message: "the agent has been given your message"}),
		}
	case driver.Compaction:
		return []write{native("agent.compaction", seen.Compaction, seen.Payload), r.published(api.EventJobCompaction, seen.Compaction)}
	case driver.Notice:
		return []write{native("agent.notice", nil, api.JobNotice(seen)), r.published(api.EventJobNotice, api.JobNotice{Message: driver.Summary(seen.Message)})}
	case driver.Warning:
		return append(r.observed(driver.Notice(seen)), r.edited(func(job *jobs.Detail) { job.Warn(seen.Message) }))
	case driver.Quota:
		return []write{func(ctx context.Context, tx *store.Tx) error {
			return r.Gates.Observe(ctx, tx, r.Job.Work(), seen.Quota)
		}}
	case driver.WebSocketBlocked:
		r.node.WebSocketsBlocked.Store(true)
	}
	return nil
}

// eventFiles bounds the file targets in a notification. The projection has them all.
const eventFiles = 20

func (r *run) called(seen driver.Call) write {
	report, encodeErr := payloads.Of(seen.Payload)
	return func(ctx context.Context, tx *store.Tx) error {
		if encodeErr != nil {
			return encodeErr
		}
		call, err := toolcalls.Native(ctx, tx, toolcalls.Origin{JobID: r.Job.ID, AttemptID: r.Job.AttemptID}, seen.ToolCall, report)
		if err != nil {
			return err
		}
		if call.Outcome == api.ToolUnknown {
			if err := r.warnOfUnknown(ctx, tx, call); err != nil {
				return err
			}
		}
		call.Files = call.Files[:min(len(call.Files), eventFiles)]
		return r.published(api.EventJobTool, call)(ctx, tx)
	}
}

// audited adds an entry of this attempt's. Its payload may be nil.
func (r *run) audited(entry audit.Entry, payload any) write {
	var encodeErr error
	if payload != nil {
		entry.Payload, encodeErr = payloads.Of(payload)
	}
	entry.JobID, entry.AttemptID = r.Job.ID, r.Job.AttemptID
	return func(ctx context.Context, tx *store.Tx) error {
		if encodeErr != nil {
			return encodeErr
		}
		_, err := audit.Append(ctx, tx, entry)
		return err
	}
}

func (r *run) published(kind api.EventType, data any) write {
	return func(ctx context.Context, tx *store.Tx) error {
		return r.Events.Publish(ctx, tx, events.Event{Type: kind, Subject: r.Job.ID, Audience: r.Job.Audience(), Data: data})
	}
}

func (r *run) edited(edit func(*jobs.Detail)) write {
	return func(ctx context.Context, tx *store.Tx) error {
		_, err := jobs.Update(ctx, tx, r.Job.Claim(), edit)
		return err
	}
}
