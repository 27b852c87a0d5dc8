package claudeagent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// permissionRequest is the control request can_use_tool.
type permissionRequest struct {
	Subtype string          `json:"subtype"`
	Tool    string          `json:"tool_name"`
	CallID  string          `json:"tool_use_id"`
	Input   json.RawMessage `json:"input"`
	Reason  string          `json:"decision_reason"`
}

// asked answers a control request, or leaves it open for a person.
func (d *Driver) asked(step *driver.Step, in line) {
	var asked struct{ Request permissionRequest }
	switch driver.Decode(in.raw, &asked); {
	case !d.task.Asks || asked.Request.Subtype != "can_use_tool":
		respond(step, streamjson.ControlResponse{Subtype: "error", RequestID: in.RequestID, Error: "the job is unattended, so nobody can answer"})
	case d.state.Interrupted: // which withdraws it
		d.markDenied(asked.Request.CallID)
	default:
		d.state.Ask(step, asked.Request.describe(in.RequestID))
	}
}

func respond(step *driver.Step, response streamjson.ControlResponse) {
	step.Send(streamjson.Control{Type: streamjson.TypeControlResponse, Response: &response})
}

// describe gives a command as it will run, and any other call as all of its input.
func (p permissionRequest) describe(key string) driver.Request {
	var input struct {
		Command, Description string
		Unconfined           bool   `json:"dangerouslyDisableSandbox"`
		File                 string `json:"file_path"`
		Notebook             string `json:"notebook_path"`
	}
	driver.Decode(p.Input, &input)
	var indented bytes.Buffer
	_ = json.Indent(&indented, p.Input, "", "  ") // it has been decoded once
	request := driver.Request{Key: key, CallID: p.CallID, Tool: p.Tool, Detail: indented.String(), Reason: p.Reason, Scope: p.Tool + " " + string(p.Input)}
	switch kind := kindOf(p.Tool); {
	case kind == api.ToolCommand && input.Unconfined:
		request.Detail, request.Scope, request.Reason = input.Command, "unconfined "+input.Command, "to run outside the sandbox"
	case kind == api.ToolCommand:
		request.Detail, request.Scope, request.Reason = input.Command, "command "+input.Command, cmp.Or(p.Reason, input.Description)
	case kind == api.ToolEdit:
		request.Scope = "edit " + cmp.Or(input.File, input.Notebook)
	}
	return request
}

// Decide implements [driver.Driver]. It sends none of the rules that Claude Code suggests, which
// would allow more than was shown, and be written into the workspace.
func (d *Driver) Decide(step *driver.Step, key string, decision driver.Decision) {
	request, open := d.state.Close(step, key)
	if !open {
		return
	}
	answer := object{"behavior": "allow"}
	if !decision.Allow {
		answer = object{"behavior": "deny", "message": decision.Refusal()}
		d.deny(step, request.CallID, nil)
	}
	encoded, _ := json.Marshal(answer) // it holds only strings
	respond(step, streamjson.ControlResponse{Subtype: "success", RequestID: key, Response: encoded})
}

// hasCommandRule reports whether the profile or an inherited rule lets any command run without asking.
func (d *Driver) hasCommandRule() bool {
	return slices.ContainsFunc(slices.Concat(d.task.Tools, d.task.Inherited.Allow), func(rule string) bool { return rule == "Bash" || strings.HasPrefix(rule, "Bash(") })
}

// asksForEveryCommand reports whether Bash is offered only so that the agent can ask for it.
func (d *Driver) asksForEveryCommand() bool {
	return d.task.Asks && d.task.Sandbox == "" && !d.hasCommandRule()
}
