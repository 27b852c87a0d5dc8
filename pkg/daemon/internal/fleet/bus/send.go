package bus

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// operator is the one participant who is on no node.
func operator() api.BusMember { return api.BusMember{ID: api.Operator, Name: api.Operator} }

// Send commits a message from the operator, on the caller's authority.
func (b *Bus) Send(ctx context.Context, tx *store.Tx, caller auth.Principal, run Run, request api.SendBusMessage) (api.BusMessage, error) {
	request.Delivery = cmp.Or(request.Delivery, api.DeliverInbox)
	draft, err := b.draft(ctx, tx, caller, run, operator(), request)
	if err != nil {
		return api.BusMessage{}, err
	}
	return draft.BusMessage, b.commit(ctx, tx, caller, draft)
}

// draft is a message that has passed every check.
type draft struct {
	api.BusMessage
	sender     api.BusMember
	recipients []api.BusMember
}

// mailbox names whose mail a delivery to the recipient is.
func (d draft) mailbox(recipient string) string {
	if recipient == api.Operator {
		return d.Run
	}
	return recipient
}

// draft changes nothing, so that a refusal leaves no trace of its message. It goes to all of its recipients or to none.
func (b *Bus) draft(ctx context.Context, tx *store.Tx, authority auth.Principal, run Run, sender api.BusMember, request api.SendBusMessage) (draft, error) {
	if err := cmp.Or(nodeproto.CheckMessage(request, b.spoolLimits()), run.requireOpen()); err != nil {
		return draft{}, err
	}
	members, err := run.members(ctx, tx)
	if err != nil {
		return draft{}, err
	}
	d := draft{sender: sender, BusMessage: api.BusMessage{
		ID: ids.New("msg"), Run: run.ID, Sender: sender.ID, SenderName: sender.Name,
		Text: request.Text, ReplyTo: strings.TrimSpace(request.ReplyTo), Delivery: request.Delivery, CreatedAt: tx.Now,
	}}
	for _, ref := range request.Recipients {
		recipient, err := findRecipient(authority, members, ref, request.Delivery)
		if err != nil {
			return draft{}, api.AsError(err).WithParam("recipients")
		}
		if !slices.Contains(d.recipients, recipient) {
			d.recipients = append(d.recipients, recipient)
		}
	}
	if err := checkReply(ctx, tx, authority, members, d.BusMessage); err != nil {
		return draft{}, err
	}
	for _, recipient := range d.recipients {
		detail, err := b.checkRoom(ctx, tx, d.mailbox(recipient.ID), recipient)
		if err != nil {
			return draft{}, err
		}
		d.Deliveries = append(d.Deliveries, api.Delivery{
			ID: ids.New("dlv"), Recipient: recipient.ID, RecipientName: recipient.Name, State: api.DeliveryQueued, Detail: detail, UpdatedAt: tx.Now,
		})
	}
	return d, nil
}

func findRecipient(authority auth.Principal, members []api.BusMember, ref string, method api.DeliveryMethod) (api.BusMember, error) {
	if strings.EqualFold(strings.TrimSpace(ref), api.Operator) {
		return operator(), nil
	}
	member, err := findMember(members, ref)
	if err == nil {
		err = authority.RequireNode(member.Node)
	}
	switch name := cmp.Or(member.Name, member.ID); {
	case err != nil:
		return member, err
	case member.Ended:
		return member, api.Errorf(api.CodeRecipientEnded, "%s has ended, so nothing was sent; leave it out of the recipients", name)
	case method == api.DeliverDirect && !member.Direct:
		return member, api.Errorf(api.CodeDirectUnavailable, "%s has no direct adapter, so nothing was sent; use the delivery \"inbox\"", name)
	}
	return member, nil
}

func checkReply(ctx context.Context, tx *store.Tx, authority auth.Principal, members []api.BusMember, message api.BusMessage) error {
	if message.ReplyTo == "" {
		return nil
	}
	unknown := api.Errorf(api.CodeNotFound, "the run has no message %q to reply to; give a message's ID, not a delivery's", message.ReplyTo).WithParam("reply_to")
	row, err := db.New(tx).GetMessage(ctx, db.GetMessageParams{RunID: message.Run, ID: message.ReplyTo})
	if errors.Is(err, sql.ErrNoRows) {
		return unknown
	} else if err != nil {
		return err
	}
	original, err := envelopeOf(ctx, tx, row)
	if err == nil && !maySee(authority, members, original) {
		return unknown
	}
	return err
}

// checkRoom refuses a message past the recipient's backlog, and says so of one that must wait for room in the inbox.
func (b *Bus) checkRoom(ctx context.Context, tx *store.Tx, mailbox string, recipient api.BusMember) (detail string, err error) {
	queued, err := countInState(ctx, tx, mailbox, api.DeliveryQueued)
	if err != nil {
		return "", err
	}
	unread, err := db.New(tx).CountInInbox(ctx, mailbox)
	switch limits := b.Limits(); {
	case err != nil:
		return "", err
	case queued >= int64(limits.BusBacklog):
		return "", api.Errorf(api.CodeQueueFull,
			"%d messages already wait for %s, which is the limit; wait until some are read, or raise limits.bus_backlog", queued, cmp.Or(recipient.Name, recipient.ID))
	case recipient != operator() && unread+queued >= int64(limits.InboxMessages):
		return "the inbox is full (limits.inbox_messages), so this waits until earlier messages are read", nil
	}
	return "", nil
}

func (b *Bus) commit(ctx context.Context, tx *store.Tx, authority auth.Principal, d draft) error {
	text, err := payloads.Of(api.Result{Text: d.Text})
	if err != nil {
		return err
	}
	if err := insertMessage(ctx, tx, d.BusMessage, text.Hash, d.mailbox); err != nil {
		return err
	}
	tx.AfterCommit(func() {
		for _, recipient := range d.recipients {
			b.mail.Notify(recipient.Node)
		}
	})
	return b.record(ctx, tx, audit.Entry{Kind: "bus.send", Provenance: api.ProvenanceCaller, Actor: authority.ID, Payload: text}, change{
		event: api.EventBusMessage, run: d.Run, node: d.sender.Node, BusChange: api.BusChange{MessageID: d.ID, AgentID: d.Sender},
	})
}
