package nodeproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// EncloseMethod is [Client.Enclose].
const EncloseMethod transport.Method[Request[EncloseRequest], Confinement] = "/v1/clis/enclose"

// Enclosure is what a confined CLI must not load, since that could widen a job's permissions.
type Enclosure struct {
	// Masked are folders in the workspace. Hidden are in the CLI's own folder, and a folder's name ends in a slash.
	Masked []string `json:"masked,omitempty"`
	Hidden []string `json:"hidden,omitempty"`
	// Settings replace the user's, of which only the Kept keys stay.
	Settings map[string]any `json:"settings,omitempty"`
	Kept     []string       `json:"kept,omitempty"`
}

// EncloseRequest asks how to run a CLI that has no sandbox of its own.
type EncloseRequest struct {
	Enclosure
	Provider  config.Provider `json:"provider"`
	Workspace Workspace       `json:"workspace"`
	Writable  []string        `json:"writable,omitempty"`
	// Argv and Env are what the CLI would have if it were not confined.
	Argv []string `json:"argv"`
	Env  []string `json:"env"`
}

// Enclose returns what goes before the CLI's command line, which adds nothing to its output.
func (c *Client) Enclose(ctx context.Context, request EncloseRequest) (Confinement, error) {
	return call(ctx, c, EncloseMethod, request)
}
