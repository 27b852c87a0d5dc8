package codexagent

import (
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const (
	sandboxReadOnly = "read-only"
	sandboxOff      = "danger-full-access"
)

// unattended tells the model what a refusal means, since Codex words it as a person's decision.
const unattended = "You are running unattended, and nobody can answer a question or grant an approval. " +
	"A command that is reported as rejected by the user was stopped by the sandbox, perhaps partway. " +
	"Work within the sandbox, and say in your final answer what you could not do."

// Command implements [driver.Driver].
func (d *Driver) Command() (args, env []string) {
	args = []string{"app-server"}
	for _, setting := range []string{
		// The host's customizations. A login shell would also replace the PATH that the worker was given.
		"features.apps=false", "features.plugins=false", "features.hooks=false", "features.memories=false",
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
	return args, nil
}

// threadParams starts or resumes a thread. A resumed one remembers none of them.
type threadParams struct {
	ThreadID       string         `json:"threadId,omitempty"`
	ExcludeTurns   bool           `json:"excludeTurns,omitempty"`
	Model          string         `json:"model,omitempty"`
	Cwd            string         `json:"cwd"`
	Sandbox        string         `json:"sandbox"`
	ApprovalPolicy any            `json:"approvalPolicy"`
	Instructions   string         `json:"developerInstructions"`
	Config         map[string]any `json:"config"`
}

func (d *Driver) threadParams() threadParams {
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
		Instructions: unattended + d.task.Instructions(),
		Config: map[string]any{
			// Left to itself Codex would trust the workspace for good, and load its config and hooks.
			"projects": map[string]any{d.task.Dir: map[string]string{"trust_level": "untrusted"}},

			"sandbox_workspace_write.network_access": d.task.Network,
			"sandbox_workspace_write.writable_roots": append([]string{}, d.task.Writable...),
		},
	}
	for name, server := range d.task.MCPServers {
		params.Config["mcp_servers."+name] = mcpServer(server)
	}
	return params
}

func (d *Driver) sandbox() string {
	if d.task.Bypass {
		return sandboxOff
	}
	return d.task.Sandbox
}

func mcpServer(server config.MCPServer) any {
	return struct {
		Command  string            `json:"command,omitempty"`
		Args     []string          `json:"args,omitempty"`
		Env      map[string]string `json:"env,omitempty"`
		URL      string            `json:"url,omitempty"`
		Headers  map[string]string `json:"http_headers,omitempty"`
		Approval string            `json:"default_tools_approval_mode"`
	}{server.Command, server.Args, server.Env, server.URL, server.Headers, "approve"}
}
