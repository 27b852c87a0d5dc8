// Package codexagent leads `codex app-server` through one turn of an agent job.
//
// The prompt is sent only after the account has been checked, and only a person grants
// what Codex asks permission for, unless the profile has bypass.
package codexagent

import (
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// Driver is the [driver.Driver] for Codex.
type Driver struct {
	task  driver.Task
	state state
}

type state struct {
	driver.Turn
	ThreadID string `json:"thread_id,omitempty"`
	// TurnAsked is set once turn/start is sent, and TurnID once it is answered.
	TurnAsked bool   `json:"turn_asked,omitempty"`
	TurnID    string `json:"turn_id,omitempty"`
	// Sampled is set once the model has produced anything in this turn.
	Sampled bool `json:"sampled,omitempty"`
	// Counted is the thread's token total when usage was last added up.
	Counted codexrpc.TokenUsage `json:"counted,omitzero"`
	// Model is the one that answers, and BaseURL the provider's address if that is not the usual.
	Model   string       `json:"model,omitempty"`
	BaseURL string       `json:"base_url,omitempty"`
	Limits  codex.Limits `json:"limits,omitzero"`
	// Metering is set while Codex is being asked for all the limits.
	Metering bool `json:"metering,omitempty"`
	// Exhausted is a usage-limit failure whose reset time is being asked for.
	Exhausted *api.Error `json:"exhausted,omitempty"`
	// Patches summarises the file changes under way, since a request to approve one names only its ID.
	Patches map[string]string `json:"patches,omitempty"`
	// Diffs has those changes whole, if a person may be asked about them.
	Diffs map[string]string `json:"diffs,omitempty"`
	// Awaited is the call that the agent waits for, and Held the messages for after it.
	Awaited string           `json:"awaited,omitempty"`
	Held    []driver.Message `json:"held,omitempty"`
	// Effort is the model's nearest to the task's.
	Effort string `json:"effort,omitempty"`
}

// message is a line in either direction. Each request is open only once, so its method serves as its ID.
type message[Body any] struct {
	ID     any             `json:"id,omitempty"`
	Method string          `json:"method,omitempty"`
	Params Body            `json:"params,omitempty"`
	Result Body            `json:"result,omitempty"`
	Error  *codexrpc.Error `json:"error,omitempty"`
}

type (
	incoming = message[json.RawMessage]
	outgoing = message[any]
)

func request(step *driver.Step, method string, params any) {
	step.Send(outgoing{ID: method, Method: method, Params: params})
}

// New returns a driver that has not yet started.
func New(task driver.Task) *Driver { return &Driver{task: task} }

// State implements [driver.Driver].
func (d *Driver) State() any { return &d.state }

// Outcome implements [driver.Driver].
func (d *Driver) Outcome() driver.Outcome { return d.state.Outcome }

// Stop implements [driver.Driver].
func (d *Driver) Stop(step *driver.Step) {
	d.state.StopAsked = true
	if !d.state.TurnAsked || d.state.Exhausted != nil {
		d.state.Abort()
	}
	d.interruptIfDue(step)
}

// Line implements [driver.Driver].
func (d *Driver) Line(step *driver.Step, line []byte) {
	var in incoming
	switch {
	case !driver.Decode(line, &in):
	case in.Method == "":
		d.answered(step, in)
	case in.ID != nil:
		d.asked(step, in)
	default:
		d.notified(step, in)
	}
	d.interruptIfDue(step)
}

// interruptIfDue leaves running commands alive. They end with the worker.
func (d *Driver) interruptIfDue(step *driver.Step) {
	if d.state.TurnID != "" && d.state.Interrupt() {
		for _, open := range d.state.CloseAll(step) {
			answer(step, open.Key, decisionCancel)
		}
		request(step, codexrpc.MethodTurnInterrupt, codexrpc.TurnParams{ThreadID: d.state.ThreadID, TurnID: d.state.TurnID})
	}
}

func (d *Driver) notified(step *driver.Step, in incoming) {
	var event codexrpc.Event
	driver.Decode(in.Params, &event)
	switch in.Method {
	case codexrpc.MethodItemStarted:
		d.itemStarted(step, event.Item)
	case codexrpc.MethodItemCompleted:
		d.itemCompleted(step, event.Item)
	case methodResolved:
		var resolved struct{ RequestID json.RawMessage }
		driver.Decode(in.Params, &resolved)
		d.state.Close(step, string(resolved.RequestID))
	case methodConfigWarning:
		d.warned(in.Params)
	case methodTyped:
		typed(step, in.Params)
	case codexrpc.MethodTokenUsageUpdated:
		d.count(event.TokenUsage)
	case codexrpc.MethodRateLimitsUpdated:
		if d.metered(step, in.Params); d.state.Limits.Partial && d.state.TurnAsked && !d.state.Outcome.Done {
			d.readLimits(step)
		}
	case codexrpc.MethodError:
		if event.WillRetry && event.Error != nil {
			step.Noticef("Codex is retrying: %s %s", event.Error.Message, event.Error.Details)
			if !d.task.HTTPSOnly && codex.IsSocketTrouble(*event.Error) {
				step.Observe(driver.WebSocketBlocked{})
			}
		}
	case methodServerStatus:
		var server struct{ Name, Status, Error string }
		if driver.Decode(in.Params, &server); server.Status == "failed" {
			d.task.ServerFailed(step, server.Name, server.Error)
		}
	case codexrpc.MethodTurnCompleted:
		if event.ThreadID == d.state.ThreadID {
			d.turnEnded(step, event.Turn)
		}
	}
}

// count adds up model calls. Codex repeats the last count when a call is
// refused, and on a resumed thread that count may be an earlier turn's.
func (d *Driver) count(usage codexrpc.ThreadUsage) {
	inherited := d.task.Session != "" && !d.state.Sampled && d.state.Counted == codexrpc.TokenUsage{}
	if usage.Total != d.state.Counted && !inherited {
		d.state.Outcome.Usage = d.state.Outcome.Usage.Add(codex.Usage(usage.Last))
	}
	d.state.Counted = usage.Total
}

func (d *Driver) metered(step *driver.Step, report json.RawMessage) {
	var result codexrpc.RateLimitsResult
	driver.Decode(report, &result)
	if d.state.Limits.Merge(result) {
		d.state.Metered(step, d.task, d.state.Limits.Quota(d.state.Model))
	}
}

func (d *Driver) readLimits(step *driver.Step) {
	if !d.state.Metering {
		d.state.Metering = true
		request(step, codexrpc.MethodRateLimitsRead, struct{}{})
	}
}

func (d *Driver) turnEnded(step *driver.Step, turn codexrpc.Turn) {
	switch {
	case turn.Status == codexrpc.TurnCompleted:
		d.state.End(nil)
	case turn.Error == nil:
		d.state.Abort()
	default:
		failure := driver.Outage(codex.Failure(*turn.Error, d.state.Limits, d.state.Model), codex.Status(*turn.Error))
		if failure.Code == api.CodeQuotaExceeded && (failure.RetryAt.IsZero() || d.state.Limits.Partial) && !d.state.StopAsked {
			d.state.Exhausted = failure
			d.readLimits(step)
			return
		}
		d.state.End(failure)
	}
}
