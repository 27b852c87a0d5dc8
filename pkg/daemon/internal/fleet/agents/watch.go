package agents

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// Watch records the end of each running agent on a node, until ctx ends. The
// spawner pushes exits, so an idle agent costs one parked call.
func (m *Manager) Watch(ctx context.Context, node *nodes.Node) {
	var waiters sync.WaitGroup
	defer waiters.Wait()
	stopping := map[string]bool{}
	for watched := map[string]bool{}; ctx.Err() == nil; {
		changed := m.changed.Next()
		m.persist(ctx, node, func() error {
			live, err := store.Get(ctx, m.Store, func(ctx context.Context, tx *store.Tx) ([]Agent, error) { return Live(ctx, tx, node.Name) })
			if err != nil {
				return err
			}
			before := watched
			watched = map[string]bool{}
			for _, agent := range live {
				if watched[agent.ID] = agent.State == api.AgentRunning; watched[agent.ID] && !before[agent.ID] {
					waiters.Go(func() { m.follow(ctx, node, agent) })
				}
				if agent.StopBy != "" && !stopping[agent.ID] {
					stopping[agent.ID] = true
					waiters.Go(func() { m.persist(ctx, node, func() error { return m.carryOutStop(ctx, agent) }) })
				}
			}
			return nil
		})
		if err := m.sweep(ctx, node); err != nil && ctx.Err() == nil {
			m.Log.Warn("cannot clear away the terminals of ended agents", "node", node.Name, "error", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// follow returns when the agent or ctx has ended.
func (m *Manager) follow(ctx context.Context, node *nodes.Node, agent Agent) {
	var prompts sync.WaitGroup
	defer prompts.Wait()
	running, ended := context.WithCancel(ctx)
	defer ended()
	if agent.Adapter != api.AdapterGeneric {
		prompts.Go(func() { m.watchPrompts(running, node, agent.ID) })
	}
	m.persist(ctx, node, func() error { return m.awaitExit(ctx, node, agent) })
}

// persist repeats do until it succeeds or ctx ends.
func (m *Manager) persist(ctx context.Context, node *nodes.Node, do func() error) {
	_ = retry.Persist(ctx, m.Log.With("node", node.Name), "follow the agents of a node", do)
}

func (m *Manager) carryOutStop(ctx context.Context, agent Agent) error {
	_, err := m.ask(ctx, agent, agent.StopBy, (*spawnerproto.Client).StopTerminal)
	return err
}

func (m *Manager) awaitExit(ctx context.Context, node *nodes.Node, agent Agent) error {
	terminal, err := node.Spawner.AwaitExit(ctx, agent.ID)
	_, err = m.observed(ctx, node, agent, "", terminal, err)
	return err
}

// sweep releases the terminals of archived agents, and ends one whose launch reached
// the node only after it had been given up on. A terminal with no record at all, as
// after a restore, is left running.
func (m *Manager) sweep(ctx context.Context, node *nodes.Node) error {
	terminals, err := node.Spawner.Terminals(ctx)
	if err != nil {
		return err
	}
	for _, terminal := range terminals {
		if err := m.releaseIfEnded(ctx, node, terminal); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) releaseIfEnded(ctx context.Context, node *nodes.Node, terminal spawnerproto.Worker) error {
	agent, err := store.Get(ctx, m.Store, func(ctx context.Context, tx *store.Tx) (Agent, error) { return Get(ctx, tx, terminal.ID) })
	switch {
	case api.HasCode(err, api.CodeNotFound):
		return nil
	case err != nil:
		return err
	case agent.Archived || agent.State.Ended() && terminal.Exit == nil:
		return node.Spawner.ReleaseTerminal(ctx, terminal.ID)
	}
	return nil
}
