package nodeproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The methods about an agent's command. [Client] describes each.
const (
	InspectCommandMethod transport.Method[Request[CommandSpec], Command] = "/v1/commands/inspect"
	FindSSHAgentMethod   transport.Method[Request[string], string]       = "/v1/commands/ssh-agent"
)

// CommandSpec is the command of an agent profile.
type CommandSpec struct {
	Adapter api.Adapter `json:"adapter"`
	Argv    []string    `json:"argv"`
	// Dir is where a script with a relative path is looked for. Without it, such a script is not checked.
	Dir string `json:"dir,omitempty"`
}

// Command is what a [CommandSpec] means on the node right now.
type Command struct {
	// Executable is the first argument with its links followed.
	Executable string `json:"executable"`
	Account    string `json:"account"`
	Version    string `json:"version"`
	// Env is the whole environment to start it in.
	Env []string `json:"env"`
}

// InspectCommand installs nothing, and runs only a known runtime, to ask for its version.
func (c *Client) InspectCommand(ctx context.Context, spec CommandSpec) (Command, error) {
	return call(ctx, c, InspectCommandMethod, spec)
}

// FindSSHAgent returns the preferred socket if an ssh-agent listens there, or else that of the node's own, or else "".
func (c *Client) FindSSHAgent(ctx context.Context, preferred string) (string, error) {
	return call(ctx, c, FindSSHAgentMethod, preferred)
}
