package codexagent

import (
	"cmp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

const (
	methodThreadResume   = "thread/resume"
	methodSteer          = "turn/steer"
	methodResolved       = "serverRequest/resolved"
	methodServerStatus   = "mcpServer/startupStatus/updated"
	methodTyped          = "item/commandExecution/terminalInteraction"
	methodApproveCommand = "item/commandExecution/requestApproval"
	methodApprovePatch   = "item/fileChange/requestApproval"
)

// Start implements [driver.Driver]. Each answer leads to the next request:
// initialize, account, config, models if there is an effort, thread, limits, prompt, turn.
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
	case d.state.Outcome.Done, method == "", method == codexrpc.MethodTurnInterrupt, strings.HasPrefix(method, methodSteer):
	case method == codexrpc.MethodRateLimitsRead:
		d.limitsRead(step, in.Result)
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
		if _, err := codex.CheckAccount(signedIn.Account, d.task.AllowAPIBilling, d.task.SignInAdvice); err != nil {
			d.state.End(err)
			return
		}
		request(step, codexrpc.MethodConfigRead, struct{}{})
	case codexrpc.MethodConfigRead:
		var settings codexrpc.ConfigResult
		driver.Decode(result, &settings)
		if d.state.BaseURL = settings.Config.BaseURL; d.task.Effort != "" {
			request(step, codexrpc.MethodModelList, codexrpc.ModelListParams{IncludeHidden: true})
			return
		}
		d.openThread(step)
	case codexrpc.MethodModelList:
		d.state.Effort = d.nearestEffort(result)
		d.openThread(step)
	case codexrpc.MethodThreadStart, methodThreadResume:
		var opened codexrpc.ThreadResult
		driver.Decode(result, &opened)
		d.state.ThreadID, d.state.Model = opened.Thread.ID, opened.Model
		d.readLimits(step)
	case codexrpc.MethodThreadInjectItems:
		// Only now is the thread on disk.
		step.Observe(driver.Session{ID: d.state.ThreadID})
		d.state.TurnAsked = true
		request(step, codexrpc.MethodTurnStart, codexrpc.TurnStartParams{ThreadID: d.state.ThreadID, Input: []codexrpc.UserInput{}, OutputSchema: d.task.StrictSchema})
	case codexrpc.MethodTurnStart:
		var started codexrpc.TurnResult
		driver.Decode(result, &started)
		d.state.TurnID = started.Turn.ID
	}
}

// nearestEffort leaves the effort as it is for a model that Codex does not know.
func (d *Driver) nearestEffort(result []byte) string {
	var models codexrpc.ModelListResult
	driver.Decode(result, &models)
	var supported []string
	for _, model := range models.Data {
		if model.ID == d.task.Model || d.task.Model == "" && model.IsDefault {
			for _, option := range model.Efforts {
				supported = append(supported, option.Effort)
			}
		}
	}
	return cmp.Or(worker.NearestEffort(d.task.Effort, supported), d.task.Effort)
}

func (d *Driver) openThread(step *driver.Step) {
	if d.task.Session == "" {
		request(step, codexrpc.MethodThreadStart, d.threadParams())
	} else {
		request(step, methodThreadResume, d.threadParams())
	}
}

// limitsRead goes on without the limits if Codex could not give them, as with an API key.
func (d *Driver) limitsRead(step *driver.Step, result []byte) {
	d.state.Metering = false
	switch d.metered(step, result); {
	case d.state.Exhausted != nil:
		d.state.End(d.state.Limits.Explain(d.state.Exhausted, d.state.Model))
	case d.state.TurnAsked, d.state.ThreadID == "":
	case d.state.Overage != nil:
		d.state.End(d.state.Overage)
	default:
		// Text in turn/start would have $name expanded to a skill from the user's home.
		prompt := codexrpc.ResponseItem{Type: codexrpc.ResponseMessage, Role: "user", Content: []codexrpc.Content{{Type: "input_text", Text: &d.task.Prompt}}}
		for _, image := range d.task.Images {
			prompt.Content = append(prompt.Content, codexrpc.Content{Type: "input_image", ImageURL: inference.DataURL(image.MediaType, image.Data)})
		}
		request(step, codexrpc.MethodThreadInjectItems, codexrpc.InjectItemsParams{ThreadID: d.state.ThreadID, Items: []codexrpc.ResponseItem{prompt}})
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
