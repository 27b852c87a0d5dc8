package driver

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Turn is the part of a driver's state that is the same for every CLI: how the
// turn stands, and why it may have to end early.
type Turn struct {
	Outcome Outcome `json:"outcome"`
	// StopAsked is set once the turn is to end for a reason outside the CLI.
	StopAsked bool `json:"stop_asked,omitempty"`
	// Interrupted is set once the CLI has been told so.
	Interrupted bool `json:"interrupted,omitempty"`
	// Overage is the refusal that is due while paid usage runs without the profile's consent.
	Overage *api.Error `json:"overage,omitempty"`
	// UsingTools is set while the agent's latest act is a tool call, after which it will call the model again.
	UsingTools bool `json:"using_tools,omitempty"`
	// Requests wait for a person, oldest first.
	Requests []Request `json:"requests,omitempty"`
	// Passed holds the ID of each [Message] that has been sent, and Unread of those that the CLI has yet to take.
	Passed []string `json:"passed,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

// Said records a message of the agent's.
func (t *Turn) Said(step *Step, text string) {
	if text == "" {
		return
	}
	step.Observe(Text{Text: text})
	t.UsingTools = false
	if !t.Outcome.Done {
		t.Outcome.Text = text
	}
}

// Metered records a report of the provider's usage.
func (t *Turn) Metered(step *Step, task Task, quota inference.Quota) {
	step.Observe(Quota{quota})
	t.Overage = nil
	if quota.Overage && !task.AllowOverage {
		t.Overage = quota.Refusal(task.Profile)
	}
}

// Interrupt reports whether the CLI is now to be interrupted, which is true at
// most once. Overage spares a turn whose answer may already be paid for.
func (t *Turn) Interrupt() bool {
	due := t.StopAsked || t.Overage != nil && t.UsingTools
	if !due || t.Interrupted || t.Outcome.Done {
		return false
	}
	t.Interrupted = true
	return true
}

// End settles the turn, as a success if err is nil. Only the first ending counts.
func (t *Turn) End(err error) {
	if t.Outcome.Done {
		return
	}
	t.Outcome.Done = true
	if err != nil {
		t.Outcome.Error = api.AsError(err)
	}
}

// Abort settles a turn that ended before the agent had finished.
func (t *Turn) Abort() {
	switch {
	case t.Outcome.Done:
	case t.StopAsked:
		t.Outcome.Stopped = true
		t.End(nil)
	case t.Overage != nil:
		t.End(t.Overage)
	default:
		t.End(api.Errorf(api.CodeWorkerFailed, "the CLI broke off the turn unasked; resume the job to go on"))
	}
}

// Outage recasts a failure as unreachable if it or its HTTP status shows that the
// provider is down or overloaded. The CLI has already retried, and the next job
// would fare no better, so the queue should wait rather than fail.
func Outage(failure *api.Error, status int) *api.Error {
	down := failure.Code == api.CodeProviderFailed && status >= http.StatusInternalServerError
	if !down && failure.Code != api.CodeProviderRateLimited && failure.Code != api.CodeProviderOverloaded {
		return failure
	}
	return api.Errorf(api.CodeProviderUnreachable, "%s", failure.Message)
}

// SessionMissing is the failure of a task whose session the CLI no longer has.
func SessionMissing(task Task) *api.Error {
	return api.Errorf(api.CodeSessionMissing,
		"the CLI no longer has the session %s; retry the job to start a new one in the same workspace", task.Session)
}
