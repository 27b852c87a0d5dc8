package bus

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
)

// minPrefix keeps a misspelt name from passing for the start of an ID.
const minPrefix = 4

func memberOf(row db.BusMember) api.BusMember {
	return api.BusMember{ID: row.ID, Name: row.Name, Node: row.Node, Direct: row.Direct != 0, Ended: row.Ended != 0}
}

// Join enrols an agent in a run, in the transaction of its launch.
func (b *Bus) Join(ctx context.Context, tx *store.Tx, runID string, member api.BusMember) error {
	run, err := GetRun(ctx, tx, runID)
	if err != nil {
		return err
	}
	if err := run.requireOpen(); err != nil {
		return err
	}
	members, err := run.members(ctx, tx)
	if err != nil {
		return err
	}
	member.Name = ids.Plain(member.Name)
	taken := func(other api.BusMember) bool { return !other.Ended && other.Name == member.Name }
	if strings.EqualFold(member.Name, api.Operator) || member.Name != "" && slices.ContainsFunc(members, taken) {
		return api.Errorf(api.CodeNameTaken, "the name %q is taken in the run %q; choose another", member.Name, run.Name).WithParam("name")
	}
	err = db.New(tx).InsertMember(ctx, db.InsertMemberParams{ID: member.ID, RunID: run.ID, Name: member.Name, Node: member.Node, Direct: store.Flag(member.Direct)})
	if err != nil {
		return err
	}
	return b.rosterChanged(ctx, tx, run.ID)
}

// SetDirect says whether an agent takes direct deliveries.
func (b *Bus) SetDirect(ctx context.Context, tx *store.Tx, agentID string, direct bool) error {
	return b.editMember(ctx, tx, agentID, func(member *db.BusMember) { member.Direct = store.Flag(direct) })
}

// Leave records that an agent has ended, and cancels the deliveries that had not reached its node.
func (b *Bus) Leave(ctx context.Context, tx *store.Tx, agentID string) error {
	member, err := db.New(tx).GetMember(ctx, agentID)
	if err != nil {
		return err
	}
	queued, err := db.New(tx).ListQueued(ctx, db.ListQueuedParams{Mailbox: agentID, MaxRows: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, delivery := range queued {
		if err := b.advance(ctx, tx, delivery, member.Node, observation{state: api.DeliveryCanceled, detail: "the recipient has ended"}); err != nil {
			return err
		}
	}
	return b.editMember(ctx, tx, agentID, func(member *db.BusMember) { member.Ended = 1 })
}

func (b *Bus) editMember(ctx context.Context, tx *store.Tx, agentID string, edit func(*db.BusMember)) error {
	before, err := db.New(tx).GetMember(ctx, agentID)
	if err != nil {
		return err
	}
	member := before
	if edit(&member); member == before {
		return nil
	}
	if err := db.New(tx).UpdateMember(ctx, db.UpdateMemberParams{ID: agentID, Direct: member.Direct, Ended: member.Ended, Archived: member.Archived}); err != nil {
		return err
	}
	return b.rosterChanged(ctx, tx, member.RunID)
}

// findMember returns the member with the given ID, name or unique ID prefix. Of
// those who have had a name, it stands for the latest.
func findMember(members []api.BusMember, ref string) (api.BusMember, error) {
	ref = ids.Plain(ref)
	if i := slices.IndexFunc(members, func(member api.BusMember) bool { return member.ID == ref }); i >= 0 {
		return members[i], nil
	}
	var begun []api.BusMember
	for _, member := range slices.Backward(members) {
		kind, random, _ := strings.Cut(member.ID, "_")
		prefix := strings.TrimPrefix(strings.ToLower(ref), kind+"_")
		if ref != "" && member.Name == ref {
			return member, nil
		}
		if prefix != "" && len(ref) >= minPrefix && strings.HasPrefix(random, prefix) {
			begun = append(begun, member)
		}
	}
	return ids.Only(begun, func(m api.BusMember) string { return m.ID }, ref, "agents",
		api.Errorf(api.CodeNotFound, "the run has no agent %q; a message goes only to the agents of its run, or to %q", ref, api.Operator))
}

// FindMember returns an agent of a run, archived or not.
func FindMember(ctx context.Context, tx *store.Tx, run Run, ref string) (api.BusMember, error) {
	members, err := Run{ID: run.ID}.members(ctx, tx)
	if err != nil {
		return api.BusMember{}, err
	}
	return findMember(members, ref)
}

// Mailbox returns the state of an agent's inbox and outbox.
func (b *Bus) Mailbox(ctx context.Context, tx *store.Tx, agentID string) (box api.Mailbox, err error) {
	if box.Unread, err = db.New(tx).CountInInbox(ctx, agentID); err != nil {
		return box, err
	}
	if box.Queued, err = countInState(ctx, tx, agentID, api.DeliveryQueued); err != nil {
		return box, err
	}
	box.Full = box.Unread >= int64(b.Limits().InboxMessages)
	refusals, err := db.New(tx).ListRefusals(ctx, agentID)
	for _, row := range refusals {
		box.Refusals = append(box.Refusals, *refusalOf(row))
	}
	return box, err
}
