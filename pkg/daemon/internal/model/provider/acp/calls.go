package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// report is all that the agent has said of a call. Each update replaces the fields that it has.
type report struct {
	ID        string             `json:"toolCallId"`
	Title     string             `json:"title,omitempty"`
	Kind      sdk.ToolKind       `json:"kind,omitempty"`
	Status    sdk.ToolCallStatus `json:"status,omitempty"`
	Content   json.RawMessage    `json:"content,omitempty"`
	Locations json.RawMessage    `json:"locations,omitempty"`
	RawInput  json.RawMessage    `json:"rawInput,omitempty"`
	RawOutput json.RawMessage    `json:"rawOutput,omitempty"`
}

// call is one that awaits its result.
type call struct {
	report
	// Tool is the name of an MCP tool, in the form that every provider's has.
	Tool string `json:"tool,omitempty"`
	// Begun is set once its start has been observed. Allowed is the scope of what it was let do, if it asked.
	Begun   bool   `json:"begun,omitempty"`
	Allowed string `json:"allowed,omitempty"`
	Denied  bool   `json:"denied,omitempty"`
}

// piece is one of a report's content: a change to a file, or else text.
type piece struct {
	Type, Path, OldText, NewText string
	Content                      struct{ Text string }
}

func (r report) pieces() (pieces []piece) {
	driver.Decode(r.Content, &pieces)
	return pieces
}

// files returns those that the call names.
func (r report) files() (files []string) {
	var located []piece
	driver.Decode(r.Locations, &located)
	for _, p := range append(located, r.pieces()...) {
		if p.Path != "" && !slices.Contains(files, p.Path) && r.Kind != sdk.ToolKindExecute {
			files = append(files, p.Path)
		}
	}
	return files
}

// action is the whole command, or what the tool acts on.
func (r report) action() string {
	var input struct{ Command, URL string }
	if driver.Decode(r.RawInput, &input); r.Kind == sdk.ToolKindExecute || r.Kind == sdk.ToolKindFetch {
		return cmp.Or(input.Command, input.URL, r.Title)
	}
	return cmp.Or(strings.Join(r.files(), ", "), r.Title)
}

func (r report) exitCode() *int {
	var output struct{ Metadata struct{ Exit *int } }
	driver.Decode(r.RawOutput, &output)
	return output.Metadata.Exit
}

func (c *call) kind() api.ToolKind {
	if c.Tool != "" {
		return api.ToolMCP
	}
	return cmp.Or(map[sdk.ToolKind]api.ToolKind{
		sdk.ToolKindExecute: api.ToolCommand, sdk.ToolKindRead: api.ToolRead, sdk.ToolKindSearch: api.ToolRead,
		sdk.ToolKindEdit: api.ToolEdit, sdk.ToolKindDelete: api.ToolEdit, sdk.ToolKindMove: api.ToolEdit,
	}[c.Kind], api.ToolOther)
}

// name is the call's kind, since the protocol names no tool.
func (c *call) name() string { return cmp.Or(c.Tool, string(c.Kind), string(sdk.ToolKindOther)) }

// merge adds an update to its call, which it may be the first word of.
func (d *Driver) merge(step *driver.Step, update json.RawMessage) *call {
	var named report
	driver.Decode(update, &named)
	c := d.state.Open[named.ID]
	if c == nil {
		d.finishSaying(step)
		if c = new(call); d.state.Open == nil {
			d.state.Open = map[string]*call{}
		}
		d.state.Open[named.ID], d.state.Acted, d.state.Called = c, true, true
	}
	driver.Decode(update, &c.report)
	if c.Tool == "" && !c.Begun {
		c.Tool = d.mcpTool(c.report)
	}
	return c
}

// mcpTitle matches "TOOL (SERVER MCP Server)".
var mcpTitle = regexp.MustCompile(`^(\S+) \((\S+) MCP Server\)$`)

// mcpTool finds one of the job's servers in a call's title, in any of the forms that agents are known to use.
func (d *Driver) mcpTool(r report) string {
	if r.Kind != "" && r.Kind != sdk.ToolKindOther { // the model chooses a command's title
		return ""
	}
	title := mcpTitle.ReplaceAllString(r.Title, "mcp__${2}__${1}")
	for _, server := range slices.Sorted(maps.Keys(d.task.MCPServers)) {
		for _, prefix := range []string{"mcp__" + server + "__", server + "_"} {
			if tool, found := strings.CutPrefix(title, prefix); found && !strings.ContainsFunc(tool, unicode.IsSpace) {
				return "mcp__" + server + "__" + tool
			}
		}
	}
	return ""
}

func (c *call) observe(step *driver.Step, outcome api.ToolOutcome) {
	seen := api.ToolCall{ID: c.ID, Kind: c.kind(), Tool: c.name(), Summary: driver.Summary(c.action()), Files: c.files(), Outcome: outcome, ExitCode: c.exitCode()}
	step.Observe(driver.Call{ToolCall: seen, Payload: encode(c)})
}

func (c *call) begin(step *driver.Step) {
	if !c.Begun {
		c.Begun = true
		c.observe(step, api.ToolRunning)
	}
}

// moved observes a call's start once its input is known, and its end.
func (d *Driver) moved(step *driver.Step, c *call) {
	if c.Status == "" || c.Status == sdk.ToolCallStatusPending {
		return
	}
	if c.begin(step); c.Status == sdk.ToolCallStatusInProgress {
		return
	}
	delete(d.state.Open, c.ID)
	switch exit := c.exitCode(); {
	case c.Denied:
		c.observe(step, api.ToolDenied)
	case d.state.Interrupted && exit == nil && c.Kind == sdk.ToolKindExecute: // a killed command is called completed too
		c.observe(step, api.ToolUnknown)
	case c.Status == sdk.ToolCallStatusFailed, exit != nil && *exit != 0:
		c.observe(step, api.ToolFailed)
	case exit == nil && c.Kind == sdk.ToolKindExecute:
		c.observe(step, api.ToolReported)
	default:
		c.observe(step, api.ToolSucceeded)
	}
	d.checkWasAllowed(step, c)
}

// ReadReport reads the payload of a call.
func ReadReport(_ string, payload json.RawMessage) driver.Report {
	var c call
	driver.Decode(payload, &c)
	return driver.Report{Kind: c.kind(), Input: c.action(), Output: c.output(), ExitCode: c.exitCode()}
}

// output is a report's content as text.
func (r report) output() string {
	var texts []string
	for _, p := range r.pieces() {
		if p.Type == "diff" {
			p.Content.Text = string(diff.Diff(p.Path, []byte(p.OldText), p.Path, []byte(p.NewText)))
		}
		texts = append(texts, p.Content.Text)
	}
	return strings.Join(texts, "\n")
}
