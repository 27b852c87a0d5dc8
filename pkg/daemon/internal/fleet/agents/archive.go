package agents

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents/internal/db"
)

// Archive frees the room of a run's agents, all of which have ended.
func (m *Manager) Archive(ctx context.Context, tx *store.Tx, runID string) error {
	retained, err := All(ctx, tx)
	for _, agent := range retained {
		if agent.Run != runID {
			continue
		}
		if err := m.archive(ctx, tx, agent); err != nil {
			return err
		}
	}
	return err
}

// Remove archives one ended agent, and leaves its run as it is. If it is cut off, calling it again goes on.
func (m *Manager) Remove(ctx context.Context, agent Agent, actor string) (Agent, error) {
	if !agent.State.Ended() {
		return agent, api.Errorf(api.CodeInvalidState, "%s is %s, and only an ended agent can be removed; first run: firefly agent stop %s", agent.Name, agent.State, agent.ID)
	}
	if err := m.Bus.ArchiveMember(ctx, agent.ID); err != nil {
		cause := api.AsError(err)
		return agent, api.Errorf(cause.Code, "cannot archive the mailbox of %s on %s: %s; remove the agent again to continue", agent.Name, agent.Node, cause.Message)
	}
	return agent, m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		current, err := Get(ctx, tx, agent.ID)
		if err != nil || current.Archived {
			return err
		}
		if err := record(ctx, tx, "agent.remove", actor, current, payloads.Payload{}); err != nil {
			return err
		}
		return m.archive(ctx, tx, current)
	})
}

// archive keeps the agent's record, since its worktree may yet be merged or cleaned.
func (m *Manager) archive(ctx context.Context, tx *store.Tx, agent Agent) error {
	agent.Archived = true
	if err := m.save(ctx, tx, agent); err != nil {
		return err
	}
	tx.AfterCommit(m.changed.Notify)
	return db.New(tx).DeleteUnusedReplacedProfiles(ctx)
}
