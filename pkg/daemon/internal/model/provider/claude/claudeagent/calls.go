package claudeagent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

const mcpPrefix = "mcp__"

func kindOf(tool string) api.ToolKind {
	switch tool {
	case "Bash":
		return api.ToolCommand
	case "Edit", "Write", "NotebookEdit":
		return api.ToolEdit
	case "Read", "Glob", "Grep":
		return api.ToolRead
	}
	if strings.HasPrefix(tool, mcpPrefix) {
		return api.ToolMCP
	}
	return api.ToolOther
}

func (d *Driver) message(step *driver.Step, in line) {
	if in.Error != "" {
		// The text is the CLI's account of a failure, and not the model's.
		if in.ParentID == "" {
			d.state.Trouble = in.raw
		}
		return
	}
	var message streamjson.Message
	driver.Decode(in.Message, &message)
	d.count(in.ParentID, message)
	for _, block := range message.Content {
		switch {
		case block.Type == streamjson.BlockToolUse:
			d.called(step, in, block)
		case block.Type == streamjson.BlockToolResult:
			d.returned(step, in, block)
		case block.Type == streamjson.BlockText && in.Type == streamjson.TypeAssistant && in.ParentID == "":
			d.state.Said(step, block.Text)
		}
	}
}

func (d *Driver) called(step *driver.Step, in line, block streamjson.Block) {
	var input struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`

		Command, Pattern, URL, Query, Description string
	}
	call := api.ToolCall{ID: block.ID, ParentID: in.ParentID, Kind: kindOf(block.Name), Tool: block.Name, Outcome: api.ToolRunning}
	// An MCP tool's arguments mean whatever its server says.
	if call.Kind != api.ToolMCP {
		driver.Decode(block.Input, &input)
	}
	file := cmp.Or(input.File, input.Notebook)
	if file != "" {
		call.Files = []string{file}
	}
	call.Summary = driver.Summary(cmp.Or(input.Command, file, input.Pattern, input.URL, input.Query, input.Description))
	step.Observe(driver.Call{ToolCall: call, Payload: in.raw})
	if d.state.Open == nil {
		d.state.Open = map[string]api.ToolCall{}
	}
	d.state.Open[call.ID] = call
	d.state.UsingTools = true
}

func (d *Driver) returned(step *driver.Step, in line, block streamjson.Block) {
	var text string
	if len(block.Content) > 0 {
		text = block.Content[0].Text
	}
	// A tool that the profile does not offer is refused before any permission check.
	if block.IsError && strings.HasPrefix(text, "<tool_use_error>Error: No such tool available") {
		d.deny(step, block.ToolUseID, nil)
	}
	// So is a file that a rule denies.
	if block.IsError && strings.HasPrefix(text, "<tool_use_error>") && strings.Contains(text, "denied by your permission settings") {
		d.deny(step, block.ToolUseID, json.RawMessage(`{"decision_reason_type":"rule"}`))
	}
	call := d.openCall(block.ToolUseID)
	delete(d.state.Open, call.ID)
	switch {
	case call.Outcome == api.ToolDenied:
	case !block.IsError:
		call.Outcome = api.ToolSucceeded
	case d.state.Interrupted:
		// Claude Code words this as a rejection, but the call may have done part of its work.
		call.Outcome = api.ToolUnknown
	default:
		call.Outcome = api.ToolFailed
		var code int
		if _, err := fmt.Sscanf(text, "Exit code %d", &code); err == nil && call.Kind == api.ToolCommand {
			call.ExitCode = &code
		}
	}
	step.Observe(driver.Call{ToolCall: call, Payload: in.raw})
}

func (d *Driver) openCall(id string) api.ToolCall {
	if call, ok := d.state.Open[id]; ok {
		return call
	}
	return api.ToolCall{ID: id, Kind: api.ToolOther}
}

// markDenied settles what a call's result will mean, since Claude Code words a denial as any other error.
func (d *Driver) markDenied(id string) api.ToolCall {
	call := d.openCall(id)
	if call.Outcome == api.ToolRunning {
		call.Outcome = api.ToolDenied
		d.state.Open[id] = call
	}
	return call
}

func (d *Driver) deny(step *driver.Step, id string, payload json.RawMessage) {
	call := d.markDenied(id)
	key := "tools"
	if call.Kind == api.ToolMCP {
		key = "mcp_servers"
	}
	denial := api.Denial{Tool: call.Tool, Action: call.Summary, AllowWith: d.task.Key(key)}
	if d.deniedByRule(payload) {
		denial.AllowWith = d.task.LiftInherited()
	}
	step.Observe(driver.Denial{Denial: denial, CallID: id, Payload: payload})
}
