package prune

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// chatter admits conversations from a few words, so that they share beginnings, messages and prompts.
type chatter struct {
	t      *testing.T
	db     *store.Store
	queue  *jobs.Queue
	random *rand.Rand
}

func (c chatter) admit(count int) (admitted []jobs.Job) {
	storetest.Write(c.t, c.db, func(ctx context.Context, tx *store.Tx) error {
		for range count {
			var request inference.Request
			for range 1 + c.random.IntN(4) {
				request.Messages = append(request.Messages, inference.TextMessage(inference.RoleUser, fmt.Sprint(c.random.IntN(4))))
			}
			record, err := inferwork.NewRecord(request, nil)
			if err != nil {
				return err
			}
			draft := jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionInference, Detail: jobs.Detail{Completion: record.Locate("m", false)}}
			job, err := c.queue.Admit(ctx, tx, draft, fmt.Sprint(c.random.IntN(30)))
			if err != nil {
				return err
			}
			if err := record.Store(ctx, tx, job, "chat"); err != nil {
				return err
			}
			admitted = append(admitted, job)
		}
		return nil
	})
	return admitted
}

func (c chatter) cancel(queued []jobs.Job) {
	storetest.Write(c.t, c.db, func(ctx context.Context, tx *store.Tx) (err error) {
		for _, job := range queued {
			if _, err = c.queue.Cancel(ctx, tx, job, ""); err != nil {
				break
			}
		}
		return err
	})
}

func (c chatter) wantWhole(kept []jobs.Job) {
	storetest.Write(c.t, c.db, func(ctx context.Context, tx *store.Tx) error {
		for _, job := range kept {
			if _, err := inferwork.LoadRequest(ctx, tx, job); err != nil {
				return err
			}
			if _, err := jobs.TurnPrompt(ctx, tx, job); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestWorkThatTakesUpOldPayloadsDuringAPruneStaysWhole(t *testing.T) {
	for seed := range uint64(5) {
		db, limits := storetest.Open(t), func() config.Limits { return config.Default().Limits }
		log := events.NewLog(db, limits)
		c := chatter{t: t, db: db, queue: jobs.NewQueue(log, gates.New(log), limits), random: rand.New(rand.NewPCG(seed, 0))}
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		c.cancel(c.admit(batch + 50))
		kept := c.admit(5)

		pruner, sweep := New(db), newSweep(db)
		must(pruner.retire(t.Context(), &api.PruneReport{Before: time.Now()}, ""))
		must(sweep.count(t.Context()))
		// New work comes before each of the sweep's transactions.
		_, err := eachJob(t.Context(), func(ctx context.Context, fn store.Func) error {
			kept = slices.Concat(kept, c.admit(10))
			return sweep.write(ctx, fn)
		}, 0, sweep.dropJob)
		must(err)
		c.wantWhole(kept)

		c.cancel(kept)
		_, err = pruner.Prune(t.Context(), time.Now(), "")
		must(err)
		left := storetest.Get(t, db, func(ctx context.Context, tx *store.Tx) (rows int, err error) {
			err = tx.QueryRowContext(ctx, "SELECT (SELECT count(*) FROM payloads) + (SELECT count(*) FROM payload_links)").Scan(&rows)
			return rows, err
		})
		if left != 0 || sweep.payloads.Deleted == 0 {
			t.Errorf("seed %d: the first prune deleted %d payloads, and pruning everything left %d rows", seed, sweep.payloads.Deleted, left)
		}
	}
}
