// Package agents registers commands, and runs them as agents in managed terminals.
//
// An agent is recorded before it is started, and is started at most once. Its
// record claims only what its node has reported: a launch that was cut off is
// unknown until somebody reconciles it, and reconciling only looks.
package agents

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// An agent and its terminal share the random part of their IDs.
const (
	idKind       = "agent"
	terminalKind = "term"
)

// Agent is an agent as it is stored. [Manager.View] gives its public form.
// Its spawner knows its terminal by the agent's ID.
type Agent struct {
	Seq int64 `json:"-"`
	// Archived is set once the agent has been removed, or its run archived.
	Archived bool `json:"-"`

	ID         string         `json:"id"`
	TerminalID string         `json:"terminal_id"`
	Name       string         `json:"name"`
	State      api.AgentState `json:"state"`
	// Profile and Run are IDs.
	Profile     string              `json:"profile"`
	ProfileName string              `json:"profile_name"`
	Run         string              `json:"run"`
	RunName     string              `json:"run_name"`
	Adapter     api.Adapter         `json:"adapter"`
	Version     string              `json:"version"`
	Node        string              `json:"node"`
	Place       nodeproto.Workspace `json:"place"`
	api.Fate
	// LandingOrder says how its work is to land. Only the landing queue reads it.
	LandingOrder json.RawMessage `json:"landing_order,omitempty"`

	// AtPrompt says that the activity comes from a start-up prompt on the screen. It stays set if the agent ends there.
	AtPrompt  bool                `json:"at_prompt,omitempty"`
	Activity  api.Activity        `json:"activity"`
	Direct    *api.DirectDelivery `json:"direct,omitempty"`
	Exit      *api.AgentExit      `json:"exit,omitempty"`
	Error     *api.Error          `json:"error,omitempty"`
	Warnings  []string            `json:"warnings,omitempty"`
	CreatedAt time.Time           `json:"created_at"`
	EndedAt   time.Time           `json:"ended_at,omitzero"`

	// Launcher is the authority that the launch bound, and Revoked says that the owner has ended it.
	Launcher auth.Principal `json:"launcher"`
	Revoked  bool           `json:"revoked,omitempty"`
	// StopBy is who has asked for a stop that the node has yet to carry out.
	StopBy string `json:"stop_by,omitempty"`
	// LaunchToken is the ID of the token that launched it, if one did.
	LaunchToken string `json:"launch_token,omitempty"`
	// ScreenHash is the payload that holds the last screen.
	ScreenHash string `json:"screen_hash,omitempty"`
}

// Crashed reports whether the agent ended in a way that nobody asked for. It follows from the exit, so it changes only with the state.
func (a Agent) Crashed() bool {
	const interrupted = 128 + int(syscall.SIGINT) // as shells and the Codex bridge report Ctrl-C
	switch exit := a.Exit; {
	case a.State != api.AgentExited || exit == nil:
		return false
	case exit.Cause != string(spawnerproto.Exited):
		return true
	case a.AtPrompt && exit.Code == 1: // how Claude Code ends when the user declines
		return false
	default:
		return exit.Code != 0 && exit.Code != interrupted && exit.Signal != "SIGINT"
	}
}

func fromRows(rows []db.Agent, err error) ([]Agent, error) {
	if err != nil {
		return nil, err
	}
	agents := make([]Agent, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row.Detail), &agents[i]); err != nil {
			return nil, fmt.Errorf("decode the agent %s: %w", row.ID, err)
		}
		agents[i].Seq, agents[i].Archived = row.Seq, row.Archived != 0
	}
	return agents, nil
}

// All returns the retained agents, which are those not archived, newest first.
func All(ctx context.Context, tx *store.Tx) ([]Agent, error) {
	return fromRows(db.New(tx).ListRetained(ctx))
}

// Live returns the agents that may have a process on a node, or on any if node is empty.
func Live(ctx context.Context, tx *store.Tx, node string) ([]Agent, error) {
	live, err := fromRows(db.New(tx).ListLive(ctx))
	return slices.DeleteFunc(live, func(a Agent) bool { return node != "" && a.Node != node }), err
}

// Get returns the agent with exactly this ID.
func Get(ctx context.Context, tx *store.Tx, id string) (Agent, error) {
	found, err := fromRows(db.New(tx).ListInRange(ctx, db.ListInRangeParams{Low: id, High: id + " "}))
	if err != nil {
		return Agent{}, err
	}
	return only(found, id)
}

// Find returns the agent with the given ID, terminal ID, name or unique ID prefix.
// A name is matched whole, and means the agent that lives, or else the newest.
// An agent on a node that the caller may not use does not exist.
func Find(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (Agent, error) {
	ref = ids.Plain(ref)
	visible := func(rows []db.Agent, err error) ([]Agent, error) {
		agents, err := fromRows(rows, err)
		return slices.DeleteFunc(agents, func(a Agent) bool { return caller.RequireNode(a.Node) != nil }), err
	}
	low, high := ids.PrefixRange(idKind, strings.TrimPrefix(ref, terminalKind+"_"))
	matches, err := visible(db.New(tx).ListInRange(ctx, db.ListInRangeParams{Low: low, High: high}))
	if err != nil {
		return Agent{}, err
	}
	if len(matches) == 1 && (matches[0].ID == ref || matches[0].TerminalID == ref) {
		return matches[0], nil
	}
	named, err := visible(db.New(tx).ListByName(ctx, ref))
	if err != nil {
		return Agent{}, err
	}
	if len(named) > 0 {
		newest := named[0]
		if matches = slices.DeleteFunc(named, func(a Agent) bool { return a.State.Ended() }); len(matches) == 0 {
			return newest, nil
		}
	}
	return only(matches, ref)
}

func only(matches []Agent, ref string) (Agent, error) {
	return ids.Only(matches, func(a Agent) string { return a.ID }, ref, "agents",
		api.Errorf(api.CodeNotFound, "there is no agent %q; see them with: firefly agent list", ref))
}
