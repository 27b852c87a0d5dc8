package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// What a node may have stored of an exit. It is not trusted to be brief.
const (
	maxScreenBytes = 256 << 10
	maxWordBytes   = 32
)

// Stop ends an agent and all that it started. Stopping it again changes nothing. If its node
// cannot be reached, the request is kept, and [Manager.Watch] carries it out.
func (m *Manager) Stop(ctx context.Context, agent Agent, actor string) (Agent, error) {
	if agent.State == api.AgentExited {
		return agent, api.Errorf(api.CodeInvalidState, "%s has ended already; see how with: firefly agent show %s", agent.Name, agent.ID)
	}
	ctx = context.WithoutCancel(ctx)
	stopped, err := m.ask(ctx, agent, actor, (*spawnerproto.Client).StopTerminal)
	if !retry.IsOutage(err) || agent.Node == api.LocalNode {
		return stopped, err
	}
	return store.Change(ctx, m.Store, func(ctx context.Context, tx *store.Tx) (Agent, error) {
		agent, err := Get(ctx, tx, agent.ID)
		if err != nil || agent.State.Ended() || agent.StopBy != "" {
			return agent, err
		}
		agent.StopBy = actor
		tx.AfterCommit(m.changed.Notify)
		return agent, cmp.Or(record(ctx, tx, "agent.stop_request", actor, agent, payloads.Payload{}), m.save(ctx, tx, agent))
	})
}

// Reconcile asks the node what became of an agent, and of its direct messages. It starts nothing, and leaves the grant as it is.
func (m *Manager) Reconcile(ctx context.Context, agent Agent, actor string) (Agent, error) {
	agent, err := m.ask(ctx, agent, actor, (*spawnerproto.Client).Terminal)
	if err != nil {
		return agent, err
	}
	return agent, m.reconcileDirect(ctx, agent)
}

type terminalCall func(*spawnerproto.Client, context.Context, string) (spawnerproto.Terminal, error)

func (m *Manager) ask(ctx context.Context, agent Agent, actor string, call terminalCall) (Agent, error) {
	if agent.State.Ended() {
		return agent, nil
	}
	if agent.State == api.AgentLaunching {
		return agent, api.Errorf(api.CodeInvalidState, "%s is still being launched; try again in a moment", agent.Name)
	}
	node, err := m.Fleet.Reach(agent.Node)
	if api.HasCode(err, api.CodeNotFound) {
		failure := api.Errorf(api.CodeNotFound, "the node %s was forgotten, so Firefly has lost track of %s; if it still runs there, enrolling the node again under that name ends it",
			agent.Node, agent.Name)
		return m.commit(ctx, agent.ID, move{to: api.AgentExited, actor: actor, failure: failure})
	}
	if err != nil {
		return agent, err
	}
	wait, cancel := context.WithTimeout(ctx, spawnerTimeout)
	defer cancel()
	terminal, err := call(node.Spawner, wait, agent.ID)
	if errors.Is(wait.Err(), context.DeadlineExceeded) && err != nil {
		return agent, api.Errorf(api.CodeUnavailable, "the node %s does not answer, so nothing new is known of %s; see `firefly node list`, and try again", node.Name, agent.Name)
	}
	return m.observed(ctx, node, agent, actor, terminal, err)
}

// observed records a spawner's answer about an agent's terminal.
func (m *Manager) observed(ctx context.Context, node *nodes.Node, agent Agent, actor string, terminal spawnerproto.Terminal, answer error) (Agent, error) {
	missing := api.HasCode(answer, api.CodeNotFound)
	switch {
	case missing && agent.State == api.AgentUnknown:
		failure := api.Errorf(api.CodeWorkerFailed, "%s never started, since its launch was cut off; launch it again", agent.Name)
		return m.commit(ctx, agent.ID, move{to: api.AgentExited, actor: actor, failure: failure})
	case missing:
		terminal.Exit = &spawnerproto.Exit{Cause: spawnerproto.Lost, Code: -1}
	case answer != nil:
		return agent, answer
	case terminal.Exit == nil:
		return m.commit(ctx, agent.ID, move{to: api.AgentRunning, actor: actor})
	}
	return m.ended(ctx, node, agent, actor, *terminal.Exit, terminal.Screen)
}

func (m *Manager) ended(ctx context.Context, node *nodes.Node, agent Agent, actor string, exit spawnerproto.Exit, screen string) (_ Agent, err error) {
	committed, _ := node.Helper.CommitWorkspace(ctx, nodeproto.CommitRequest{ // a failure is among the warnings
		Workspace: agent.Place,
		Message:   fmt.Sprintf("Save the work of %s\n\nThe Firefly agent %s left these changes uncommitted.", agent.Name, agent.ID),
	})
	if ctx.Err() != nil {
		return agent, ctx.Err()
	}
	mv := move{to: api.AgentExited, actor: actor, edit: func(a *Agent) {
		a.Exit = &api.AgentExit{Cause: clip.Start(string(exit.Cause), maxWordBytes), Code: exit.Code, Signal: clip.Start(exit.Signal, maxWordBytes)}
		a.Warnings = append(a.Warnings, committed.Warnings...)
		a.EndedAt = exit.EndedAt
	}}
	if exit.Cause == spawnerproto.Stopped {
		mv.to = api.AgentStopped
	}
	if mv.screen, err = payloads.Of(api.Result{Text: clip.Start(screen, maxScreenBytes)}); err != nil {
		return agent, err
	}
	return m.commit(ctx, agent.ID, mv)
}
