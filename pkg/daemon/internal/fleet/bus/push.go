package bus

import (
	"context"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// lettersPerPush is one recipient's share, so that a long backlog holds up no other.
const lettersPerPush = 32

func (r nodeSync) keepPushing(ctx context.Context) {
	mail, unwatchMail := r.mail.Watch(r.node)
	defer unwatchMail()
	rosters, unwatchRosters := r.rosters.Watch(r.node)
	defer unwatchRosters()
	var backoff retry.Backoff
	for stale, reloaded := true, r.reloads.Next(); ; {
		err := r.push(ctx, stale)
		again := backoff.After(ctx, r.Log.With("node", r.node), "push messages to a node", err)
		stale = stale && err != nil
		select {
		case <-mail:
		case <-again:
		case <-rosters:
			stale = true
		case <-reloaded:
			stale, reloaded = true, r.reloads.Next()
		case <-ctx.Done():
			return
		}
	}
}

// push sends the node one batch of what waits for it, and records what it has stored.
func (r nodeSync) push(ctx context.Context, withRosters bool) error {
	push, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (push nodeproto.Push, err error) {
		if push.Letters, err = r.letters(ctx, tx); err == nil && withRosters {
			push.Rosters, err = r.liveRosters(ctx, tx)
		}
		return push, err
	})
	if err != nil || len(push.Letters)+len(push.Rosters) == 0 {
		return err
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pushed, err := r.helper.Push(call, push)
	if err != nil {
		return err
	}
	var problems []error
	stored := map[string][]nodeproto.Letter{}
	for agent, letters := range push.Letters {
		count := min(max(pushed.Stored[agent], 0), len(letters))
		if count > 0 {
			stored[agent] = letters[:count]
		}
		if count < len(letters) {
			problems = append(problems, fmt.Errorf("deliver to %s: %.*s", agent, maxDetailRunes, pushed.Problems[agent]))
		}
	}
	for _, roster := range push.Rosters {
		if problem := pushed.Problems[roster.Agent.ID]; problem != "" {
			problems = append(problems, fmt.Errorf("update the spool of %s: %.*s", roster.Agent.ID, maxDetailRunes, problem))
		}
	}
	return errors.Join(append(problems, r.recordStored(ctx, stored))...)
}

func (r nodeSync) recordStored(ctx context.Context, stored map[string][]nodeproto.Letter) error {
	if len(stored) == 0 {
		return nil
	}
	return r.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for agent, letters := range stored {
			if len(letters) == lettersPerPush {
				tx.AfterCommit(func() { r.mail.Notify(r.node) })
			}
			for _, letter := range letters {
				if err := r.observe(ctx, tx, db.BusMember{ID: agent, Node: r.node}, letter.DeliveryID, observation{state: api.DeliveryOnNode, fromNode: true}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (r nodeSync) liveRosters(ctx context.Context, tx *store.Tx) ([]nodeproto.Roster, error) {
	members, err := r.members(ctx, tx)
	if err != nil {
		return nil, err
	}
	var rosters []nodeproto.Roster
	for _, member := range members {
		if member.Ended != 0 {
			continue
		}
		roster, err := r.roster(ctx, tx, member)
		if err != nil {
			return nil, err
		}
		rosters = append(rosters, roster)
	}
	return rosters, nil
}

// letters returns the oldest queued deliveries of each recipient, as far as its inbox has room.
func (r nodeSync) letters(ctx context.Context, tx *store.Tx) (map[string][]nodeproto.Letter, error) {
	recipients, err := db.New(tx).ListRecipientsOnNode(ctx, r.node)
	if err != nil {
		return nil, err
	}
	letters := map[string][]nodeproto.Letter{}
	for _, agent := range recipients {
		unread, err := db.New(tx).CountInInbox(ctx, agent)
		if err != nil {
			return nil, err
		}
		room := min(max(int64(r.Limits().InboxMessages)-unread, 0), lettersPerPush)
		queued, err := db.New(tx).ListQueued(ctx, db.ListQueuedParams{Mailbox: agent, MaxRows: room})
		if err != nil {
			return nil, err
		}
		for _, delivery := range queued {
			letter, err := letterOf(ctx, tx, delivery)
			if err != nil {
				return nil, err
			}
			letters[agent] = append(letters[agent], letter)
		}
	}
	return letters, nil
}

func letterOf(ctx context.Context, tx *store.Tx, delivery db.BusDelivery) (nodeproto.Letter, error) {
	message, err := db.New(tx).GetMessageBySeq(ctx, delivery.MessageSeq)
	if err != nil {
		return nodeproto.Letter{}, err
	}
	text, err := textOf(ctx, tx, message)
	return nodeproto.Letter{
		Seq: delivery.Seq, DeliveryID: delivery.ID, MessageID: message.ID, Run: message.RunID,
		Sender: message.Sender, SenderName: message.SenderName, Delivery: api.DeliveryMethod(message.Method),
		ReplyTo: message.ReplyTo, Text: text, CreatedAt: store.Time(message.CreatedAt),
	}, err
}
