package agents

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const (
	maxSessionBytes = 128
	maxReasonBytes  = 1000
	// runtimePause bounds how often a node can make the controller commit.
	runtimePause = 20 * time.Millisecond
	// runtimeTimeout bounds a question that the node passes on to a runtime.
	runtimeTimeout = time.Minute
)

// FollowRuntimes stores the activity and the binding of each agent on a node as they
// change, until ctx ends. It alone stores their reports, so an older one never replaces a newer.
func (m *Manager) FollowRuntimes(ctx context.Context, node *nodes.Node) {
	for revision := ""; ctx.Err() == nil; time.Sleep(runtimePause) {
		m.persist(ctx, node, func() error {
			runtimes, err := node.Helper.AwaitRuntimes(ctx, revision)
			if err == nil && len(runtimes.Agents) > 0 {
				err = m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return m.setRuntimes(ctx, tx, node, runtimes.Agents) })
			}
			if err == nil {
				revision = runtimes.Revision
			}
			return err
		})
	}
}

// setRuntimes takes a node's word only for its own agents, and only in known terms.
func (m *Manager) setRuntimes(ctx context.Context, tx *store.Tx, node *nodes.Node, runtimes []nodeproto.Runtime) error {
	live, err := Live(ctx, tx, node.Name)
	if err != nil {
		return err
	}
	for _, agent := range live {
		i := slices.IndexFunc(runtimes, func(runtime nodeproto.Runtime) bool { return runtime.AgentID == agent.ID })
		if i < 0 || agent.Adapter == api.AdapterGeneric {
			continue
		}
		activity, direct := runtimes[i].Activity, runtimes[i].Direct
		if !slices.Contains([]api.Activity{api.ActivityWorking, api.ActivityIdle, api.ActivityNeedsInput}, activity) {
			activity = api.ActivityUnknown
		}
		if !slices.Contains([]api.DirectState{api.DirectStarting, api.DirectReady, api.DirectSuspended}, direct.State) {
			direct.State = api.DirectUnavailable
		}
		direct.Reason = clip.Start(direct.Reason, maxReasonBytes)
		direct.SessionID, direct.ObservedSessionID = clip.Start(direct.SessionID, maxSessionBytes), clip.Start(direct.ObservedSessionID, maxSessionBytes)
		if err := m.setRuntime(ctx, tx, agent.ID, activity, &direct); err != nil {
			return err
		}
	}
	return nil
}

// Rebind has an agent's direct messages go to the session that its runtime now shows.
func (m *Manager) Rebind(ctx context.Context, agent Agent, actor, session string) (Agent, error) {
	if agent.State != api.AgentRunning {
		return agent, api.Errorf(api.CodeInvalidState, "%s is %s, and only a running agent can be rebound", agent.Name, agent.State)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), runtimeTimeout)
	defer cancel()
	err := m.askRuntime(agent, func(helper *nodeproto.Client) error {
		_, err := helper.Rebind(ctx, nodeproto.Rebinding{AgentID: agent.ID, Session: session})
		return err
	})
	if err != nil {
		return agent, err
	}
	err = m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := audit.Append(ctx, tx, audit.Entry{Kind: "agent.rebind", Actor: actor, Detail: map[string]string{"agent_id": agent.ID, "session": session}})
		return err
	})
	if err != nil {
		return agent, err
	}
	return m.awaitBinding(ctx, agent.ID, session)
}

// awaitBinding gives [Manager.FollowRuntimes] a moment to store a rebind, so that its answer shows it.
func (m *Manager) awaitBinding(ctx context.Context, id, session string) (Agent, error) {
	for patience := time.After(5 * time.Second); ; {
		committed := m.Store.Committed()
		agent, err := store.Get(ctx, m.Store, func(ctx context.Context, tx *store.Tx) (Agent, error) { return Get(ctx, tx, id) })
		if err != nil || agent.Direct == nil || agent.Direct.State == api.DirectReady && agent.Direct.SessionID == session {
			return agent, err
		}
		select {
		case <-committed:
		case <-patience:
			return agent, nil
		}
	}
}

// reconcileDirect has a running agent's open direct deliveries settled. The outcomes come over the bus.
func (m *Manager) reconcileDirect(ctx context.Context, agent Agent) error {
	if agent.State != api.AgentRunning || !takesDirect(agent.Direct) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, runtimeTimeout)
	defer cancel()
	return m.askRuntime(agent, func(helper *nodeproto.Client) error { return helper.ReconcileDirect(ctx, agent.ID) })
}

func (m *Manager) askRuntime(agent Agent, ask func(*nodeproto.Client) error) error {
	node, err := m.Fleet.Reach(agent.Node)
	if err != nil {
		return err
	}
	if err = ask(node.Helper); errors.Is(err, context.DeadlineExceeded) {
		return api.Errorf(api.CodeUnavailable, "the node %s does not answer about %s; see `firefly node list`, and try again", node.Name, agent.Name)
	}
	return err
}

// setRuntime stores what an agent's runtime reports of itself. A late report of an ended agent is dropped.
func (m *Manager) setRuntime(ctx context.Context, tx *store.Tx, id string, activity api.Activity, direct *api.DirectDelivery) error {
	agent, err := Get(ctx, tx, id)
	if err != nil || agent.State.Ended() {
		return err
	}
	wasAtPrompt := agent.AtPrompt
	if agent.AtPrompt = wasAtPrompt && activity == api.ActivityUnknown; agent.AtPrompt {
		activity = api.ActivityNeedsInput
	}
	sameDirect := direct == agent.Direct || direct != nil && agent.Direct != nil && *direct == *agent.Direct
	if sameDirect && activity == agent.Activity && agent.AtPrompt == wasAtPrompt {
		return nil
	}
	if takesDirect(direct) != takesDirect(agent.Direct) {
		if err := m.Bus.SetDirect(ctx, tx, id, takesDirect(direct)); err != nil {
			return err
		}
	}
	agent.Activity, agent.Direct = activity, direct
	return m.save(ctx, tx, agent)
}

func takesDirect(direct *api.DirectDelivery) bool {
	return direct != nil && direct.State != api.DirectUnavailable
}
