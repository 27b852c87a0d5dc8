package acp

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// asked answers a request for permission by the job's rules, or leaves it open for a person.
func (d *Driver) asked(step *driver.Step, in message) {
	var params struct {
		Call    json.RawMessage        `json:"toolCall"`
		Options []sdk.PermissionOption `json:"options"`
	}
	driver.Decode(in.Params, &params)
	var about report
	driver.Decode(params.Call, &about)
	// An agent may first ask about a folder that a command names. That is a question about the command.
	c := d.state.Open[about.ID]
	if c == nil || c.Kind != sdk.ToolKindExecute || about.Kind != sdk.ToolKindOther {
		c = d.merge(step, params.Call)
	}
	c.begin(step)

	// Only the options for one call are ever chosen: the others would be saved, or cover more than was shown.
	answers := replies{ID: in.ID}
	for _, option := range params.Options {
		switch option.Kind {
		case sdk.PermissionOptionKindAllowOnce:
			answers.Allow = option.OptionId
		case sdk.PermissionOptionKindRejectOnce:
			answers.Reject = option.OptionId
		default:
		}
	}
	request := driver.Request{Key: string(encode(answers)), CallID: c.ID, Tool: c.name(), Detail: c.detail()}
	request.Scope = c.name() + " " + request.Detail
	if c.kind() == api.ToolEdit {
		request.Scope = "edit " + c.action()
	}
	switch key := d.lacks(c); {
	case d.state.Interrupted || d.state.Outcome.Done:
		d.withdraw(step, request)
	case key == "", c.Allowed == request.Scope:
		d.reply(step, request, true)
	case d.task.Asks && key == "tools": // nobody's word can lift the confinement
		d.state.Ask(step, request)
	default:
		d.reply(step, request, false)
	}
}

// detail is all that is known of what a call would do.
func (c *call) detail() string {
	if c.Kind == sdk.ToolKindExecute {
		return c.action()
	}
	return strings.TrimSpace(c.action() + "\n" + cmp.Or(c.output(), string(c.RawInput)))
}

// replies are the ways to answer one request. They are its key, and so last as long as it does.
type replies struct {
	ID     json.RawMessage        `json:"id"`
	Allow  sdk.PermissionOptionId `json:"allow,omitempty"`
	Reject sdk.PermissionOptionId `json:"reject,omitempty"`
}

// lacks returns the key of the profile that would have to change for a call to be allowed, or nothing.
func (d *Driver) lacks(c *call) string {
	isOutside := func(file string) bool {
		if !filepath.IsAbs(file) {
			file = filepath.Join(d.task.Dir, file)
		}
		return !slices.ContainsFunc(append([]string{d.task.Dir}, d.task.Writable...), func(dir string) bool {
			return paths.Within(filepath.Clean(dir), filepath.Clean(file))
		})
	}
	needs := config.ToolOther
	switch kind := c.kind(); {
	case d.task.Bypass, kind == api.ToolMCP:
		return ""
	case slices.ContainsFunc(c.files(), isOutside):
		return "writable"
	case kind == api.ToolRead, c.Kind == sdk.ToolKindThink:
		return ""
	case kind == api.ToolEdit:
		needs = config.ToolEdit
	case c.Kind == sdk.ToolKindExecute, c.Kind == sdk.ToolKindFetch:
		needs = string(c.Kind)
	}
	if slices.Contains(d.task.Tools, needs) {
		return ""
	}
	return "tools"
}

// Decide implements [driver.Driver]. The protocol has no place for a denial's reason.
func (d *Driver) Decide(step *driver.Step, key string, decision driver.Decision) {
	request, open := d.state.Close(step, key)
	if !open {
		return
	}
	if d.reply(step, request, decision.Allow); !decision.Allow && decision.Reason != "" {
		step.Warnf("%s cannot be told the reason for a denial; send it as a message", d.task.Provider.Title())
	}
}

func (d *Driver) reply(step *driver.Step, request driver.Request, allow bool) {
	var answers replies
	driver.Decode([]byte(request.Key), &answers)
	c := cmp.Or(d.state.Open[request.CallID], new(call))
	if allow && answers.Allow != "" {
		c.Allowed = request.Scope
		answer(step, answers.ID, answers.Allow)
		return
	}
	c.Denied = true
	answer(step, answers.ID, answers.Reject)
	denial := api.Denial{Tool: c.name(), Action: driver.Summary(c.action()), AllowWith: d.task.Key(cmp.Or(d.lacks(c), "tools"))}
	step.Observe(driver.Denial{Denial: denial, CallID: c.ID, Payload: encode(c)})
}

// withdraw answers a request of a turn that is ending.
func (d *Driver) withdraw(step *driver.Step, request driver.Request) {
	var answers replies
	driver.Decode([]byte(request.Key), &answers)
	answer(step, answers.ID, "")
	if c := d.state.Open[request.CallID]; c != nil {
		c.Denied = true
	}
}

// answer cancels the request if there is no option to choose.
func answer(step *driver.Step, id json.RawMessage, option sdk.PermissionOptionId) {
	outcome := map[string]any{"outcome": "selected", "optionId": option}
	if option == "" {
		outcome = map[string]any{"outcome": "cancelled"}
	}
	step.Send(message{Version: "2.0", ID: id, Result: encode(map[string]any{"outcome": outcome})})
}

// checkWasAllowed ends the turn of an agent that has run a command, or changed a file, without the leave that it needed.
func (d *Driver) checkWasAllowed(step *driver.Step, c *call) {
	acts := c.kind() == api.ToolCommand || c.kind() == api.ToolEdit
	if !acts || c.Status != sdk.ToolCallStatusCompleted || c.Allowed != "" && !c.Denied || d.state.Interrupted || d.lacks(c) != "tools" {
		return
	}
	d.state.Breach = api.Errorf(api.CodeForbidden, "%s used a tool of the kind %q without asking, which %s does not allow; set the agent to ask, or allow it there",
		d.task.Provider.Title(), c.Kind, d.task.Key("tools"))
	d.Stop(step)
}
