package prune

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// chatter admits conversations from a few words, so that they share beginnings, messages and prompts.
type chatter struct {
	t      *testing.T
	db     *store.Store
	queue  *jobs.Queue
	random *rand.Rand
}

func newChatter(t *testing.T, seed uint64) chatter {
	db, limits := storetest.Open(t), func() config.Limits { return config.Default().Limits }
	log := events.NewLog(db, limits)
	return chatter{t: t, db: db, queue: jobs.NewQueue(log, gates.New(log), limits), random: rand.New(rand.NewPCG(seed, 0))}
}

func (c chatter) admit(count int) (admitted []jobs.Job) {
	storetest.Write(c.t, c.db, func(ctx context.Context, tx *store.Tx) error {
		for range count {
			var request inference.Request
			for range 1 + c.random.IntN(4) {
				request.Messages = append(request.Messages, inference.TextMessage(inference.RoleUser, fmt.Sprint(c.random.IntN(4))))
			}
			record, err := inferwork.NewRecord(request, fmt.Append(nil, c.random.IntN(3)))
			if err != nil {
				return err
			}
			draft := jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionInference, Detail: jobs.Detail{Request: record.Locate("m", false)}}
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
			if _, err := jobs.LoadRequest(ctx, tx, job); err != nil {
				return err
			}
			if _, err := jobs.TurnPrompt(ctx, tx, job); err != nil {
				return err
			}
		}
		return nil
	})
}

// rows counts what the payloads take.
func (c chatter) rows() int {
	return storetest.Get(c.t, c.db, func(ctx context.Context, tx *store.Tx) (rows int, err error) {
		err = tx.QueryRowContext(ctx,
			"SELECT (SELECT count(*) FROM payloads) + (SELECT count(*) FROM payload_links) + (SELECT total(shares) FROM payload_shares)").Scan(&rows)
		return rows, err
	})
}

func (c chatter) prune(dryRun bool) api.PruneReport {
	c.t.Helper()
	report, err := New(c.db, nil, nil).Prune(c.t.Context(), api.PruneOptions{Before: time.Now(), DryRun: dryRun}, "")
	assert.NoError(c.t, err)
	return report
}

func TestWorkThatSharesPayloadsWithPrunedWorkStaysWhole(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := newChatter(t, seed)
			var kept []jobs.Job
			for _, added := range []int{batch + 50, 10, 10, 0} {
				kept = append(kept, c.admit(added)...)
				c.random.Shuffle(len(kept), func(i, j int) { kept[i], kept[j] = kept[j], kept[i] })
				stay := min(added, 5)
				ended := len(kept) - stay
				c.cancel(kept[stay:])
				kept = kept[:stay]

				rows := c.rows()
				planned := c.prune(true)
				if c.rows() != rows {
					t.Error("the dry run changed the payloads")
				}
				done := c.prune(false)
				if done.Jobs != int64(ended) || planned.Jobs != done.Jobs || planned.Payloads != done.Payloads {
					t.Errorf("of %d jobs, the dry run counted %+v and the prune %+v", ended, planned, done)
				}
				c.wantWhole(kept)
			}
			if left := c.rows(); left != 0 {
				t.Errorf("pruning everything left %d rows", left)
			}
		})
	}
}

func TestPassReadsOnlyTheWorkThatItPrunes(t *testing.T) {
	c := newChatter(t, 1)
	c.cancel(c.admit(20))
	c.prune(false)
	c.admit(20)
	// Whoever reads one of these jobs, pruned or kept, fails.
	storetest.Exec(t, c.db, "UPDATE jobs SET detail = '[]'")
	c.cancel(c.admit(3))
	if report := c.prune(false); report.Jobs != 3 {
		t.Errorf("the report is %+v", report)
	}
}
