package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Driver is the [driver.Driver] for an agent that speaks the protocol.
type Driver struct {
	task    driver.Task
	dialect Dialect
	state   state
}

type state struct {
	driver.Turn
	Session string `json:"session,omitempty"`
	// Options are the settings that are still to be made before the prompt.
	Options []option `json:"options,omitempty"`
	// Prompted is set once the prompt is sent, and Saved once it is known to be in the session.
	Prompted bool `json:"prompted,omitempty"`
	Saved    bool `json:"saved,omitempty"`
	// Saying is the message that is arriving. Acted is set by the turn's first words or call, and Called by its first call.
	Saying []byte `json:"saying,omitempty"`
	Acted  bool   `json:"acted,omitempty"`
	Called bool   `json:"called,omitempty"`
	// Open holds the calls that await a result.
	Open map[string]*call `json:"open,omitempty"`
	// Breach is why the turn is being ended against the agent's will.
	Breach *api.Error `json:"breach,omitempty"`
}

// message is one of JSON-RPC. Each of the driver's requests is sent once at a time, so its method serves as its ID.
type message struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  json.RawMessage   `json:"params,omitempty"`
	Result  json.RawMessage   `json:"result,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // it holds only plain values, and what was JSON
	return data
}

func request(step *driver.Step, method string, params any) {
	step.Send(message{Version: "2.0", ID: encode(method), Method: method, Params: encode(params)})
}

// New returns a driver that has not yet started.
func New(task driver.Task, dialect Dialect) *Driver { return &Driver{task: task, dialect: dialect} }

// State implements [driver.Driver].
func (d *Driver) State() any { return &d.state }

// Outcome implements [driver.Driver].
func (d *Driver) Outcome() driver.Outcome { return d.state.Outcome }

// Command implements [driver.Driver].
func (d *Driver) Command() (args, env []string) { return d.dialect.Command(d.task) }

// Enclosure implements [driver.Enclosed].
func (d *Driver) Enclosure() nodeproto.Enclosure {
	if d.dialect.Enclosure == nil {
		return nodeproto.Enclosure{}
	}
	return d.dialect.Enclosure(d.task)
}

// OwesOutput implements [driver.Taciturn].
func (d *Driver) OwesOutput() bool {
	for _, open := range d.state.Open {
		if open.Kind == sdk.ToolKindExecute {
			return false
		}
	}
	return len(d.state.Requests) == 0 && !d.state.Outcome.Done
}

// Steer implements [driver.Driver]. A second prompt would cancel the first, so the message waits for the next turn.
func (*Driver) Steer(*driver.Step, driver.Message) {}

// Stop implements [driver.Driver].
func (d *Driver) Stop(step *driver.Step) {
	if d.state.StopAsked = true; !d.state.Prompted {
		d.state.Abort()
	}
	if d.state.Interrupt() {
		step.Send(message{Version: "2.0", Method: sdk.AgentMethodSessionCancel, Params: encode(sdk.CancelNotification{SessionId: sdk.SessionId(d.state.Session)})})
		for _, request := range d.state.CloseAll(step) {
			d.withdraw(step, request)
		}
	}
}

// Line implements [driver.Driver].
func (d *Driver) Line(step *driver.Step, data []byte) {
	var in message
	switch {
	case !driver.Decode(data, &in):
		if prompt := d.dialect.LoginPrompt; prompt != "" && !d.state.Prompted && bytes.Contains(data, []byte(prompt)) {
			d.state.End(d.signedOut())
		}
	case in.Method == sdk.ClientMethodSessionUpdate:
		d.updated(step, in.Params)
	case in.Method == sdk.ClientMethodSessionRequestPermission && in.ID != nil:
		d.asked(step, in)
	case in.Method != "" && in.ID != nil:
		step.Send(message{Version: "2.0", ID: in.ID, Error: &sdk.RequestError{Code: methodNotFound, Message: "Method not found"}})
	case in.Method == "" && !d.state.Outcome.Done:
		var method string
		if driver.Decode(in.ID, &method); d.state.Prompted && method == sdk.AgentMethodSessionPrompt {
			d.ended(step, in)
		} else if !d.state.Prompted {
			d.answered(step, method, in)
		}
	}
}

func (d *Driver) updated(step *driver.Step, params json.RawMessage) {
	var in struct {
		Session string          `json:"sessionId"`
		Update  json.RawMessage `json:"update"`
	}
	// Before the prompt, a loaded session plays its history again.
	if driver.Decode(params, &in); !d.state.Prompted || in.Session != d.state.Session {
		return
	}
	var update struct {
		Kind    string                      `json:"sessionUpdate"`
		Content struct{ Text string }       `json:"content"`
		Used    int64                       `json:"used"`
		Meta    struct{ Retry, Reset bool } `json:"_meta"`
	}
	switch driver.Decode(in.Update, &update); update.Kind {
	case "agent_message_chunk":
		if update.Meta.Reset { // the model's answer broke off, and begins again
			d.state.Saying = nil
		}
		d.state.Saying = append(d.state.Saying, update.Content.Text...)
	case "agent_thought_chunk":
		if update.Meta.Retry || strings.HasPrefix(update.Content.Text, "[Retry ") {
			step.Noticef("%s is retrying: %s", d.task.Provider.Title(), driver.Summary(update.Content.Text))
		}
	case "tool_call", "tool_call_update":
		d.saved(step)
		d.moved(step, d.merge(step, in.Update))
	case "usage_update":
		if d.saved(step); d.dialect.UsageByCall && !d.state.Outcome.Done { // only the result says how much of it was output
			d.state.Outcome.Usage.InputTokens += update.Used
		}
	}
}

// saved waits for a whole model call, since an agent may be unable to load a session that has had none.
func (d *Driver) saved(step *driver.Step) {
	if !d.state.Saved {
		d.state.Saved = true
		step.Observe(driver.Session{ID: d.state.Session})
	}
}

// finishSaying ends a message, as only a call or the turn's end does.
func (d *Driver) finishSaying(step *driver.Step) {
	if text := string(d.state.Saying); strings.TrimSpace(text) != "" {
		d.state.Said(step, text)
		d.state.Acted = true
	}
	d.state.Saying = nil
}

// ended takes the answer to the prompt.
func (d *Driver) ended(step *driver.Step, in message) {
	var result sdk.PromptResponse
	driver.Decode(in.Result, &result)
	if in.Error == nil && !d.state.Interrupted {
		d.saved(step)
	}
	d.finishSaying(step)
	d.state.CloseAll(step)
	d.count(result.Usage)
	switch title := d.task.Provider.Title(); {
	case d.state.Breach != nil:
		d.state.End(d.state.Breach)
	case d.state.Interrupted, result.StopReason == sdk.StopReasonCancelled: // a canceled wait may be called the turn's end
		d.state.Abort()
	case in.Error != nil:
		d.fail(*in.Error)
	case result.StopReason == sdk.StopReasonRefusal:
		d.state.End(api.Errorf(api.CodeProviderRefused, "the model refused to go on"))
	case result.StopReason != sdk.StopReasonEndTurn:
		d.state.End(api.Errorf(api.CodeLimitExceeded, "%s stopped before it had finished, for the reason %.40q; resume the job to go on", title, result.StopReason))
	case !d.state.Acted:
		d.state.End(api.Errorf(api.CodeProviderRefused, "%s ended the turn with no answer and no action, as it does when its service blocks a prompt", title))
	default:
		d.state.End(nil)
	}
}

func (d *Driver) count(reported *sdk.Usage) {
	if reported == nil {
		d.state.Outcome.Usage.Partial = true
		return
	}
	value := func(count *int64) int64 { return *cmp.Or(count, new(int64)) }
	usage := api.Usage{
		InputTokens: reported.InputTokens, CachedInputTokens: value(reported.CachedReadTokens), CacheWriteTokens: value(reported.CachedWriteTokens),
		OutputTokens: reported.OutputTokens + value(reported.ThoughtTokens), ReasoningTokens: value(reported.ThoughtTokens),
		// Each call is followed by another model call, and only the last of those may have been counted.
		Partial: d.state.Called && !d.task.Provider.Can(api.CanReportUsage),
	}
	// The total shows whether the input includes the cache.
	if cache := usage.CachedInputTokens + usage.CacheWriteTokens; reported.TotalTokens >= reported.InputTokens+reported.OutputTokens+cache {
		usage.InputTokens += cache
	}
	d.state.Outcome.Usage = usage
}
