package nodeproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// InspectCommandMethod is described by [Client.InspectCommand].
const InspectCommandMethod transport.Method[Request[CommandSpec], Command] = "/v1/commands/inspect"

// CommandSpec is the command of an agent profile.
type CommandSpec struct {
	Adapter api.Adapter `json:"adapter"`
	Argv    []string    `json:"argv"`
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
