package bus

import (
	"context"
	"math"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
)

// successors is every legal move of a delivery. Any other observation is stale or
// a repeat. A node's word may overtake the answer to the push that it follows, and
// what a node has seen outranks the controller's having given up.
var successors = map[api.DeliveryState][]api.DeliveryState{
	api.DeliveryQueued:    {api.DeliveryOnNode, api.DeliveryRead, api.DeliveryUncertain, api.DeliverySubmitted, api.DeliveryIncluded, api.DeliveryFailed, api.DeliveryCanceled},
	api.DeliveryCanceled:  {api.DeliveryOnNode, api.DeliveryRead, api.DeliveryUncertain, api.DeliverySubmitted, api.DeliveryIncluded},
	api.DeliveryOnNode:    {api.DeliveryRead, api.DeliveryUncertain, api.DeliverySubmitted, api.DeliveryIncluded, api.DeliveryFailed},
	api.DeliveryUncertain: {api.DeliveryRead, api.DeliverySubmitted, api.DeliveryIncluded, api.DeliveryFailed},
	api.DeliverySubmitted: {api.DeliveryRead, api.DeliveryUncertain, api.DeliveryIncluded, api.DeliveryFailed},
	api.DeliveryFailed:    {api.DeliveryRead, api.DeliveryIncluded},
	api.DeliveryRead:      {api.DeliveryIncluded},
}

// observation is what has been learned of a delivery.
type observation struct {
	state  api.DeliveryState
	detail string
	// fromNode is set if it is a node's word, so that the letter is known to be there.
	fromNode bool
	actor    string
}

// advance is the one way in which a delivery's state changes. Its recipient is on node.
func (b *Bus) advance(ctx context.Context, tx *store.Tx, delivery db.BusDelivery, node string, seen observation) error {
	if !slices.Contains(successors[api.DeliveryState(delivery.State)], seen.state) {
		return nil
	}
	inInbox := seen.fromNode && seen.state != api.DeliveryRead && seen.state != api.DeliveryIncluded
	err := db.New(tx).UpdateDelivery(ctx, db.UpdateDeliveryParams{
		Seq: delivery.Seq, State: string(seen.state), Detail: seen.detail, InInbox: store.Flag(inInbox), UpdatedAt: store.Stamp(tx.Now),
	})
	if err != nil {
		return err
	}
	if delivery.InInbox != 0 && !inInbox {
		tx.AfterCommit(func() { b.mail.Notify(node) })
	}
	message, err := db.New(tx).GetMessageBySeq(ctx, delivery.MessageSeq)
	if err != nil {
		return err
	}
	entry := audit.Entry{Kind: "bus.delivery", Actor: seen.actor}
	if seen.fromNode {
		entry.Provenance = api.ProvenanceNative
	}
	return b.record(ctx, tx, entry, change{
		event: api.EventBusDelivery, run: message.RunID, node: node,
		BusChange: api.BusChange{MessageID: message.ID, DeliveryID: delivery.ID, AgentID: delivery.Recipient, State: string(seen.state)},
	})
}

// MarkRead records that the operator has seen the run's messages to them, as far as the reader may see those.
func (b *Bus) MarkRead(ctx context.Context, tx *store.Tx, reader auth.Principal, run Run) error {
	members, err := run.members(ctx, tx)
	if err != nil {
		return err
	}
	unread, err := db.New(tx).ListQueued(ctx, db.ListQueuedParams{Mailbox: run.ID, MaxRows: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, delivery := range unread {
		row, err := db.New(tx).GetMessageBySeq(ctx, delivery.MessageSeq)
		if err != nil {
			return err
		}
		message, err := envelopeOf(ctx, tx, row)
		if err == nil && maySee(reader, members, message) {
			err = b.advance(ctx, tx, delivery, "", observation{state: api.DeliveryRead, actor: reader.ID})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func countInState(ctx context.Context, tx *store.Tx, mailbox string, state api.DeliveryState) (int64, error) {
	return db.New(tx).CountInState(ctx, db.CountInStateParams{Mailbox: mailbox, State: string(state)})
}

// Counts returns how many deliveries to agents that are not archived are in each state.
func Counts(ctx context.Context, tx *store.Tx) (map[api.DeliveryState]int64, error) {
	rows, err := db.New(tx).CountCurrentDeliveries(ctx)
	counts := map[api.DeliveryState]int64{}
	for _, row := range rows {
		counts[api.DeliveryState(row.State)] = row.Deliveries
	}
	return counts, err
}
