// Package claudeagent leads `claude -p` through one turn of an agent job.
//
// The prompt is sent only after the account has been checked, and only a person grants
// what Claude Code asks permission for.
package claudeagent

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// The control requests. Each is sent once, so its subtype serves as its ID.
const (
	controlInitialize = "initialize"
	controlSetRules   = "apply_flag_settings"
	controlSetServers = "mcp_set_servers"
	controlInterrupt  = "interrupt"
)

// Driver is the [driver.Driver] for Claude Code.
type Driver struct {
	task  driver.Task
	state state
}

type state struct {
	driver.Turn
	// Prompted is set once the prompt is sent, and Saved once it is in the session.
	Prompted bool `json:"prompted,omitempty"`
	Saved    bool `json:"saved,omitempty"`
	// Steerable says that this Claude Code reports when it takes a message.
	Steerable bool `json:"steerable,omitempty"`
	// Answered is set between a result and the start of a message that it came too early for.
	Answered bool `json:"answered,omitempty"`
	// Open holds the calls that await a result, which names only their ID.
	Open map[string]api.ToolCall `json:"open,omitempty"`
	// Settled is the usage of the results so far. Until the next, each model call counts with what its message
	// began by reporting, and LastCalls has the latest message of the agent and of each subagent.
	Settled   *api.Usage        `json:"settled,omitempty"`
	LastCalls map[string]string `json:"last_calls,omitempty"`
	// Trouble is the last line that stood for an API failure. The result does not repeat its class.
	Trouble json.RawMessage `json:"trouble,omitempty"`
}

// line adds what only an agent's output has.
type line struct {
	streamjson.Line
	// Capabilities come with system/init. CommandID and State are a command_lifecycle's.
	Capabilities []string `json:"capabilities"`
	CommandID    string   `json:"command_uuid"`
	State        string   `json:"state"`

	ParentID   string `json:"parent_tool_use_id"`
	ToolUseID  string `json:"tool_use_id"`
	Compaction struct {
		Before int64 `json:"pre_tokens"`
		After  int64 `json:"post_tokens"`
	} `json:"compact_metadata"`
	Attempt int `json:"attempt"`
	// Spent is the turn's usage by model. Unlike Usage it includes subagents.
	Spent map[string]struct {
		Input      int64 `json:"inputTokens"`
		Output     int64 `json:"outputTokens"`
		CacheRead  int64 `json:"cacheReadInputTokens"`
		CacheWrite int64 `json:"cacheCreationInputTokens"`
		Thinking   int64 `json:"thinkingTokens"`
	} `json:"model_usage_since_last_result"`

	raw json.RawMessage
}

// New returns a driver that has not yet started.
func New(task driver.Task) *Driver { return &Driver{task: task} }

// State implements [driver.Driver].
func (d *Driver) State() any { return &d.state }

// Outcome implements [driver.Driver].
func (d *Driver) Outcome() driver.Outcome { return d.state.Outcome }

// Start implements [driver.Driver]. Each answer leads to the next message:
// initialize, any inherited rules that allow, any MCP servers, the prompt.
func (d *Driver) Start(step *driver.Step) { control(step, controlInitialize, d.initializeFields()) }

func control(step *driver.Step, subtype string, fields map[string]any) {
	fields["subtype"] = subtype
	step.Send(streamjson.ControlRequest(subtype, fields))
}

// Stop implements [driver.Driver].
func (d *Driver) Stop(step *driver.Step) {
	d.state.StopAsked = true
	if !d.state.Prompted {
		d.state.Abort()
	}
	d.interruptIfDue(step)
}

// interruptIfDue waits for the prompt to be in the session: until then it is
// only queued, and an interrupt would miss it.
func (d *Driver) interruptIfDue(step *driver.Step) {
	if d.state.Saved && d.state.Interrupt() {
		// The interrupt withdraws the requests, and nothing of their calls has run.
		for _, request := range d.state.CloseAll(step) {
			d.markDenied(request.CallID)
		}
		control(step, controlInterrupt, map[string]any{"cancel_queued": true})
	}
}

// Line implements [driver.Driver].
func (d *Driver) Line(step *driver.Step, data []byte) {
	in := line{raw: data}
	if !driver.Decode(data, &in) {
		return
	}
	switch in.Type {
	case streamjson.TypeControlResponse:
		d.answered(step, in.Response)
	case streamjson.TypeControlRequest:
		d.asked(step, in)
	case "control_cancel_request":
		d.state.Close(step, in.RequestID)
	case "command_lifecycle":
		d.messageMoved(step, in)
	case streamjson.TypeSystem:
		d.system(step, in)
	case streamjson.TypeAssistant, streamjson.TypeUser:
		d.message(step, in)
	case streamjson.TypeRateLimit:
		if in.RateLimit != nil {
			d.state.Metered(step, d.task, claude.Quota(*in.RateLimit))
		}
	case streamjson.TypeResult:
		d.result(in)
	}
	d.interruptIfDue(step)
}

func (d *Driver) answered(step *driver.Step, answer *streamjson.ControlResponse) {
	switch {
	case answer == nil, d.state.Prompted, d.state.Outcome.Done:
	case answer.Error != "":
		d.state.End(api.Errorf(api.CodeWorkerFailed, "Claude Code refused %s: %s", answer.RequestID, answer.Error))
	case answer.RequestID == controlInitialize:
		var initialized streamjson.Initialized
		driver.Decode(answer.Response, &initialized)
		d.initialized(step, initialized.Account)
	case answer.RequestID == controlSetRules:
		d.setServers(step)
	case answer.RequestID == controlSetServers:
		var servers struct{ Errors map[string]string }
		driver.Decode(answer.Response, &servers)
		for _, name := range slices.Sorted(maps.Keys(servers.Errors)) {
			d.task.ServerFailed(step, name, servers.Errors[name])
		}
		d.prompt(step)
	}
}

func (d *Driver) initialized(step *driver.Step, account streamjson.Account) {
	_, err := claude.CheckAccount(account, d.task.AllowAPIBilling, d.task.SignInAdvice)
	switch {
	case err != nil:
		d.state.End(err)
	case len(d.task.Inherited.Allow) > 0:
		control(step, controlSetRules, object{"settings": object{"permissions": d.permissions()}})
	default:
		d.setServers(step)
	}
}

// setServers uses no flag, since a server's secrets would show in the process list.
func (d *Driver) setServers(step *driver.Step) {
	if len(d.task.MCPServers) == 0 {
		d.prompt(step)
		return
	}
	control(step, controlSetServers, object{"servers": d.mcpServers()})
}

func (d *Driver) prompt(step *driver.Step) {
	d.state.Prompted = true
	var content []streamjson.Block
	for _, image := range d.task.Images {
		content = append(content, streamjson.Block{Type: streamjson.BlockImage, Source: streamjson.Base64(image.MediaType, image.Data)})
	}
	step.Send(streamjson.UserMessage(append(content, streamjson.TextBlock(d.task.Prompt))...))
}

func (d *Driver) system(step *driver.Step, in line) {
	switch in.Subtype {
	case "init":
		d.saved(step, in)
	case "permission_denied":
		d.deny(step, in.ToolUseID, in.raw)
	case "compact_boundary":
		step.Observe(driver.Compaction{Compaction: api.Compaction{TokensBefore: in.Compaction.Before, TokensAfter: in.Compaction.After}, Payload: in.raw})
	case "api_retry":
		step.Noticef("Claude Code is retrying: %s (attempt %d)", in.Error, in.Attempt)
	}
}

func (d *Driver) saved(step *driver.Step, in line) {
	if !d.state.Saved && d.state.Prompted {
		d.state.Saved, d.state.Steerable = true, slices.Contains(in.Capabilities, "msg_lifecycle_v1")
		step.Observe(driver.Session{ID: in.SessionID})
	}
}

func (d *Driver) result(in line) {
	if d.state.Outcome.Done {
		return
	}
	whole := cmp.Or(d.state.Settled, &d.state.Outcome.Usage).Add(in.usage())
	if !in.IsError || whole.Total() > d.state.Outcome.Usage.Total() { // a result leaves out a call that was cut off
		d.state.Outcome.Usage = whole
	}
	d.state.Settled, d.state.LastCalls = nil, nil
	switch {
	case !in.IsError && len(d.state.Unread) > 0 && d.state.Interrupted:
		d.state.Abort()
	case !in.IsError:
		d.state.Outcome.Text = cmp.Or(string(in.StructuredOutput), in.Result)
		if d.state.Answered = len(d.state.Unread) > 0; !d.state.Answered {
			d.state.End(nil)
		}
	case strings.HasPrefix(in.TerminalReason, "aborted"):
		d.state.Abort()
	default:
		d.state.End(d.failure(in))
	}
}

// count notes a model call as soon as it shows, so that a turn which is killed has counted. Each block of a message repeats its usage.
func (d *Driver) count(parent string, message streamjson.Message) {
	if message.ID == "" || d.state.LastCalls[parent] == message.ID || d.state.Outcome.Done {
		return
	}
	if d.state.LastCalls == nil {
		d.state.LastCalls, d.state.Settled = map[string]string{}, new(d.state.Outcome.Usage)
	}
	d.state.LastCalls[parent], d.state.Outcome.Usage = message.ID, d.state.Outcome.Usage.Add(claude.Usage(message.Usage))
}

func (d *Driver) failure(result line) *api.Error {
	switch {
	case result.Subtype == "error_max_turns":
		return api.Errorf(api.CodeLimitExceeded,
			"the agent did not finish within %d model calls; resume the job, or raise %s", d.task.MaxTurns, d.task.Key("max_turns"))
	case d.task.Session != "" && strings.Contains(strings.Join(result.Errors, "\n"), "No conversation found"):
		return driver.SessionMissing(d.task)
	}
	var trouble streamjson.Line
	driver.Decode(d.state.Trouble, &trouble)
	return driver.Outage(claude.Failure(result.Line, trouble), result.APIErrorStatus)
}

func (l line) usage() api.Usage {
	if len(l.Spent) == 0 {
		return claude.Usage(l.Usage)
	}
	var total streamjson.Usage
	for _, model := range l.Spent {
		total.InputTokens += model.Input
		total.OutputTokens += model.Output
		total.CacheReadTokens += model.CacheRead
		total.CacheWriteTokens += model.CacheWrite
		total.OutputDetails.ThinkingTokens += model.Thinking
	}
	return claude.Usage(total)
}
