package claudeagent

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// Command implements [driver.Driver].
func (d *Driver) Command() (args, env []string) {
	prompts := "--permission-prompts=none"
	if d.task.Asks {
		prompts = "--permission-prompt-tool=stdio"
	}
	args = []string{"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose", prompts}
	if d.task.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(d.task.MaxTurns))
	}
	options, env := d.options()
	return append(args, options...), env
}

// Interface implements [driver.Driver]. What the profile does not allow is asked there.
func (d *Driver) Interface() (args, env []string) {
	task := d.task
	task.Asks, task.Inherited.Allow = !task.Bypass, nil
	return New(task).options()
}

func (d *Driver) options() (args, env []string) {
	mode := "acceptEdits"
	if d.task.Bypass {
		mode = "bypassPermissions"
	}
	offered, allowed := d.tools()
	args = []string{
		// None of the user's or the workspace's files of settings, and no turn started by another process.
		"--setting-sources=", "--strict-mcp-config", "--settings=" + d.settings(),
		"--permission-mode=" + mode, "--tools=" + strings.Join(offered, ","),
	}
	for _, rule := range allowed {
		args = append(args, "--allowedTools="+rule)
	}
	for _, plugin := range d.task.Inherited.Plugins {
		args = append(args, "--plugin-dir="+plugin)
	}
	if d.task.Model != "" {
		args = append(args, "--model="+d.task.Model)
	}
	if d.task.Effort != "" {
		args = append(args, "--effort="+worker.NearestEffort(d.task.Effort, []string{"low", "medium", "high", "xhigh", "max"}))
	}
	if d.task.Session != "" {
		args = append(args, "--resume="+d.task.Session)
	}
	return args, []string{
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
		// Otherwise subagents run on after the result, and one prompt gives several.
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
		// Otherwise MCP tools hide behind a search tool, which the profile does not offer.
		"ENABLE_TOOL_SEARCH=false",
	}
}

// tools turns the profile's list, of names and of rules such as "Bash(git *)",
// into the tools that the model is offered and the rules that allow their use.
func (d *Driver) tools() (offered, allowed []string) {
	rules := slices.Clone(d.task.Tools)
	if d.task.Sandbox != "" || d.asksForEveryCommand() {
		offered = []string{"Bash"} // the sandbox or a person allows it, and no rule does
	}
	if len(d.task.Agents) > 0 {
		rules = append(rules, "Agent")
	}
	if len(d.task.Inherited.Skills) > 0 {
		rules = append(rules, "Skill")
	}
	for _, server := range slices.Sorted(maps.Keys(d.task.MCPServers)) {
		rules = append(rules, mcpPrefix+server)
	}
	for _, rule := range rules {
		name, _, _ := strings.Cut(rule, "(")
		if kindOf(name) != api.ToolMCP && !slices.Contains(offered, name) {
			offered = append(offered, name)
		}
		// acceptEdits allows edits in the workspace. A rule with no path would allow them anywhere.
		if kindOf(rule) != api.ToolEdit {
			allowed = append(allowed, rule)
		}
	}
	for _, name := range d.inheritedTools() {
		if !slices.Contains(offered, name) {
			offered = append(offered, name)
		}
	}
	return offered, allowed
}

type subagent struct {
	Description string   `json:"description"`
	Prompt      string   `json:"prompt"`
	Tools       []string `json:"tools,omitempty"`
	Model       string   `json:"model,omitempty"`
}

func (d *Driver) initializeFields() map[string]any {
	// Claude Code reads no CLAUDE.md without the settings and hooks beside it.
	instructions := d.task.Instructions()
	agents := map[string]subagent{}
	for name, agent := range d.task.Agents {
		agent.Prompt += instructions
		agents[name] = subagent(agent)
	}
	fields := map[string]any{"agents": agents, "appendSystemPrompt": instructions}
	// Claude Code can hold only an object to a schema. The prompt asks for any other value.
	var root struct{ Type string }
	if driver.Decode(d.task.Schema, &root); root.Type == "object" {
		fields["jsonSchema"] = d.task.Schema
	}
	return fields
}

func (d *Driver) mcpServers() object {
	servers := object{}
	for name, server := range d.task.MCPServers {
		transport := "stdio"
		if server.URL != "" {
			transport = "http"
		}
		servers[name] = driver.ServerEntry(server, "headers", object{"type": transport})
	}
	return servers
}
