package bus

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (b *Bus) rosterChanged(ctx context.Context, tx *store.Tx, runID string) error {
	members, err := db.New(tx).ListMembers(ctx, runID)
	tx.AfterCommit(func() {
		for _, member := range members {
			b.rosters.Notify(member.Node)
		}
	})
	return err
}

func (b *Bus) roster(ctx context.Context, tx *store.Tx, member db.BusMember) (nodeproto.Roster, error) {
	roster := nodeproto.Roster{Agent: memberOf(member), Run: member.RunID, Limits: b.spoolLimits()}
	rows, err := db.New(tx).ListMembers(ctx, member.RunID)
	for _, row := range rows {
		// A run may stay open for good, so removed agents would fill the roster.
		if row.ID != member.ID && row.Archived == 0 {
			roster.Peers = append(roster.Peers, memberOf(row))
		}
	}
	return roster, err
}

// OpenSpool makes a member's spool on its node. It must precede the agent's start, and may be repeated.
func (b *Bus) OpenSpool(ctx context.Context, agentID string) (nodeproto.Spool, error) {
	roster, err := store.Get(ctx, b.Store, func(ctx context.Context, tx *store.Tx) (nodeproto.Roster, error) {
		member, err := db.New(tx).GetMember(ctx, agentID)
		if err != nil {
			return nodeproto.Roster{}, err
		}
		return b.roster(ctx, tx, member)
	})
	if err != nil {
		return nodeproto.Spool{}, err
	}
	node, err := b.Fleet.Get(roster.Agent.Node)
	if err != nil {
		return nodeproto.Spool{}, err
	}
	// SyncNode may have stored a newer roster meanwhile, so it has the last word.
	defer b.rosters.Notify(node.Name)
	return node.Helper.OpenSpool(ctx, roster)
}

func (b *Bus) spoolLimits() nodeproto.SpoolLimits {
	limits := b.Limits()
	return nodeproto.SpoolLimits{
		InboxMessages: limits.InboxMessages, OutboxMessages: limits.OutboxMessages, BusMessage: int64(limits.BusMessage),
		SpoolFile: int64(limits.SpoolFile), SpoolFiles: limits.SpoolFiles, SpoolSize: int64(limits.SpoolSize), NodeSpools: limits.NodeSpools,
	}
}
