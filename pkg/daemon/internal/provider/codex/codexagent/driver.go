// Package codexagent leads `codex app-server` through one turn of an agent job.
//
// The prompt is sent only after the account has been checked, and nothing that
// Codex asks permission for is granted, unless the profile has bypass.
package codexagent

import (
	"encoding/json"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/driver"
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
	Limits  codexrpc.RateLimits `json:"limits,omitzero"`
	// Exhausted is a usage-limit failure whose reset time is being asked for.
	Exhausted *api.Error `json:"exhausted,omitempty"`
	// Patches summarises the file changes under way, since a request to approve one names only its ID.
	Patches map[string]string `json:"patches,omitempty"`
}

// message is a line in either direction. Each request is sent once, so its method serves as its ID.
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
	case methodTyped:
		typed(step, in.Params)
	case codexrpc.MethodTokenUsageUpdated:
		d.count(event.TokenUsage)
	case codexrpc.MethodRateLimitsUpdated:
		d.metered(step, in.Params)
	case codexrpc.MethodError:
		if event.WillRetry && event.Error != nil {
			step.Noticef("Codex is retrying: %s %s", event.Error.Message, event.Error.Details)
		}
	case methodServerStatus:
		var server struct{ Name, Status, Error string }
		if driver.Decode(in.Params, &server); server.Status == "failed" {
			step.Noticef("the MCP server %s did not start: %s", server.Name, server.Error)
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
	if quota := codex.Quota(result.RateLimits); len(quota.Windows) > 0 {
		d.state.Limits = result.RateLimits
		d.state.Metered(step, d.task, quota)
	}
}

func (d *Driver) turnEnded(step *driver.Step, turn codexrpc.Turn) {
	switch {
	case turn.Status == codexrpc.TurnCompleted:
		d.state.End(nil)
	case turn.Error == nil:
		d.state.Abort()
	default:
		failure := d.failure(*turn.Error)
		if failure.Code == api.CodeQuotaExceeded && failure.RetryAt.IsZero() && !d.state.StopAsked {
			d.state.Exhausted = failure
			request(step, codexrpc.MethodRateLimitsRead, struct{}{})
			return
		}
		d.state.End(failure)
	}
}

func (d *Driver) failure(failure codexrpc.TurnError) *api.Error {
	status := failure.Info.HTTPStatus
	switch failure.Info.Kind {
	case "internalServerError", "serverOverloaded":
		status = http.StatusServiceUnavailable
	case "rateLimitExceeded":
		status = http.StatusTooManyRequests
	}
	return driver.Outage(codex.Failure(failure, d.state.Limits), status)
}
