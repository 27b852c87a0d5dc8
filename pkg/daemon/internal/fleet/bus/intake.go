package bus

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// maxDetailRunes bounds an explanation that a node gives.
const maxDetailRunes = 500

// takeIn commits what a node has collected from one agent, and returns what to tell it.
func (b *Bus) takeIn(ctx context.Context, tx *store.Tx, node string, found nodeproto.Collected) (nodeproto.Settlement, error) {
	settlement := nodeproto.Settlement{Agent: found.Agent, Reports: found.Reports}
	member, err := db.New(tx).GetMember(ctx, found.Agent)
	if errors.Is(err, sql.ErrNoRows) || err == nil && (member.Node != node || member.Archived != 0) {
		settlement.Held = api.Errorf(api.CodeForbidden, "the controller has no such agent on this node")
		return settlement, nil
	} else if err != nil {
		return settlement, err
	}
	for _, report := range found.Reports {
		seen := observation{state: report.State, detail: fmt.Sprintf("%.*s", maxDetailRunes, report.Detail), fromNode: true}
		if err := b.observe(ctx, tx, member, report.DeliveryID, seen); err != nil {
			return settlement, err
		}
	}
	for _, outgoing := range found.Messages {
		receipt, err := b.publish(ctx, tx, member, outgoing)
		// Later messages wait too, to keep their order.
		if hold, held := errors.AsType[heldError](err); held {
			settlement.Held = hold.why
			break
		} else if err != nil {
			return settlement, err
		}
		receipt.File = outgoing.File
		settlement.Receipts = append(settlement.Receipts, receipt)
	}
	return settlement, nil
}

// observe takes a node's word on a delivery, if that is to the member.
func (b *Bus) observe(ctx context.Context, tx *store.Tx, member db.BusMember, deliveryID string, seen observation) error {
	delivery, err := db.New(tx).GetDelivery(ctx, db.GetDeliveryParams{ID: deliveryID, Mailbox: member.ID})
	if errors.Is(err, sql.ErrNoRows) || seen.state == api.DeliveryCanceled {
		return nil
	} else if err != nil {
		return err
	}
	return b.advance(ctx, tx, delivery, member.Node, seen)
}

// heldError leaves a message on its node, neither published nor refused.
type heldError struct{ why *api.Error }

func (e heldError) Error() string { return e.why.Message }

// publish stores or refuses an agent's message. Given the same one again, it gives the same answer.
func (b *Bus) publish(ctx context.Context, tx *store.Tx, member db.BusMember, outgoing nodeproto.Outgoing) (nodeproto.Receipt, error) {
	if fault := nodeproto.CheckKey(outgoing.IdempotencyKey); fault != nil {
		why := cmp.Or(outgoing.Fault, fault.Error())
		return b.refuse(ctx, tx, member, fmt.Sprintf("%.128s", outgoing.File), api.Errorf(api.CodeInvalidRequest, "a file in the outbox is no message: %.*s", maxDetailRunes, why))
	}
	body, err := idempotency.Encode(outgoing.SendBusMessage)
	if err != nil {
		return nodeproto.Receipt{}, err
	}
	key, err := idempotency.NewKey(member.ID, "bus_send", outgoing.IdempotencyKey, body)
	if err != nil {
		return nodeproto.Receipt{}, err
	}
	var checked draft
	var authority auth.Principal
	id, err := key.Find(ctx, tx)
	if err == nil && id == "" {
		authority, checked, err = b.check(ctx, tx, member, outgoing.OutboxMessage)
	}
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return b.refuse(ctx, tx, member, outgoing.IdempotencyKey, refusal)
	}
	if err == nil && id == "" {
		id, err = key.Once(ctx, tx, func() (string, error) { return checked.ID, b.commit(ctx, tx, authority, checked) })
	}
	if err != nil {
		return nodeproto.Receipt{}, err
	}
	message, err := GetMessage(ctx, tx, member.RunID, id)
	message.Text = "" // the node has it
	return nodeproto.Receipt{Message: &message}, err
}

// check returns a heldError for what may pass or is the owner's to look into, and an *api.Error for what never will.
func (b *Bus) check(ctx context.Context, tx *store.Tx, member db.BusMember, message api.OutboxMessage) (auth.Principal, draft, error) {
	earlier, err := findRefusal(ctx, tx, member.ID, message.IdempotencyKey)
	if err != nil {
		return auth.Principal{}, draft{}, err
	} else if earlier != nil {
		return auth.Principal{}, draft{}, api.Errorf(earlier.Code, "%s", earlier.Detail)
	}
	authority, err := b.Authority(ctx, tx, member.ID)
	if err == nil {
		err = cmp.Or(authority.Require(api.ScopeBusSend), authority.RequireNode(member.Node))
	}
	if lapse, lapsed := errors.AsType[*api.Error](err); lapsed {
		return authority, draft{}, heldError{api.Errorf(api.CodeForbidden, "the agent may no longer send, so its messages stay on its node: %v", lapse)}
	} else if err != nil {
		return authority, draft{}, err
	}
	run, err := GetRun(ctx, tx, member.RunID)
	if err != nil {
		return authority, draft{}, err
	}
	checked, err := b.draft(ctx, tx, authority, run, memberOf(member), message.SendBusMessage)
	if api.HasCode(err, api.CodeQueueFull) {
		err = heldError{api.AsError(err)}
	}
	return authority, checked, err
}

func (b *Bus) refuse(ctx context.Context, tx *store.Tx, member db.BusMember, key string, why *api.Error) (nodeproto.Receipt, error) {
	if earlier, err := findRefusal(ctx, tx, member.ID, key); earlier != nil || err != nil {
		return nodeproto.Receipt{Refusal: earlier}, err
	}
	err := db.New(tx).InsertRefusal(ctx, db.InsertRefusalParams{Sender: member.ID, MessageKey: key, Code: string(why.Code), Detail: why.Message, Time: store.Stamp(tx.Now)})
	if err != nil {
		return nodeproto.Receipt{}, err
	}
	return nodeproto.Receipt{Refusal: &api.Refusal{ID: key, Code: why.Code, Detail: why.Message, Time: tx.Now}},
		b.record(ctx, tx, audit.Entry{Kind: "bus.refuse"}, change{
			event: api.EventBusRefusal, run: member.RunID, node: member.Node, BusChange: api.BusChange{AgentID: member.ID},
		})
}

// findRefusal returns nil if the key has not been refused.
func findRefusal(ctx context.Context, tx *store.Tx, sender, key string) (*api.Refusal, error) {
	row, err := db.New(tx).GetRefusal(ctx, db.GetRefusalParams{Sender: sender, MessageKey: key})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return refusalOf(row), nil
}

func refusalOf(row db.BusRefusal) *api.Refusal {
	return &api.Refusal{ID: row.MessageKey, Code: api.Code(row.Code), Detail: row.Detail, Time: store.Time(row.Time)}
}
