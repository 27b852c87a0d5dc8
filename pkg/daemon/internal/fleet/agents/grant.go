package agents

import (
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// grantOf is the authority that a launch binds. The owner's is a grant of its
// own, so that it outlasts the sign-in that was used, and can only send.
func grantOf(launcher auth.Principal) auth.Principal {
	if launcher.IsOwner() {
		return auth.Principal{ID: auth.Owner().ID, Scopes: []api.Scope{api.ScopeBusSend}, Nodes: launcher.Nodes}
	}
	return launcher
}

// Authority returns the principal under which an agent's messages are published,
// or an *api.Error that says why they no longer are. It is never transferred.
func Authority(ctx context.Context, tx *store.Tx, id string) (auth.Principal, error) {
	agent, err := Get(ctx, tx, id)
	if err != nil {
		return auth.Principal{}, err
	}
	return authority(ctx, tx, agent)
}

// authority outlasts an agent that exits by itself, whose last message may still be on its way.
func authority(ctx context.Context, tx *store.Tx, agent Agent) (auth.Principal, error) {
	switch {
	case agent.Revoked:
		return auth.Principal{}, api.Errorf(api.CodeForbidden, "the owner has revoked the permission of %s to send messages", agent.Name)
	case agent.State == api.AgentStopped:
		return auth.Principal{}, api.Errorf(api.CodeForbidden, "%s has been stopped, so it can no longer send messages", agent.Name)
	}
	return auth.Current(ctx, tx, agent.Launcher)
}

// Outlasting returns the live agents that a token launched, and that hold a grant of their own.
func Outlasting(ctx context.Context, tx *store.Tx, tokenID string) (found []api.AgentRef, _ error) {
	live, err := Live(ctx, tx, "")
	for _, agent := range slices.Backward(live) {
		if agent.LaunchToken == tokenID && agent.Launcher.ID != tokenID && !agent.Revoked {
			found = append(found, api.AgentRef{ID: agent.ID, Name: agent.Name})
		}
	}
	return found, err
}

// Revoke ends an agent's grant for good. The agent keeps running, and receiving.
func (m *Manager) Revoke(ctx context.Context, tx *store.Tx, agent Agent, actor string) (Agent, error) {
	if agent.Revoked {
		return agent, nil
	}
	agent.Revoked = true
	if err := record(ctx, tx, "agent.revoke", actor, agent, payloads.Payload{}); err != nil {
		return agent, err
	}
	return agent, m.save(ctx, tx, agent)
}
