package nodeproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The methods that serve a check, in the order of their use.
const (
	FurnishMethod    transport.Method[Request[FurnishRequest], transport.None] = "/v1/checks/furnish"
	SettleWorkMethod transport.Method[Request[SettleWorkRequest], SettledWork] = "/v1/checks/settle"
	ConfineMethod    transport.Method[Request[ConfineRequest], Confinement]    = "/v1/checks/confine"
)

// CheckoutVariable tells a setup and a check where the user's checkout is.
const CheckoutVariable = "FIREFLY_CHECKOUT"

// Furnishings are what a trusted project has put into each of its worktrees.
type Furnishings struct {
	// Include copies the ignored files that the checkout's .worktreeinclude names.
	Include bool `json:"include,omitempty"`
	// IncludeOnNodes lets those files leave the controller, for a worktree that is made from a mirror.
	IncludeOnNodes bool `json:"include_on_nodes,omitempty"`
	Submodules     bool `json:"submodules,omitempty"`
}

// FurnishRequest readies a workspace that no agent has been in.
type FurnishRequest struct {
	Workspace Workspace `json:"workspace"`
	Furnishings
	// Included is filled in by the client.
	Included []IncludedFile `json:"included,omitempty"`
	// Protect has the state of these files noted, in a workspace that has no commit to compare them with.
	Protect []string `json:"protect,omitempty"`
	// Step is the job that the note is for, if it answers only for its own changes in a workspace that it shares.
	// Such a request furnishes nothing.
	Step string `json:"step,omitempty"`
}

// SettleWorkRequest asks for an agent's work to be committed, ready for its check.
type SettleWorkRequest struct {
	CommitRequest
	Protect []string `json:"protect,omitempty"`
	// Step compares the protected files with the note of a [FurnishRequest].
	Step string `json:"step,omitempty"`
}

// SettledWork is what a check would run on.
type SettledWork struct {
	Committed
	// Unchanged says that a worktree has no work in it.
	Unchanged bool `json:"unchanged,omitempty"`
	// Obstacle says why the files cannot pass, whatever the check would say.
	Obstacle string `json:"obstacle,omitempty"`
}

// ConfineRequest asks how to run a command that an agent may have written.
type ConfineRequest struct {
	Workspace Workspace         `json:"workspace"`
	Env       map[string]string `json:"env,omitempty"`
	Network   bool              `json:"network,omitempty"`
	Writable  []string          `json:"writable,omitempty"`
	// Unconfined is the owner's opt-out.
	Unconfined bool `json:"unconfined,omitempty"`
	// Piped leaves the command its standard input, and keeps its two outputs apart.
	Piped bool `json:"piped,omitempty"`
	// Try starts the confinement once, to see that it can.
	Try bool `json:"try,omitempty"`
}

// Confinement is how to run such a command.
type Confinement struct {
	// Argv goes before the command. The result writes a line break if the command starts, and
	// then all of its output. If it does not start, standard error says why.
	Argv []string `json:"argv"`
	Env  []string `json:"env"`
	// Top is the top of the workspace's checkout, or else its folder.
	Top string `json:"top"`
}

// Furnish may be repeated until an agent has run.
func (c *Client) Furnish(ctx context.Context, request FurnishRequest) (err error) {
	if request.Included, err = c.included(ctx, request.Workspace, request.Furnishings); err == nil {
		_, err = call(ctx, c, FurnishMethod, request)
	}
	return err
}

// SettleWork is [Client.CommitWorkspace] before a check. It leaves a worktree on its branch.
func (c *Client) SettleWork(ctx context.Context, request SettleWorkRequest) (SettledWork, error) {
	return call(ctx, c, SettleWorkMethod, request)
}

// Confine refuses with sandbox_unavailable if the machine cannot confine a command.
func (c *Client) Confine(ctx context.Context, request ConfineRequest) (Confinement, error) {
	return call(ctx, c, ConfineMethod, request)
}
