package landing

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Run keeps a goroutine at each queue that has work, until ctx ends.
func (q *Queues) Run(ctx context.Context) error {
	var goroutines sync.WaitGroup
	defer goroutines.Wait()
	served, drained := map[string]bool{}, make(chan string)
	var backoff retry.Backoff
	for {
		changed := q.changed.Next()
		queues, err := store.Get(ctx, q.Store, func(ctx context.Context, tx *store.Tx) ([]string, error) { return db.New(tx).ListQueues(ctx) })
		for _, queue := range queues {
			if served[queue] {
				continue
			}
			served[queue] = true
			goroutines.Go(func() {
				q.drain(ctx, queue)
				select {
				case drained <- queue:
				case <-ctx.Done():
				}
			})
		}
		select {
		case <-changed:
		case queue := <-drained:
			delete(served, queue)
		case <-backoff.After(ctx, q.Log, "look for work to land", err):
		case <-ctx.Done():
			return nil
		}
	}
}

func (q *Queues) drain(ctx context.Context, queue string) {
	var waited time.Duration
	for more := true; more && ctx.Err() == nil; {
		// It fails only once ctx has ended.
		_ = retry.Persist(ctx, q.Log.With("queue", queue), "go on with a landing", func() (err error) {
			s := &step{Queues: q, queue: queue, waited: &waited}
			more, err = s.take(ctx)
			return err
		})
	}
}

// step is one move of one queue, from what is stored to what is stored next.
type step struct {
	*Queues
	queue   string
	node    *nodes.Node
	entries []entry
	progress
	// waited is how long the queue has been waiting for its checkout.
	waited *time.Duration
}

// take reports whether the queue has more to do.
func (s *step) take(ctx context.Context) (more bool, err error) {
	changed := s.changed.Next()
	if err := s.load(ctx); err != nil {
		return true, err
	}
	if s.node, err = s.Fleet.Get(nodeOf(s.queue)); err != nil { // it was forgotten by force
		s.progress = progress{}
	}
	switch {
	case len(s.entries) == 0 && s.Stack == nil:
		return false, s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return db.New(tx).DeleteProgress(ctx, s.queue) })
	case err != nil:
	case s.Trial != nil:
		return true, s.try(ctx)
	case s.Sealed:
		err = s.advance(ctx, changed)
	case slices.ContainsFunc(s.entries, func(e entry) bool { return e.Landed != nil }):
		return true, s.clean(ctx)
	case s.Stack == nil:
		err = s.stack(ctx)
	case s.isStale():
		s.dropStack()
		err = s.write(ctx)
	default:
		err = s.decide(ctx)
	}
	if refusal := scheduler.Refusal(err); refusal != nil && ctx.Err() == nil {
		err = s.turnAwayAll(ctx, refusal)
	}
	return true, err
}

func (s *step) load(ctx context.Context) error {
	return s.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if s.entries, err = fromRows(db.New(tx).ListQueue(ctx, s.queue)); err != nil {
			return err
		}
		s.progress, err = loadProgress(ctx, tx, s.queue)
		return err
	})
}

// members returns the entries of the stack's layers, in their order, less any that have been withdrawn.
func (s *step) members() []entry {
	return slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return s.Members[e.id()] != e.seq })
}

func (s *step) isStale() bool { return len(s.members()) < len(s.Members) }

// write commits the queue's progress together with what follows from it.
func (s *step) write(ctx context.Context, writes ...store.Func) error {
	detail, err := json.Marshal(s.progress)
	if err != nil {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		for _, write := range writes {
			if err := write(ctx, tx); err != nil {
				return err
			}
		}
		return db.New(tx).PutProgress(ctx, db.PutProgressParams{Queue: s.queue, Detail: string(detail)})
	})
}

// each returns a write that changes the work of those entries which are still in the queue.
func (s *step) each(entries []entry, change func(context.Context, *store.Tx, entry, *Work) error) store.Func {
	return func(ctx context.Context, tx *store.Tx) error {
		present, err := fromRows(db.New(tx).ListQueue(ctx, s.queue))
		for _, e := range entries {
			if !slices.ContainsFunc(present, func(p entry) bool { return p.seq == e.seq }) {
				continue
			}
			work, err := s.Load(ctx, tx, e.Kind, e.id())
			if err == nil {
				err = change(ctx, tx, e, work)
			}
			if err != nil {
				return err
			}
		}
		return err
	}
}

// mark returns a write that shows where some entries stand.
func (s *step) mark(entries []entry, state api.LandingState, message string) store.Func {
	return s.each(entries, func(ctx context.Context, tx *store.Tx, _ entry, work *Work) error {
		if landing := (api.Landing{State: state, Branch: work.Place.Target, Message: message}); *work.Landing != landing {
			return s.show(ctx, tx, work, &landing)
		}
		return nil
	})
}
