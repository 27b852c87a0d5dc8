package bus

import (
	"cmp"
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Archive moves the spools of a closed run to their nodes' archives, which frees
// their capacity and deletes nothing. If it is cut off, calling it again goes on.
func (b *Bus) Archive(ctx context.Context, runID, actor string) error {
	members, err := store.Change(ctx, b.Store, func(ctx context.Context, tx *store.Tx) ([]db.BusMember, error) {
		return b.beginArchiving(ctx, tx, runID, actor)
	})
	if err != nil {
		return err
	}
	// A node that is away keeps no other from being done.
	var first error
	away := map[string]bool{}
	for _, member := range members {
		if member.Archived != 0 || away[member.Node] {
			continue
		}
		if err := b.archiveSpool(ctx, member); err != nil {
			away[member.Node] = true
			first = cmp.Or[error](first, api.Errorf(api.AsError(err).Code, "cannot archive the mailbox of %s on %s: %v; archive the run again to continue", member.ID, member.Node, err))
		}
	}
	if first != nil {
		return first
	}
	return b.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return b.endArchiving(ctx, tx, runID, actor) })
}

func (b *Bus) beginArchiving(ctx context.Context, tx *store.Tx, runID, actor string) ([]db.BusMember, error) {
	run, err := GetRun(ctx, tx, runID)
	if err != nil {
		return nil, err
	}
	if run.State == api.BusRunOpen {
		return nil, api.Errorf(api.CodeInvalidState, "the run %q is open; first run: firefly bus run close %s", run.Name, run.ID)
	}
	members, err := db.New(tx).ListMembers(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		if member.Ended == 0 {
			return nil, api.Errorf(api.CodeInvalidState,
				"the agent %s is not known to have ended; first run: firefly agent stop %s", cmp.Or(member.Name, member.ID), member.ID)
		}
	}
	if run.State == api.BusRunClosed {
		_, err = b.setRunState(ctx, tx, run, api.BusRunArchiving, actor)
	}
	return members, err
}

// ArchiveMember moves the spool of one ended agent to its node's archive, whatever the state of its run.
func (b *Bus) ArchiveMember(ctx context.Context, agentID string) error {
	member, err := store.Get(ctx, b.Store, func(ctx context.Context, tx *store.Tx) (db.BusMember, error) {
		return db.New(tx).GetMember(ctx, agentID)
	})
	if err != nil || member.Archived != 0 {
		return err
	}
	return b.archiveSpool(ctx, member)
}

func (b *Bus) archiveSpool(ctx context.Context, member db.BusMember) error {
	// A node that has been forgotten keeps its spools where they are.
	if node, err := b.Fleet.Get(member.Node); err == nil {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		if err := node.Helper.ArchiveSpool(call, nodeproto.ArchiveRequest{Agent: member.ID, NodeArchives: b.Limits().NodeArchives}); err != nil {
			return err
		}
	}
	return b.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return b.editMember(ctx, tx, member.ID, func(member *db.BusMember) { member.Archived = 1 })
	})
}

func (b *Bus) endArchiving(ctx context.Context, tx *store.Tx, runID, actor string) error {
	run, err := GetRun(ctx, tx, runID)
	if err != nil || run.State == api.BusRunArchived {
		return err
	}
	for _, hook := range b.archiveHooks {
		if err := hook(ctx, tx, run.ID); err != nil {
			return err
		}
	}
	_, err = b.setRunState(ctx, tx, run, api.BusRunArchived, actor)
	return err
}
