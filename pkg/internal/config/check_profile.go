package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

var (
	// A profile's name is part of a model name, and a command's argument.
	profileName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]{0,63}$`)
	// A server's name is part of its tools' names, and of a dotted Codex key.
	serverName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
)

func profileKey(name string) document.Path { return document.Path("profiles").Key(name) }

func (c *checker) profile(name string, p *Profile) {
	table := profileKey(name)
	if !profileName.MatchString(name) {
		c.fail(table, `a profile's name is up to 64 letters, digits, ".", "_" and "-", and starts with a letter or digit`)
	}
	c.provider(table, p)
	p.Mode = c.oneOf(table.Key("mode"), p.Mode, ModeNative, ModeEnvelope)
	p.Stream = c.oneOf(table.Key("stream"), p.Stream, StreamLive, StreamBuffered, StreamEager)
	p.MaxTokens = c.oneOf(table.Key("max_tokens"), p.MaxTokens, MaxTokensIgnore, MaxTokensEnforce)
	p.Record = c.oneOf(table.Key("record"), p.Record, RecordFull, RecordMetadata)
	p.Approvals = api.Approvals(c.oneOf(table.Key("approvals"), string(p.Approvals), string(api.ApprovalsDeny), string(api.ApprovalsAsk)))
	p.Model, p.Fallback = strings.TrimSpace(p.Model), strings.TrimSpace(p.Fallback)
	p.Executable = c.program(table.Key("executable"), p.Executable)
	c.atLeast(table.Key("concurrency"), int64(p.Concurrency), 1)
	if p.Reserve > 99 {
		c.fail(table.Key("reserve"), `must be from 0 to 99 percent, as in "20%%"; to hold all queued work, run `+"`firefly scheduler pause`")
	}
	c.atLeast(table.Key("tasks_max"), int64(p.TasksMax), 0)
	c.atLeast(table.Key("max_turns"), int64(p.MaxTurns), 0)
	c.size(p.MemoryMax, 1<<30, "profiles", name, "memory_max")
	c.environment(table.Key("env"), p.Env)
	c.setup(table.Key("setup"), p.Setup)
	c.each(table.Key("workspace_roots"), p.WorkspaceRoots, c.absolute)
	c.each(table.Key("writable"), p.Writable, c.absolute)
	c.each(table.Key("tools"), p.Tools, func(key document.Path, tool string) string {
		if p.Provider.Describe().Enclosed {
			return c.oneOf(key, tool, ToolEdit, ToolExecute, ToolFetch, ToolOther)
		}
		return c.filled(key, tool)
	})
	if p.Provider.Describe().Custom {
		c.command(table, p)
	}
	p.Inherit = c.inherit(table.Key("inherit"), p.Inherit)
	if c.doc.Has(table.Key("sandbox")) {
		c.sandbox(table, p)
	}
	for _, server := range slices.Sorted(maps.Keys(p.MCPServers)) {
		p.MCPServers[server] = c.server(table.Key("mcp_servers").Key(server), server, p.MCPServers[server])
	}
	for _, agent := range slices.Sorted(maps.Keys(p.Agents)) {
		p.Agents[agent] = c.subagent(table.Key("agents").Key(agent), p.Agents[agent])
	}
}

func (c *checker) provider(table document.Path, p *Profile) {
	key := table.Key("provider")
	var names, choices []string
	for _, provider := range AllProviders() {
		names, choices = append(names, string(provider)), append(choices, fmt.Sprintf("provider = %q", provider))
	}
	if p.Provider == "" {
		c.fail(key, "missing; add %s", strings.Join(choices, " or "))
	}
	p.Provider = Provider(c.oneOf(key, string(p.Provider), names...))
	for _, other := range descriptions {
		for _, option := range other.Options {
			if c.doc.Has(table.Key(option)) && !slices.Contains(p.Provider.Describe().Options, option) {
				c.fail(table.Key(option), "only %s profiles have this option, and it does not translate to %s; remove it", having(option), p.Provider)
			}
		}
	}
}

// having names the providers that have an option.
func having(option string) string {
	var names []string
	for _, cli := range descriptions {
		if slices.Contains(cli.Options, option) {
			names = append(names, string(cli.Provider))
		}
	}
	return strings.Join(names, ", ")
}

func (c *checker) command(table document.Path, p *Profile) {
	key := table.Key("command")
	switch {
	case len(p.Command) == 0:
		c.fail(key, `missing; give the agent's program and its arguments, as in command = ["my-agent", "--acp"]`)
	case p.Executable != "":
		c.fail(table.Key("executable"), "the first item of command is the program; remove this")
	default:
		c.setup(key, p.Command)
		p.Executable = c.program(key, p.Command[0])
	}
}

func (c *checker) sandbox(table document.Path, p *Profile) {
	if keyword(p.Sandbox) == SandboxOff {
		c.fail(table.Key("sandbox"), "to turn the sandbox off, set bypass = true instead")
	}
	p.Sandbox = c.oneOf(table.Key("sandbox"), p.Sandbox, p.Provider.Describe().Sandboxes...)
	if p.Sandbox == SandboxReadOnly && len(p.Writable) > 0 {
		c.fail(table.Key("writable"), `a read-only sandbox has no writable folders; remove this, or set sandbox = "workspace-write"`)
	}
}

func (c *checker) setup(key document.Path, argv []string) {
	if len(argv) == 0 {
		return
	}
	argv[0] = c.expandHome(key, c.filled(key, argv[0]))
	if words := strings.Fields(argv[0]); len(argv) == 1 && len(words) > 1 && !strings.Contains(words[0], "/") {
		c.fail(key, `no shell runs this; give each argument its own item, as in ["npm", "ci"]`)
	}
}

func (c *checker) server(table document.Path, name string, s MCPServer) MCPServer {
	s.Command, s.URL = c.program(table.Key("command"), s.Command), strings.TrimSpace(s.URL)
	for _, variable := range slices.Sorted(maps.Keys(s.Env)) {
		c.environment(table.Key("env"), map[string]string{variable: s.Env[variable].Text})
	}
	switch {
	case !serverName.MatchString(name):
		c.fail(table, `a server's name is up to 64 ASCII letters, digits, "_" and "-"`)
	case (s.Command == "") == (s.URL == ""):
		c.fail(table, "set either command or url")
	case s.Command != "" && len(s.Headers) > 0:
		c.fail(table.Key("headers"), "headers go with url, not with command")
	case s.URL != "" && len(s.Args)+len(s.Env) > 0:
		c.fail(table.Key("url"), "args and env go with command, not with url")
	case s.URL != "" && httpURL(s.URL) == nil:
		c.fail(table.Key("url"), "must be an http:// or https:// address")
	}
	return s
}

func (c *checker) subagent(table document.Path, agent Subagent) Subagent {
	agent.Description = c.filled(table.Key("description"), agent.Description)
	agent.Prompt = c.filled(table.Key("prompt"), agent.Prompt)
	agent.Model = strings.TrimSpace(agent.Model)
	c.each(table.Key("tools"), agent.Tools, c.filled)
	return agent
}

func (c *checker) environment(table document.Path, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.ContainsAny(name, "= \t\x00") || strings.Contains(env[name], "\x00") {
			c.fail(table.Key(name), `a variable's name has no space or "=", and its value no NUL`)
		}
	}
}

func (c *checker) filled(key document.Path, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		c.fail(key, "must not be empty")
	}
	return text
}

// program accepts a bare name, to be searched for, or an absolute path.
func (c *checker) program(key document.Path, name string) string {
	if name = strings.TrimSpace(name); !strings.Contains(name, "/") {
		return name
	}
	return c.absolute(key, name)
}

// absolute refuses a relative path, since a service has no current directory to speak of.
func (c *checker) absolute(key document.Path, path string) string {
	expanded := c.expandHome(key, path)
	if !filepath.IsAbs(expanded) {
		c.fail(key, `%q is not an absolute path; start it with "/" or "~/"`, path)
	}
	return filepath.Clean(expanded)
}

func (c *checker) expandHome(key document.Path, path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		c.fail(key, `cannot expand "~": %v; write the whole path`, err)
	}
	return filepath.Join(home, path[1:])
}
