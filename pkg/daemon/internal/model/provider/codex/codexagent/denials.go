package codexagent

import (
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// codeMethodNotFound is JSON-RPC's refusal of a request that the receiver does not serve.
const codeMethodNotFound = -32601

func (d *Driver) refuse(step *driver.Step, in incoming) {
	var asked struct {
		command
		ItemID string `json:"itemId"`
		Reason string `json:"reason"`
	}
	driver.Decode(in.Params, &asked)
	reply := outgoing{ID: in.ID, Result: map[string]string{"decision": decisionDecline}}
	var denial api.Denial
	switch in.Method {
	case methodApproveCommand:
		denial = api.Denial{Tool: itemCommand, Action: asked.summary(), AllowWith: d.commandKeys(asked.Reason)}
	case methodApprovePatch:
		denial = api.Denial{Tool: itemFileChange, Action: d.state.Patches[asked.ItemID], AllowWith: d.writeKey()}
	default:
		reply = outgoing{ID: in.ID, Error: &codexrpc.Error{Code: codeMethodNotFound, Message: "the job is unattended, so nobody can answer"}}
		denial = api.Denial{Tool: in.Method, Action: driver.Summary(asked.Reason), AllowWith: d.task.Key("bypass")}
	}
	step.Send(reply)
	step.Observe(driver.Denial{Denial: denial, CallID: asked.ItemID, Payload: in.Params})
}

// commandKeys names what would let a command run. Codex does not say which wall
// of the sandbox it hit, and gives no reason when one of its own rules forbids it.
func (d *Driver) commandKeys(reason string) string {
	switch {
	case reason == "":
		return d.task.Key("bypass")
	case d.task.Inherited.RuleFiles && strings.Contains(reason, "requires approval"):
		return d.task.LiftInherited()
	case d.task.Network || d.sandbox() == sandboxReadOnly:
		return d.writeKey()
	default:
		return d.writeKey() + " or " + d.task.Key("network")
	}
}

func (d *Driver) writeKey() string {
	if d.sandbox() == sandboxReadOnly {
		return d.task.Key("sandbox")
	}
	return d.task.Key("writable")
}

// blameSandbox records a denial for a command that hit the sandbox only after
// running for a while. Codex reports that as a plain failure, so the system's
// error messages in the output are all there is to go by.
func (d *Driver) blameSandbox(step *driver.Step, call api.ToolCall, output string) {
	output = strings.ToLower(output)
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) })
	}
	denial := api.Denial{Tool: itemCommand, Action: call.Summary}
	switch {
	case d.sandbox() == sandboxOff:
		return
	case mentions("read-only file system"):
		denial.AllowWith = d.writeKey()
	case !d.task.Network && mentions("operation not permitted", "could not resolve host", "failure in name resolution", "eai_again"):
		denial.AllowWith = d.task.Key("network")
	default:
		return
	}
	step.Observe(driver.Denial{Denial: denial, CallID: call.ID})
}
