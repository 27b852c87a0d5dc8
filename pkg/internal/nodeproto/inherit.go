package nodeproto

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The methods for the user's and the project's own setup of a CLI.
const (
	ReadAgentFilesMethod transport.Method[Request[string], []AgentFile]       = "/v1/clis/files"
	InheritMethod        transport.Method[Request[InheritRequest], Inherited] = "/v1/clis/inherit"
)

// AgentFile is a file with which a project sets up a CLI. The daemon stores the JSON form of those that the owner trusts.
type AgentFile struct {
	// Path is from the top of the checkout.
	Path string `json:"path"`
	// Data is the content. Of a file of settings it is only the keys that a job can inherit, as JSON.
	Data       []byte `json:"data,omitempty"`
	Executable bool   `json:"executable,omitempty"`
	// Gives describes each rule, hook and server in the file, without a server's secrets.
	Gives []string `json:"gives,omitempty"`
	// Problem says why the file could not be read.
	Problem string `json:"problem,omitempty"`
}

// Digest changes with whatever a job would get from the file.
func (f AgentFile) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %t %t %s", f.Path, f.Executable, f.Problem != "", f.Data)))
}

// InheritRequest asks for what a job gets beside its profile's settings.
type InheritRequest struct {
	CLI CLISpec `json:"cli"`
	// Parts and Servers are the profile's inherit and mcp_servers.
	Parts   []string                    `json:"parts,omitempty"`
	Servers map[string]config.MCPServer `json:"servers,omitempty"`
	// Workspace is the job's. With none, the node only looks for faults, and writes nothing.
	Workspace Workspace `json:"workspace,omitzero"`
	// Trusted are the checkout's files as the owner last trusted them, and TrustCommand is how to do so again.
	Trusted      []AgentFile `json:"trusted,omitempty"`
	TrustCommand string      `json:"trust_command,omitempty"`
}

// Inherited answers an [InheritRequest].
type Inherited struct {
	Setup OwnSetup `json:"setup"`
	// Servers are the profile's and the inherited ones that can start, with every value filled in.
	Servers map[string]config.MCPServer `json:"servers,omitempty"`
	// Env overrides variables of [Installation.AgentEnv].
	Env map[string]string `json:"env,omitempty"`
	// Faults are those of the servers, and Warnings say what else the job does without.
	Faults   []string `json:"faults,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// OwnSetup is what a driver passes on to its CLI. Its JSON form is stored with a running job.
type OwnSetup struct {
	// Allow, Ask and Deny are Claude Code's permission rules.
	Allow []string `json:"allow,omitempty"`
	Ask   []string `json:"ask,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Plugins are folders that hold the hooks, skills and commands, for a CLI that loads them so.
	Plugins []string `json:"plugins,omitempty"`
	// Skills has the skills and the commands, and Readable the folders that their files link to.
	Skills   []Skill  `json:"skills,omitempty"`
	Readable []string `json:"readable,omitempty"`
	// SkillsAllow says that a skill or a command has permission rules of its own.
	SkillsAllow bool `json:"skills_allow,omitempty"`
	// Hooks says that there are hooks, and RuleFiles that the CLI's home has files of rules.
	Hooks     bool `json:"hooks,omitempty"`
	RuleFiles bool `json:"rule_files,omitempty"`
}

// Skill is a file of instructions that the model reads when it needs them.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Path        string `json:"path"`
}

// ReadAgentFiles returns those of a checkout, for every CLI, in order of path.
func (c *Client) ReadAgentFiles(ctx context.Context, checkout string) ([]AgentFile, error) {
	return call(ctx, c, ReadAgentFilesMethod, checkout)
}

// Inherit lays out what a job inherits, outside its workspace. Call it before each start of the CLI.
func (c *Client) Inherit(ctx context.Context, request InheritRequest) (Inherited, error) {
	return call(ctx, c, InheritMethod, request)
}
