package bus

import (
	"context"
	"errors"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
)

// envelopeOf is a message without its text.
func envelopeOf(ctx context.Context, tx *store.Tx, row db.BusMessage) (api.BusMessage, error) {
	message := api.BusMessage{
		ID: row.ID, Run: row.RunID, Sender: row.Sender, SenderName: row.SenderName, ReplyTo: row.ReplyTo,
		Delivery: api.DeliveryMethod(row.Method), Deliveries: []api.Delivery{}, CreatedAt: store.Time(row.CreatedAt),
	}
	deliveries, err := db.New(tx).ListDeliveries(ctx, row.Seq)
	for _, delivery := range deliveries {
		message.Deliveries = append(message.Deliveries, api.Delivery{
			ID: delivery.ID, Recipient: delivery.Recipient, RecipientName: delivery.RecipientName,
			State: api.DeliveryState(delivery.State), Detail: delivery.Detail, UpdatedAt: store.Time(delivery.UpdatedAt),
		})
	}
	return message, err
}

// textOf is empty, as no message's text can be, once the payload has been pruned.
func textOf(ctx context.Context, tx *store.Tx, row db.BusMessage) (string, error) {
	body, err := payloads.Load[api.Result](ctx, tx, row.TextHash)
	if errors.Is(err, payloads.ErrMissing) {
		return "", nil
	}
	return body.Text, err
}

func messageOf(ctx context.Context, tx *store.Tx, row db.BusMessage) (api.BusMessage, error) {
	message, err := envelopeOf(ctx, tx, row)
	if err == nil {
		message.Text, err = textOf(ctx, tx, row)
	}
	return message, err
}

// GetMessage returns the message with exactly this ID, which must exist.
func GetMessage(ctx context.Context, tx *store.Tx, runID, id string) (api.BusMessage, error) {
	row, err := db.New(tx).GetMessage(ctx, db.GetMessageParams{RunID: runID, ID: id})
	if err != nil {
		return api.BusMessage{}, err
	}
	return messageOf(ctx, tx, row)
}

// maySee reports whether the viewer may use the node of the sender and of every recipient.
func maySee(viewer auth.Principal, members []api.BusMember, message api.BusMessage) bool {
	return len(viewer.Nodes) == 0 || !slices.ContainsFunc(members, func(member api.BusMember) bool {
		receives := func(delivery api.Delivery) bool { return delivery.Recipient == member.ID }
		return (member.ID == message.Sender || slices.ContainsFunc(message.Deliveries, receives)) && viewer.RequireNode(member.Node) != nil
	})
}

// ListMessages returns those of a run's next messages that the viewer may see,
// oldest first, and the place to go on from if there are more.
func ListMessages(ctx context.Context, tx *store.Tx, viewer auth.Principal, run Run, after int64, limit int) (page []api.BusMessage, next int64, err error) {
	members, err := run.members(ctx, tx)
	if err != nil {
		return nil, 0, err
	}
	rows, err := db.New(tx).ListMessages(ctx, db.ListMessagesParams{RunID: run.ID, After: after, MaxRows: int64(limit) + 1})
	if err != nil {
		return nil, 0, err
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].Seq
	}
	for _, row := range rows {
		message, err := messageOf(ctx, tx, row)
		if err != nil {
			return nil, 0, err
		}
		if maySee(viewer, members, message) {
			page = append(page, message)
		}
	}
	return page, next, nil
}

// insertMessage stores a message, all but the payload of its text. Only with a mailbox is a delivery ever pushed to a node.
func insertMessage(ctx context.Context, tx *store.Tx, message api.BusMessage, textHash string, mailbox func(recipient string) string) error {
	seq, err := db.New(tx).InsertMessage(ctx, db.InsertMessageParams{
		RunID: message.Run, ID: message.ID, Sender: message.Sender, SenderName: message.SenderName, TextHash: textHash,
		ReplyTo: message.ReplyTo, Method: string(message.Delivery), CreatedAt: store.Stamp(message.CreatedAt),
	})
	if err != nil {
		return err
	}
	for _, delivery := range message.Deliveries {
		err := db.New(tx).InsertDelivery(ctx, db.InsertDeliveryParams{
			MessageSeq: seq, ID: delivery.ID, Recipient: delivery.Recipient, RecipientName: delivery.RecipientName,
			Mailbox: mailbox(delivery.Recipient), State: string(delivery.State), Detail: delivery.Detail, UpdatedAt: store.Stamp(delivery.UpdatedAt),
		})
		if err != nil {
			return err
		}
	}
	return nil
}
