package nodeproto

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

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
	AgentID      string      `json:"agent_id"`
	Adapter      api.Adapter `json:"adapter"`
	Argv         []string    `json:"argv"`
	Version      string      `json:"version"`
	TrackUpdates bool        `json:"track_updates,omitempty"`
	Workspace    string      `json:"workspace"`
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

// TestedVersions lists, oldest first, the versions of a runtime on which direct delivery is tested.
func TestedVersions(adapter api.Adapter) []string {
	switch adapter {
	case api.AdapterCodex:
		return []string{"0.156.1", "0.169.0"}
	case api.AdapterOMP:
		return []string{"18.1.16", "18.2.3"}
	case api.AdapterClaude:
		return []string{"2.1.328"}
	default:
		return nil
	}
}

// Support says whether a runtime can take direct messages.
type Support struct {
	Available bool `json:"available"`
	Untested  bool `json:"untested,omitempty"`
	// Reason says why not, or why that is untested.
	Reason string `json:"reason,omitempty"`
}

// DirectSupport judges by the version alone. An untested one must still pass its handshake.
func DirectSupport(adapter api.Adapter, version string, trackUpdates bool) Support {
	tested := TestedVersions(adapter)
	if len(tested) == 0 {
		return Support{Reason: "a generic agent has only its inbox"}
	}
	if slices.Contains(tested, version) {
		return Support{Available: true}
	}
	reason := fmt.Sprintf("direct delivery is tested on %s %s, and this is %s", adapter, strings.Join(tested, " and "), version)
	switch newer := semver.Compare("v"+version, "v"+tested[0]) > 0; {
	case newer && trackUpdates:
		return Support{Available: true, Untested: true, Reason: reason}
	case newer:
		return Support{Reason: reason + "; register the profile with --track-updates to try it"}
	default:
		return Support{Reason: reason + "; upgrade it"}
	}
}
