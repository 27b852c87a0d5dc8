package nodeproto

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The methods of direct delivery. [Client] describes each.
const (
	PrepareAdapterMethod  transport.Method[Request[AdapterSpec], AdapterLaunch] = "/v1/adapters/prepare"
	RuntimesMethod        transport.Method[Request[string], Runtimes]           = "/v1/adapters/runtimes"
	RebindMethod          transport.Method[Request[Rebinding], Runtime]         = "/v1/adapters/rebind"
	ReconcileDirectMethod transport.Method[Request[string], transport.None]     = "/v1/adapters/reconcile"
)

// AdapterSpec is a launch, as far as the agent's runtime is concerned. The agent's spool must be open.
type AdapterSpec struct {
	AgentID string      `json:"agent_id"`
	Adapter api.Adapter `json:"adapter"`
	Argv    []string    `json:"argv"`
	Version string      `json:"version"`
	// TrackUpdates has a node of the first release try a version that it does not list. Later ones always do.
	TrackUpdates bool   `json:"track_updates,omitempty"`
	Workspace    string `json:"workspace"`
	// AskTrustOf, if set, is the workspace's checkout, or else the workspace. A runtime that would
	// start without asking, and that knows neither folder, is made to ask whether the user trusts it.
	AskTrustOf string `json:"ask_trust_of,omitempty"`
	// Prompt is the first task.
	Prompt string `json:"prompt,omitempty"`
	// Tool is the inbox tool, and Writable the directories that a sandbox must leave writable.
	Tool     string   `json:"tool"`
	Writable []string `json:"writable,omitempty"`
	// DirectPerHour is the controller's limit of the same name.
	DirectPerHour int `json:"direct_per_hour"`
}

// AdapterLaunch is the command to run in the agent's terminal, and what to add to its environment.
type AdapterLaunch struct {
	Argv []string `json:"argv"`
	Env  []string `json:"env,omitempty"`
}

// Runtime is what an agent's runtime was last seen doing.
type Runtime struct {
	AgentID  string             `json:"agent_id"`
	Activity api.Activity       `json:"activity"`
	Direct   api.DirectDelivery `json:"direct"`
}

// Runtimes are those of a controller's agents on one node.
type Runtimes struct {
	// Revision changes whenever any of them does.
	Revision string    `json:"revision"`
	Agents   []Runtime `json:"agents"`
}

// Rebinding confirms the session that an agent's messages are to go to.
type Rebinding struct {
	AgentID string `json:"agent_id"`
	Session string `json:"session"`
}

// PrepareAdapter returns how to start an agent's command with its adapter. It may be repeated.
func (c *Client) PrepareAdapter(ctx context.Context, spec AdapterSpec) (AdapterLaunch, error) {
	return call(ctx, c, PrepareAdapterMethod, spec)
}

// AwaitRuntimes returns once the revision is other than known, which may be empty.
func (c *Client) AwaitRuntimes(ctx context.Context, known string) (Runtimes, error) {
	return call(ctx, c, RuntimesMethod, known)
}

// Rebind resumes direct delivery, into the session that the runtime now shows.
func (c *Client) Rebind(ctx context.Context, rebinding Rebinding) (Runtime, error) {
	return call(ctx, c, RebindMethod, rebinding)
}

// ReconcileDirect settles an agent's open direct deliveries, as far as its runtime has evidence.
func (c *Client) ReconcileDirect(ctx context.Context, agent string) error {
	_, err := call(ctx, c, ReconcileDirectMethod, agent)
	return err
}
