package toolcalls

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Requested records the functions that an answer asks its caller to run.
// Whether the caller does is unknown until a later request says so.
func Requested(ctx context.Context, tx *store.Tx, origin Origin, calls []inference.Call) error {
	for _, requested := range calls {
		report, err := payloads.Of(requested)
		if err != nil {
			return err
		}
		if _, err := start(ctx, tx, origin.Principal, function(origin, requested.ID, requested.Name, api.ToolUnknown), report); err != nil {
			return err
		}
	}
	return nil
}

// Reported records the function results that are new in a request's history:
// those after its last answer. Each shows in the job that reports it, and
// completes the call in the same principal's job that asked for it.
func Reported(ctx context.Context, tx *store.Tx, origin Origin, history []inference.Message) error {
	first := len(history)
	for first > 0 && history[first-1].Role != inference.RoleAssistant {
		first--
	}
	names := map[string]string{}
	if first > 0 {
		for _, call := range history[first-1].Calls {
			names[call.ID] = call.Name
		}
	}
	for _, message := range history[first:] {
		if message.Role != inference.RoleTool {
			continue
		}
		if err := reported(ctx, tx, origin, names[message.CallID], message); err != nil {
			return err
		}
	}
	return nil
}

func reported(ctx context.Context, tx *store.Tx, origin Origin, name string, message inference.Message) error {
	// The same payload as in the stored history, so it takes no more disk.
	report, err := payloads.Of(message)
	if err != nil {
		return err
	}
	outcome := api.ToolReported
	if message.Failed {
		outcome = api.ToolFailed
	}
	call, err := auditResult(ctx, tx, function(origin, message.CallID, name, outcome), report)
	if err != nil {
		return err
	}
	_, err = closeCall(ctx, tx, origin.Principal, call.ID, func(requested api.ToolCall) api.ToolCall {
		requested.Outcome, requested.ResultSeq, requested.EndedAt = call.Outcome, call.ResultSeq, call.EndedAt
		call.CallSeq, call.StartedAt = requested.CallSeq, requested.StartedAt
		return requested
	})
	if err != nil {
		return err
	}
	return insert(ctx, tx, "", call)
}

func function(origin Origin, id, name string, outcome api.ToolOutcome) api.ToolCall {
	return api.ToolCall{
		ID: id, JobID: origin.JobID, AttemptID: origin.AttemptID,
		Provenance: api.ProvenanceCaller, Kind: api.ToolFunction, Tool: name, Outcome: outcome,
	}
}
