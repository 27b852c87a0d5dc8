package bus

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// backlogRetry is how often an outbox that waits for room in a backlog is tried again.
const backlogRetry = 2 * time.Second

const maxIDBytes = 64

// holds are the agents whose outboxes are left alone, each until a time or,
// since a lapsed grant never returns, until it is archived.
type holds map[string]time.Time

// dropArchived forgets the agents whose outboxes their node no longer reads.
func (h holds) dropArchived(ctx context.Context, tx *store.Tx) error {
	for agent := range h {
		if member, err := db.New(tx).GetMember(ctx, agent); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		} else if member.Archived != 0 {
			delete(h, agent)
		}
	}
	return nil
}

func (r nodeSync) keepCollecting(ctx context.Context) {
	if !r.awaitMembers(ctx) {
		return
	}
	for held := (holds{}); ctx.Err() == nil; {
		_ = retry.Persist(ctx, r.Log.With("node", r.node), "collect messages from a node", func() error { return r.collect(ctx, held) })
	}
}

// awaitMembers leaves a node that has never had an agent in peace.
func (r nodeSync) awaitMembers(ctx context.Context) bool {
	joined, unwatch := r.rosters.Watch(r.node)
	defer unwatch()
	if members, err := store.Get(ctx, r.Store, r.members); err != nil || len(members) > 0 {
		return true
	}
	select {
	case <-joined:
		return true
	case <-ctx.Done():
		return false
	}
}

// collect waits for one batch from the node, commits it, and only then lets the node forget it.
func (r nodeSync) collect(ctx context.Context, held holds) error {
	if len(held) > r.Limits().NodeSpools {
		if err := r.Store.Read(ctx, held.dropArchived); err != nil {
			return fmt.Errorf("look for archived agents: %w", err)
		}
	}
	batch, err := r.nextBatch(ctx, held)
	if err != nil || len(batch) == 0 {
		return err
	}
	settlements, err := store.Change(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (settlements []nodeproto.Settlement, err error) {
		settlements = make([]nodeproto.Settlement, len(batch))
		for i, found := range batch {
			if settlements[i], err = r.takeIn(ctx, tx, r.node, found); err != nil {
				return nil, fmt.Errorf("store what %s has sent: %w", found.Agent, err)
			}
		}
		return settlements, nil
	})
	if err != nil {
		return err
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := r.helper.Settle(call, settlements); err != nil {
		return fmt.Errorf("tell the node what was stored: %w", err)
	}
	for _, settlement := range settlements {
		switch {
		case settlement.Held == nil:
		case settlement.Held.Code == api.CodeQueueFull:
			held[settlement.Agent] = time.Now().Add(backlogRetry)
		default:
			held[settlement.Agent] = time.Time{}
		}
	}
	return nil
}

// nextBatch returns nothing when it is time to try an outbox that waits for room.
func (r nodeSync) nextBatch(ctx context.Context, held holds) ([]nodeproto.Collected, error) {
	var due time.Time
	for agent, until := range held {
		switch {
		case until.IsZero():
		case until.Before(time.Now()):
			delete(held, agent)
		case due.IsZero() || until.Before(due):
			due = until
		}
	}
	wait := ctx
	if !due.IsZero() {
		var cancel context.CancelFunc
		wait, cancel = context.WithDeadline(ctx, due)
		defer cancel()
	}
	batch, err := r.helper.Collect(wait, nodeproto.Collect{Held: slices.Collect(maps.Keys(held))})
	if wait.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return batch, r.checkBatch(batch, held)
}

// checkBatch keeps a faulty node from holding the one writer for long, or keeping the bus spinning.
func (r nodeSync) checkBatch(batch []nodeproto.Collected, held holds) error {
	items := 0
	for _, found := range batch {
		count := len(found.Messages) + len(found.Reports)
		if _, unwanted := held[found.Agent]; count == 0 || len(found.Agent) > maxIDBytes || unwanted && len(found.Messages) > 0 {
			return errors.New("the helper sent what was not asked for")
		}
		items += count
	}
	if items == 0 || items > nodeproto.MaxBatch || len(held) > 2*r.Limits().NodeSpools {
		return errors.New("the helper sent a batch of the wrong size")
	}
	return nil
}
