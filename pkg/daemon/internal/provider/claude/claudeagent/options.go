package claudeagent

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Command implements [driver.Driver].
func (d *Driver) Command() (args, env []string) {
	mode := "acceptEdits"
	if d.task.Bypass {
		mode = "bypassPermissions"
	}
	offered, allowed := d.tools()
	args = []string{
		"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose",
		// No settings, hooks or servers of the user's or the workspace's, and no turn started by another process.
		"--setting-sources=", "--strict-mcp-config", `--settings={"crossSessionInbound":"refuse"}`,
		"--permission-mode=" + mode, "--permission-prompts=none", "--tools=" + strings.Join(offered, ","),
	}
	for _, rule := range allowed {
		args = append(args, "--allowedTools="+rule)
	}
	if d.task.Model != "" {
		args = append(args, "--model="+d.task.Model)
	}
	if d.task.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(d.task.MaxTurns))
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
	if len(d.task.Agents) > 0 {
		rules = append(rules, "Agent")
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
	return map[string]any{"agents": agents, "appendSystemPrompt": instructions}
}

type mcpServer struct {
	Type    string            `json:"type"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (d *Driver) mcpServers() map[string]mcpServer {
	servers := map[string]mcpServer{}
	for name, server := range d.task.MCPServers {
		transport := "stdio"
		if server.URL != "" {
			transport = "http"
		}
		servers[name] = mcpServer{transport, server.Command, server.Args, server.Env, server.URL, server.Headers}
	}
	return servers
}
