// Package claudeagent leads `claude -p` through one turn of an agent job.
//
// The prompt is sent only after the account has been checked, and nothing that
// Claude Code would ask permission for is ever granted.
package claudeagent

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/driver"
)

// The control requests. Each is sent once, so its subtype serves as its ID.
const (
	controlInitialize = "initialize"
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
	// Open holds the calls that await a result, which names only their ID.
	Open map[string]api.ToolCall `json:"open,omitempty"`
	// Trouble is the last line that stood for an API failure. The result does not repeat its class.
	Trouble json.RawMessage `json:"trouble,omitempty"`
}

// line adds what only an agent's output has.
type line struct {
	streamjson.Line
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
// initialize, the MCP servers if there are any, the prompt.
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
		control(step, controlInterrupt, map[string]any{})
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
		refusal := streamjson.ControlResponse{Subtype: "error", RequestID: in.RequestID, Error: "the job is unattended, so nobody can answer"}
		step.Send(streamjson.Control{Type: streamjson.TypeControlResponse, Response: &refusal})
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
	case answer.RequestID == controlSetServers:
		var servers struct{ Errors map[string]string }
		driver.Decode(answer.Response, &servers)
		for _, name := range slices.Sorted(maps.Keys(servers.Errors)) {
			step.Noticef("the MCP server %s did not start: %s", name, servers.Errors[name])
		}
		d.prompt(step)
	}
}

func (d *Driver) initialized(step *driver.Step, account streamjson.Account) {
	_, err := claude.CheckAccount(account, d.task.AllowAPIBilling)
	switch {
	case err != nil:
		d.state.End(err)
	case len(d.task.MCPServers) > 0:
		// Not a flag, since a server's secrets would show in the process list.
		control(step, controlSetServers, map[string]any{"servers": d.mcpServers()})
	default:
		d.prompt(step)
	}
}

func (d *Driver) prompt(step *driver.Step) {
	d.state.Prompted = true
	step.Send(streamjson.UserMessage(streamjson.TextBlock(d.task.Prompt)))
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
		d.state.Saved = true
		step.Observe(driver.Session{ID: in.SessionID})
	}
}

func (d *Driver) result(in line) {
	if d.state.Outcome.Done {
		return
	}
	d.state.Outcome.Usage = in.usage()
	switch {
	case !in.IsError:
		d.state.Outcome.Text = in.Result
		d.state.End(nil)
	case strings.HasPrefix(in.TerminalReason, "aborted"):
		d.state.Abort()
	default:
		d.state.End(d.failure(in))
	}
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
