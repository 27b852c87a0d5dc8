package agents

import (
	"context"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// View returns an agent's public form, without its last screen.
func (m *Manager) View(ctx context.Context, tx *store.Tx, agent Agent) (view api.Agent, err error) {
	view = api.Agent{
		ID: agent.ID, TerminalID: agent.TerminalID, Name: agent.Name, State: agent.State,
		Profile: agent.Profile, ProfileName: agent.ProfileName, Run: agent.Run, RunName: agent.RunName,
		Adapter: agent.Adapter, Version: agent.Version,
		Node: agent.Node, Project: agent.Place.Checkout, Workspace: agent.Place.Dir, Branch: agent.Place.Branch, Fate: agent.Fate,
		Activity: agent.Activity, Direct: agent.Direct, Grant: api.Grant{Principal: agent.Launcher.ID},
		Exit: agent.Exit, Crashed: agent.Crashed(), Error: agent.Error, Warnings: agent.Warnings, CreatedAt: agent.CreatedAt, EndedAt: agent.EndedAt,
	}
	if !agent.State.Ended() {
		view.LastSeen, view.StopRequested = m.Fleet.Link(agent.Node).LastSeen, agent.StopBy != ""
	}
	if _, err := authority(ctx, tx, agent); err != nil {
		lapse, known := errors.AsType[*api.Error](err)
		if !known {
			return view, err
		}
		view.Grant.Lapsed = lapse.Message
	}
	view.Mailbox, err = m.Bus.Mailbox(ctx, tx, agent.ID)
	return view, err
}

// LastScreen returns what an ended agent's terminal last showed, if that is still stored.
func LastScreen(ctx context.Context, tx *store.Tx, agent Agent) (string, error) {
	if agent.ScreenHash == "" {
		return "", nil
	}
	screen, err := payloads.Load[api.Result](ctx, tx, agent.ScreenHash)
	if errors.Is(err, payloads.ErrMissing) {
		return "", nil
	}
	return screen.Text, err
}
