package codexagent

import (
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// The answers to a request for approval. Cancel is a denial that also ends the turn.
const (
	decisionAccept  = "accept"
	decisionDecline = "decline"
	decisionCancel  = "cancel"
)

// asked answers a request from Codex, which would otherwise wait for good, or leaves it open for a person.
func (d *Driver) asked(step *driver.Step, in incoming) {
	key, _ := json.Marshal(in.ID) // it was read from JSON
	switch isApproval := in.Method == methodApproveCommand || in.Method == methodApprovePatch; {
	case isApproval && d.task.Bypass:
		answer(step, string(key), decisionAccept)
	case isApproval && d.task.Asks && !d.state.Interrupted:
		d.state.Ask(step, d.describe(string(key), in))
	default:
		d.refuse(step, in)
	}
}

func answer(step *driver.Step, key, decision string) {
	step.Send(outgoing{ID: json.RawMessage(key), Result: map[string]string{"decision": decision}})
}

func (d *Driver) describe(key string, in incoming) driver.Request {
	var asked struct {
		ItemID, Reason, Command, Cwd string
		// Rights and Network are what a command asks for, if that is not to leave the sandbox.
		Rights  any `json:"additionalPermissions"`
		Network any `json:"networkApprovalContext"`
	}
	driver.Decode(in.Params, &asked)
	request := driver.Request{Key: key, CallID: asked.ItemID, Reason: asked.Reason}
	if in.Method == methodApprovePatch {
		request.Tool, request.Detail, request.Scope = itemFileChange, d.state.Diffs[asked.ItemID], "edit "+d.state.Patches[asked.ItemID]
		// A summary that has been cut could stand for other files too.
		if driver.IsCut(d.state.Patches[asked.ItemID]) {
			request.Scope = "edit " + request.Detail
		}
		return request
	}
	request.Tool, request.Detail = itemCommand, asked.Command
	if asked.Cwd != "" && asked.Cwd != d.task.Dir {
		request.Detail += "\n(in " + asked.Cwd + ")"
	}
	for _, wanted := range []any{asked.Rights, asked.Network} {
		if text, _ := json.Marshal(wanted); wanted != nil {
			request.Detail += "\n(with " + string(text) + ")"
		}
	}
	request.Scope = "command " + request.Detail
	return request
}

// Decide implements [driver.Driver]. A denial has no place for a reason, so that steers the turn.
func (d *Driver) Decide(step *driver.Step, key string, decision driver.Decision) {
	request, open := d.state.Close(step, key)
	switch {
	case !open:
	case decision.Allow:
		answer(step, key, decisionAccept)
	default:
		if decision.Reason != "" {
			d.steer(step, driver.Message{ID: "denial-" + key, Text: decision.Refusal()})
		}
		answer(step, key, decisionDecline)
		denial := api.Denial{Tool: request.Tool, Action: driver.Summary(request.Detail), AllowWith: d.commandKeys(request.Reason)}
		if request.Tool == itemFileChange {
			denial.Action, denial.AllowWith = d.state.Patches[request.CallID], d.writeKey()
		}
		step.Observe(driver.Denial{Denial: denial, CallID: request.CallID})
	}
}
