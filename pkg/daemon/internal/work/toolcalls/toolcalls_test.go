package toolcalls_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
)

// want compares a job's calls, read one to a page, as "ID provenance outcome call-entry result-entry".
func want(t *testing.T, db *store.Store, jobID, liveAttempt string, lines ...string) {
	t.Helper()
	got := storetest.Get(t, db, func(ctx context.Context, tx *store.Tx) (got []string, err error) {
		for after := int64(0); ; {
			var calls []api.ToolCall
			calls, after, err = toolcalls.List(ctx, tx, jobID, liveAttempt, after, 1)
			for _, call := range calls {
				got = append(got, fmt.Sprint(call.ID, " ", call.Provenance, " ", call.Outcome, " ", call.CallSeq, call.ResultSeq))
			}
			if after == 0 {
				return got, err
			}
		}
	})
	if !slices.Equal(got, lines) {
		t.Errorf("the calls of %s are %q, want %q", jobID, got, lines)
	}
}

func TestMissingResultStaysUnknown(t *testing.T) {
	db := storetest.Open(t)
	report := func(attempt, id string, outcome api.ToolOutcome) {
		storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
			_, err := toolcalls.Native(ctx, tx, toolcalls.Origin{JobID: "job", AttemptID: attempt}, api.ToolCall{ID: id, Outcome: outcome}, payloads.Payload{})
			return err
		})
	}
	report("first", "a", api.ToolRunning)
	report("first", "a", api.ToolFailed)
	report("first", "b", api.ToolRunning)
	want(t, db, "job", "first", "a native failed 1 2", "b native running 3 0")

	report("second", "b", api.ToolSucceeded)
	want(t, db, "job", "second", "a native failed 1 2", "b native unknown 3 0", "b native succeeded 0 4")
}

func TestOnlyItsOwnCallerReportsOnAFunction(t *testing.T) {
	db := storetest.Open(t)
	calls := []inference.Call{{ID: "a", Name: "add"}, {ID: "b", Name: "sub"}}
	history := []inference.Message{
		{Role: inference.RoleAssistant, Calls: []inference.Call{{ID: "old"}}},
		{Role: inference.RoleTool, CallID: "old"},
		{Role: inference.RoleAssistant, Calls: calls},
		{Role: inference.RoleTool, CallID: "a"},
		inference.TextMessage(inference.RoleUser, "go on"),
	}
	report := func(job, principal string) {
		storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
			return toolcalls.Reported(ctx, tx, toolcalls.Origin{JobID: job, Principal: principal}, history)
		})
	}
	storetest.Write(t, db, func(ctx context.Context, tx *store.Tx) error {
		return toolcalls.Requested(ctx, tx, toolcalls.Origin{JobID: "asks", Principal: "app"}, calls)
	})
	report("other", "stranger")
	want(t, db, "asks", "", "a caller unknown 1 0", "b caller unknown 2 0")

	report("answers", "app")
	want(t, db, "asks", "", "a caller reported 1 4", "b caller unknown 2 0")
	want(t, db, "answers", "", "a caller reported 1 4")
}
