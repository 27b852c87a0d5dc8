package codexagent

import (
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

const (
	methodThreadResume   = "thread/resume"
	methodServerStatus   = "mcpServer/startupStatus/updated"
	methodTyped          = "item/commandExecution/terminalInteraction"
	methodApproveCommand = "item/commandExecution/requestApproval"
	methodApprovePatch   = "item/fileChange/requestApproval"
)

// Start implements [driver.Driver]. Each answer leads to the next request:
// initialize, account, thread, prompt, turn.
func (d *Driver) Start(step *driver.Step) {
	request(step, codexrpc.MethodInitialize, codexrpc.InitializeParams{
		ClientInfo: codexrpc.ClientInfo{Name: api.ServiceName, Version: buildinfo.Version},
		Capabilities: codexrpc.Capabilities{
			ExperimentalAPI: true,
			// Each of these repeats what a completed item says, and would count against the output limit.
			OptOut: []string{
				codexrpc.MethodMessageDelta, codexrpc.MethodSummaryDelta, codexrpc.MethodReasoningDelta,
				"item/commandExecution/outputDelta", "item/fileChange/outputDelta", "item/plan/delta", "turn/diff/updated",
			},
		},
	})
}

func (d *Driver) answered(step *driver.Step, in incoming) {
	method, _ := in.ID.(string)
	switch {
	case d.state.Outcome.Done, method == "", method == codexrpc.MethodTurnInterrupt:
	case method == codexrpc.MethodRateLimitsRead && d.state.Exhausted != nil:
		d.metered(step, in.Result)
		d.state.Exhausted.RetryAt = codex.Quota(d.state.Limits).ResetsAt
		d.state.End(d.state.Exhausted)
	case in.Error != nil:
		d.state.End(d.refused(method, in.Error.Message))
	default:
		d.advance(step, method, in.Result)
	}
}

func (d *Driver) advance(step *driver.Step, answered string, result []byte) {
	switch answered {
	case codexrpc.MethodInitialize:
		step.Send(outgoing{Method: codexrpc.MethodInitialized})
		request(step, codexrpc.MethodAccountRead, struct{}{})
	case codexrpc.MethodAccountRead:
		var signedIn codexrpc.AccountResult
		driver.Decode(result, &signedIn)
		d.openThread(step, signedIn.Account)
	case codexrpc.MethodThreadStart, methodThreadResume:
		var opened codexrpc.ThreadResult
		driver.Decode(result, &opened)
		d.state.ThreadID = opened.Thread.ID
		// Text in turn/start would have $name expanded to a skill from the user's home.
		prompt := codexrpc.ResponseItem{Type: codexrpc.ResponseMessage, Role: "user", Content: []codexrpc.Content{{Type: "input_text", Text: &d.task.Prompt}}}
		request(step, codexrpc.MethodThreadInjectItems, codexrpc.InjectItemsParams{ThreadID: d.state.ThreadID, Items: []codexrpc.ResponseItem{prompt}})
	case codexrpc.MethodThreadInjectItems:
		// Only now is the thread on disk.
		step.Observe(driver.Session{ID: d.state.ThreadID})
		d.state.TurnAsked = true
		request(step, codexrpc.MethodTurnStart, codexrpc.TurnStartParams{ThreadID: d.state.ThreadID, Input: []codexrpc.UserInput{}})
	case codexrpc.MethodTurnStart:
		var started codexrpc.TurnResult
		driver.Decode(result, &started)
		d.state.TurnID = started.Turn.ID
	}
}

func (d *Driver) openThread(step *driver.Step, account *codexrpc.Account) {
	_, err := codex.CheckAccount(account, d.task.AllowAPIBilling)
	switch {
	case err != nil:
		d.state.End(err)
	case d.task.Session == "":
		request(step, codexrpc.MethodThreadStart, d.threadParams())
	default:
		request(step, methodThreadResume, d.threadParams())
	}
}

// refused explains a request that Codex turned down. All its refusals share one code, so only the text tells them apart.
func (d *Driver) refused(method, reason string) *api.Error {
	switch {
	case method == methodThreadResume && (strings.Contains(reason, "no rollout found") || strings.Contains(reason, "invalid session id")):
		return driver.SessionMissing(d.task)
	case method == codexrpc.MethodAccountRead:
		return codex.AccountUnchecked(reason)
	default:
		return api.Errorf(api.CodeWorkerFailed, "Codex refused %s: %s", method, reason)
	}
}
