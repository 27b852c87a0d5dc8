package codexagent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// The types of item that are calls of Codex's own tools.
const (
	itemCommand    = "commandExecution"
	itemFileChange = "fileChange"
	itemMCP        = "mcpToolCall"
	itemImageView  = "imageView"
)

// item holds the fields of every type of item.
type item struct {
	codexrpc.Item
	Status string `json:"status"`
	// ClientID is that of a message which steers the turn.
	ClientID string `json:"clientId"`

	command
	Output   string `json:"aggregatedOutput"`
	ExitCode *int   `json:"exitCode"`

	Changes []struct {
		Path string `json:"path"`
		Diff string `json:"diff"`
		Kind struct {
			Type     string `json:"type"`
			MovePath string `json:"move_path"`
		} `json:"kind"`
	} `json:"changes"`

	Server string `json:"server"`
	Tool   string `json:"tool"`
	Path   string `json:"path"`
	Query  string `json:"query"`
}

// command is a shell command, as an item or a request for approval describes it.
type command struct {
	Command string `json:"command"`
	Actions []struct {
		Type    string `json:"type"`
		Command string `json:"command"`
		Path    string `json:"path"`
	} `json:"commandActions"`
}

// script leaves out the shell that Codex wraps round a script that it could not take apart.
func (c command) script() string {
	if len(c.Actions) == 1 && c.Actions[0].Type == "unknown" {
		return c.Actions[0].Command
	}
	return c.Command
}

func (c command) summary() string { return driver.Summary(c.script()) }

// diff is a file change, whole.
func (i item) diff() string {
	var text strings.Builder
	for _, change := range i.Changes {
		fmt.Fprintf(&text, "%s %s", change.Kind.Type, change.Path)
		if change.Kind.MovePath != "" {
			fmt.Fprintf(&text, ", and move it to %s", change.Kind.MovePath)
		}
		fmt.Fprintf(&text, "\n%s\n", strings.TrimSuffix(change.Diff, "\n"))
	}
	return text.String()
}

// isCall takes a type that it does not know for a tool, so that a newer Codex's tools are audited too.
func (i item) isCall() bool {
	switch i.Type {
	case codexrpc.ItemUserMessage, codexrpc.ItemAgentMessage, codexrpc.ItemReasoning, codexrpc.ItemCompaction, "plan":
		return false
	}
	return i.ID != ""
}

func (i item) call(outcome api.ToolOutcome) api.ToolCall {
	call := api.ToolCall{ID: i.ID, Kind: api.ToolOther, Tool: i.Type, Summary: driver.Summary(i.Query), Outcome: outcome, ExitCode: i.ExitCode}
	switch i.Type {
	case itemCommand:
		call.Kind, call.Summary = api.ToolCommand, i.summary()
		for _, action := range i.Actions {
			if action.Type == "read" {
				call.Files = append(call.Files, action.Path)
			}
		}
	case itemFileChange:
		for _, change := range i.Changes {
			call.Files = append(call.Files, change.Path)
			if change.Kind.MovePath != "" {
				call.Files = append(call.Files, change.Kind.MovePath)
			}
		}
		call.Kind, call.Summary = api.ToolEdit, driver.Summary(strings.Join(call.Files, ", "))
	case itemImageView:
		call.Kind, call.Summary, call.Files = api.ToolRead, driver.Summary(i.Path), []string{i.Path}
	case itemMCP:
		call.Kind, call.Tool = api.ToolMCP, "mcp__"+i.Server+"__"+i.Tool
	}
	return call
}

func (i item) outcome() api.ToolOutcome {
	switch cmp.Or(i.Status, "completed") {
	case "completed":
		return api.ToolSucceeded
	case "failed":
		return api.ToolFailed
	case "declined":
		return api.ToolDenied
	default:
		return api.ToolUnknown
	}
}

func (d *Driver) itemStarted(step *driver.Step, payload json.RawMessage) {
	var started item
	driver.Decode(payload, &started)
	d.state.Sampled = true
	if !started.isCall() {
		d.release(step) // the agent has gone on, and left any command in the background
		return
	}
	d.state.Awaited = started.ID
	call := started.call(api.ToolRunning)
	step.Observe(driver.Call{ToolCall: call, Payload: payload})
	d.state.UsingTools = true
	if started.Type == itemFileChange {
		if d.state.Patches = with(d.state.Patches, call.ID, call.Summary); d.task.Asks {
			d.state.Diffs = with(d.state.Diffs, call.ID, started.diff())
		}
	}
}

// with adds to a map of the state, which is nil while it is empty.
func with(texts map[string]string, id, text string) map[string]string {
	if texts == nil {
		texts = map[string]string{}
	}
	texts[id] = text
	return texts
}

func (d *Driver) itemCompleted(step *driver.Step, payload json.RawMessage) {
	var done item
	driver.Decode(payload, &done)
	switch {
	case done.Type == codexrpc.ItemAgentMessage:
		d.state.Said(step, done.Text)
	case done.Type == codexrpc.ItemUserMessage:
		d.state.Read(step, done.ClientID)
	case done.Type == codexrpc.ItemCompaction:
		step.Observe(driver.Compaction{Payload: payload})
	case done.isCall():
		call := done.call(done.outcome())
		step.Observe(driver.Call{ToolCall: call, Payload: payload})
		if call.ID == d.state.Awaited {
			d.release(step)
		}
		delete(d.state.Patches, call.ID)
		delete(d.state.Diffs, call.ID)
		if call.Kind == api.ToolCommand && call.Outcome == api.ToolFailed {
			d.blameSandbox(step, call, done.Output)
		}
	}
}

// typed records input to a running command, which may be a shell. It has no item of its own.
func typed(step *driver.Step, payload json.RawMessage) {
	var input struct {
		ItemID string `json:"itemId"`
		Stdin  string `json:"stdin"`
	}
	// Empty input only polls for output.
	if driver.Decode(payload, &input); input.Stdin != "" {
		step.Observe(driver.Call{Payload: payload, ToolCall: api.ToolCall{
			ID: input.ItemID + "-input", ParentID: input.ItemID,
			Kind: api.ToolOther, Tool: "terminalInteraction", Summary: driver.Summary(input.Stdin), Outcome: api.ToolSucceeded,
		}})
	}
}
