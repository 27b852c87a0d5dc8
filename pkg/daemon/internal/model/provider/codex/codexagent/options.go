package codexagent

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const (
	sandboxReadOnly = "read-only"
	sandboxOff      = config.SandboxOff
	unreviewedHooks = "bypass_hook_trust"
)

// unattended tells the model what a refusal means, since Codex words it as a person's decision.
const unattended = "You are running unattended, and nobody can answer a question or grant an approval. " +
	"A command that is reported as rejected by the user was stopped by the sandbox, perhaps partway. " +
	"Work within the sandbox, and say in your final answer what you could not do."

// attended takes its place where a person can be asked.
const attended = "Nobody can answer a question, but a person can approve a command that must run outside the sandbox, and may take hours to. " +
	"If the sandbox stops a command that the task needs, run it again with escalated permissions, which asks them."

// Command implements [driver.Driver].
func (d *Driver) Command() (args, env []string) {
	return append([]string{"app-server"}, d.switches()...), nil
}

// Interface implements [driver.Driver]. What the sandbox does not allow is asked there.
func (d *Driver) Interface() (args, env []string) {
	args = append([]string{"resume", d.task.Session, "--sandbox", d.sandbox(), "--ask-for-approval", "on-request"}, d.switches()...)
	settings := d.threadParams().Config
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		// A server's secrets would show in the process list.
		if strings.HasPrefix(key, "mcp_servers.") {
			continue
		}
		if key == unreviewedHooks {
			args = append(args, "--dangerously-bypass-hook-trust")
			continue
		}
		var line strings.Builder
		_ = toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{"value": settings[key]}) // it holds only plain values
		args = append(args, "-c", key+"="+strings.TrimSpace(strings.TrimPrefix(line.String(), "value = ")))
	}
	if d.task.Model != "" {
		args = append(args, "--model", d.task.Model)
	}
	return append(args, "-c", "check_for_update_on_startup=false"), nil
}

func (d *Driver) switches() (args []string) {
	for _, setting := range []string{
		// The host's customizations. A login shell would also replace the PATH that the worker was given.
		"features.apps=false", "features.plugins=false", "features.hooks=" + strconv.FormatBool(d.task.Inherited.Hooks), "features.memories=false",
		"features.tool_suggest=false", "skills.include_instructions=false", "skills.bundled.enabled=false",
		"features.shell_snapshot=false", "allow_login_shell=false",
		// Work that would go on outside this turn, and so outside its audit.
		"features.goals=false", "features.multi_agent=false", "agents.enabled=false",
		"tools.experimental_request_user_input.enabled=false",
		// Otherwise an outage is retried until the job's deadline.
		"features.unbounded_connection_retries=false",
	} {
		args = append(args, "-c", setting)
	}
	return args
}

// threadParams starts or resumes a thread. A resumed one remembers none of them.
type threadParams struct {
	ThreadID       string         `json:"threadId,omitempty"`
	ExcludeTurns   bool           `json:"excludeTurns,omitempty"`
	Model          string         `json:"model,omitempty"`
	ModelProvider  string         `json:"modelProvider,omitempty"`
	Cwd            string         `json:"cwd"`
	Sandbox        string         `json:"sandbox"`
	ApprovalPolicy any            `json:"approvalPolicy"`
	Instructions   string         `json:"developerInstructions"`
	Config         map[string]any `json:"config"`
}

func (d *Driver) threadParams() threadParams {
	situation := unattended
	if d.task.Asks {
		situation = attended
	}
	params := threadParams{
		ThreadID: d.task.Session, ExcludeTurns: d.task.Session != "",
		Model: d.task.Model, Cwd: d.task.Dir, Sandbox: d.sandbox(),
		// Under any other policy, a command that the sandbox stops at once, or that a
		// rule of Codex's forbids, is never reported.
		ApprovalPolicy: map[string]any{"granular": map[string]bool{
			"sandbox_approval": true, "rules": true,
			"skill_approval": false, "request_permissions": false, "mcp_elicitations": false,
		}},
		// Codex reads no AGENTS.md in a project that it does not trust.
		Instructions: situation + d.skills() + d.task.Instructions(),
		Config: map[string]any{
			// Left to itself Codex would trust the workspace for good, and load its config and hooks.
			"projects": map[string]any{d.task.Dir: map[string]string{"trust_level": "untrusted"}},

			"sandbox_workspace_write.network_access": d.task.Network,
			"sandbox_workspace_write.writable_roots": append([]string{}, d.task.Writable...),
		},
	}
	// Codex keeps a session on the provider that it began with, so a resumed one may need this too.
	if codex.DefineHTTPSProvider(params.Config, d.state.BaseURL); d.task.HTTPSOnly && d.task.Session == "" {
		params.ModelProvider = codex.HTTPSProvider
	}
	// The only hooks in the job's home are the inherited ones, which nobody is there to review again.
	if d.task.Inherited.Hooks {
		params.Config[unreviewedHooks] = true
	}
	if d.state.Effort != "" {
		params.Config["model_reasoning_effort"] = d.state.Effort
	}
	for name, server := range d.task.MCPServers {
		params.Config["mcp_servers."+name] = driver.ServerEntry(server, "http_headers", map[string]any{"default_tools_approval_mode": "approve"})
	}
	return params
}

func (d *Driver) sandbox() string {
	if d.task.Bypass {
		return sandboxOff
	}
	return d.task.Sandbox
}
