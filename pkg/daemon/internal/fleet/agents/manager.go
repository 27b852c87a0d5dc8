package agents

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Manager changes agents and their profiles. It is safe for concurrent use.
type Manager struct {
	Store  *store.Store
	Events *events.Log
	Fleet  *nodes.Fleet
	Bus    *bus.Bus
	Limits func() config.Limits
	Log    *slog.Logger
	// OnEnd, if set, runs in the transaction in which an agent has ended.
	OnEnd func(context.Context, *store.Tx, Agent) error

	// changed tells [Manager.Watch] that an agent has started, ended or been archived.
	changed notify.Signal
	// typed tells, by agent ID, that a viewer has pressed a key.
	typed notify.Topics
}

// transitions is every legal change of state. An agent that has ended stays so.
var transitions = map[api.AgentState][]api.AgentState{
	api.AgentLaunching: {api.AgentRunning, api.AgentUnknown, api.AgentExited, api.AgentStopped},
	api.AgentUnknown:   {api.AgentRunning, api.AgentExited, api.AgentStopped},
	api.AgentRunning:   {api.AgentExited, api.AgentStopped},
}

// move is a change of state, and what is recorded with it.
type move struct {
	to      api.AgentState
	actor   string
	failure *api.Error
	screen  payloads.Payload
	edit    func(*Agent)
}

// apply is the one way in which an agent's state changes. Several may report the
// same thing, so a move that is no longer legal is dropped, and the agent returned as it is.
func (m *Manager) apply(ctx context.Context, tx *store.Tx, id string, mv move) (Agent, error) {
	agent, err := Get(ctx, tx, id)
	if err != nil || !slices.Contains(transitions[agent.State], mv.to) {
		return agent, err
	}
	agent.State, agent.Error, agent.ScreenHash = mv.to, mv.failure, mv.screen.Hash
	if mv.edit != nil {
		mv.edit(&agent)
	}
	if mv.to.Ended() {
		// The node's own time counts if it can be right, as the agent may have ended during an outage.
		if agent.EndedAt.Before(agent.CreatedAt) || agent.EndedAt.After(tx.Now) {
			agent.EndedAt = tx.Now
		}
		agent.Activity, agent.Direct, agent.StopBy = api.ActivityUnknown, nil, ""
		if err := m.Bus.Leave(ctx, tx, id); err != nil {
			return agent, err
		}
	}
	if err := record(ctx, tx, "agent.state", mv.actor, agent, mv.screen); err != nil {
		return agent, err
	}
	tx.AfterCommit(m.changed.Notify)
	if err := m.save(ctx, tx, agent); err != nil || !mv.to.Ended() || m.OnEnd == nil {
		return agent, err
	}
	if err := m.OnEnd(ctx, tx, agent); err != nil {
		return agent, err
	}
	return Get(ctx, tx, id)
}

func (m *Manager) commit(ctx context.Context, id string, mv move) (Agent, error) {
	return store.Change(ctx, m.Store, func(ctx context.Context, tx *store.Tx) (Agent, error) { return m.apply(ctx, tx, id, mv) })
}

// save stores an agent that was read in this transaction, and announces it. Every change after its admission passes here.
func (m *Manager) save(ctx context.Context, tx *store.Tx, agent Agent) error {
	detail, err := json.Marshal(agent)
	if err != nil {
		return err
	}
	row := db.UpdateAgentParams{ID: agent.ID, State: string(agent.State), Archived: store.Flag(agent.Archived), Detail: string(detail)}
	if err := db.New(tx).UpdateAgent(ctx, row); err != nil {
		return err
	}
	return m.announce(ctx, tx, agent)
}

// SetFate records what has become of the workspace of an agent that was read in this transaction.
func (m *Manager) SetFate(ctx context.Context, tx *store.Tx, agent Agent, fate api.Fate) error {
	agent.Fate = fate
	return m.save(ctx, tx, agent)
}

func (m *Manager) announce(ctx context.Context, tx *store.Tx, agent Agent) error {
	change := api.AgentChange{State: agent.State, Activity: agent.Activity, Run: agent.Run, Crashed: agent.Crashed()}
	if agent.Direct != nil {
		change.Direct = agent.Direct.State
	}
	return m.Events.Publish(ctx, tx, events.Event{Type: api.EventAgentState, Subject: agent.ID, Audience: Audience(agent.Node), Data: change})
}

// Audience is who may see the events of the agents on a node.
func Audience(node string) events.Audience {
	return events.Audience{Scope: api.ScopeAgentsRead, Node: node}
}

func record(ctx context.Context, tx *store.Tx, kind, actor string, agent Agent, payload payloads.Payload) error {
	detail := struct {
		Agent   string         `json:"agent_id"`
		State   api.AgentState `json:"state"`
		Run     string         `json:"run_id"`
		Profile string         `json:"profile_id"`
		Node    string         `json:"node"`
		Exit    *api.AgentExit `json:"exit,omitempty"`
		Crashed bool           `json:"crashed,omitempty"`
		Code    api.Code       `json:"code,omitempty"`
	}{Agent: agent.ID, State: agent.State, Run: agent.Run, Profile: agent.Profile, Node: agent.Node, Exit: agent.Exit, Crashed: agent.Crashed()}
	if agent.Error != nil {
		detail.Code = agent.Error.Code
	}
	_, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Actor: actor, Detail: detail, Payload: payload})
	return err
}

// CheckVacant refuses while an agent may be running on the node.
func CheckVacant(ctx context.Context, tx *store.Tx, node string) error {
	live, err := Live(ctx, tx, node)
	if err != nil || len(live) == 0 {
		return err
	}
	return api.Errorf(api.CodeNodeBusy, "the agent %s (%s) on %s is %s; stop it first with: firefly agent stop %[2]s",
		live[0].Name, live[0].ID, node, live[0].State)
}
