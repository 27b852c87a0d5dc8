// Package prune deletes the content of old jobs and workflow runs, and gives the
// room back to the file system.
//
// No audit entry changes, so the chain stays checkable, and whatever shares a
// payload with old work keeps it. Pruning goes in short transactions beside other
// work; if it is cut off, the next one finishes what it left.
package prune

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/toolcalls"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
)

// batch is how many jobs or runs one transaction takes.
const batch = 100

// Pruner prunes one database.
type Pruner struct {
	store *store.Store
	// alone keeps two sweeps from spoiling each other's counts.
	alone sync.Mutex
}

// New returns the pruner of db.
func New(db *store.Store) *Pruner { return &Pruner{store: db} }

// Prune deletes the content of the work that ended before the given time.
func (p *Pruner) Prune(ctx context.Context, before time.Time, actor string) (api.PruneReport, error) {
	p.alone.Lock()
	defer p.alone.Unlock()
	report := api.PruneReport{Before: before.UTC()}
	if err := p.retire(ctx, &report, actor); err != nil {
		return report, err
	}
	s := newSweep(p.store)
	if err := s.count(ctx); err != nil {
		return report, err
	}
	if err := s.drop(ctx); err != nil {
		return report, err
	}
	var err error
	report.Payloads = s.payloads.Deleted
	report.FreedBytes, err = p.store.Shrink(ctx)
	return report, err
}

// retire marks old work as pruned. Runs go first, since a run needs its steps' jobs until then.
func (p *Pruner) retire(ctx context.Context, report *api.PruneReport, actor string) error {
	// The entry comes first, so that nothing is ever missing without one.
	err := p.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "database.prune", Actor: actor, Detail: api.PruneOptions{Before: report.Before}}); err != nil {
			return err
		}
		return events.Prune(ctx, tx, report.Before)
	})
	if err != nil {
		return err
	}
	err = eachRun(ctx, p.store.Write, func(ctx context.Context, tx *store.Tx, run workflow.Run) error {
		// A failed run waits for a retry.
		over := run.State == api.WorkflowSucceeded || run.State == api.WorkflowCanceled
		if run.Pruned || !over || !run.UpdatedAt.Before(report.Before) {
			return nil
		}
		report.Workflows++
		return workflow.Prune(ctx, tx, run)
	})
	if err != nil {
		return err
	}
	_, err = eachJob(ctx, p.store.Write, 0, func(ctx context.Context, tx *store.Tx, job jobs.Job) error {
		if old, err := isOld(ctx, tx, job, report.Before); err != nil || !old {
			return err
		}
		report.Jobs++
		if err := toolcalls.Prune(ctx, tx, job.ID); err != nil {
			return err
		}
		return jobs.Prune(ctx, tx, job)
	})
	return err
}

func isOld(ctx context.Context, tx *store.Tx, job jobs.Job, before time.Time) (bool, error) {
	if job.Omitted != "" || !job.State.Ended() || !job.EndedAt.Before(before) {
		return false, nil
	}
	if job.Workflow == "" {
		return true, nil
	}
	run, err := workflow.Get(ctx, tx, job.Workflow)
	return run.Pruned, err
}

// transactor runs a function in a transaction.
type transactor func(context.Context, store.Func) error

// eachJob visits the jobs whose Seq is above after, a batch to a transaction, and returns the last one's.
func eachJob(ctx context.Context, in transactor, after int64, visit func(context.Context, *store.Tx, jobs.Job) error) (int64, error) {
	err := repeat(ctx, in, func(ctx context.Context, tx *store.Tx) (bool, error) {
		page, err := jobs.Scan(ctx, tx, after, batch)
		for _, job := range page {
			if err := visit(ctx, tx, job); err != nil {
				return false, err
			}
			after = job.Seq
		}
		return len(page) == batch, err
	})
	return after, err
}

func eachRun(ctx context.Context, in transactor, visit func(context.Context, *store.Tx, workflow.Run) error) error {
	var after int64
	return repeat(ctx, in, func(ctx context.Context, tx *store.Tx) (bool, error) {
		page, next, err := workflow.Scan(ctx, tx, after, batch)
		for _, run := range page {
			if err := visit(ctx, tx, run); err != nil {
				return false, err
			}
		}
		after = next
		return len(page) == batch, err
	})
}

// repeat runs step, each time in a new transaction, while it reports that there is more.
func repeat(ctx context.Context, in transactor, step func(context.Context, *store.Tx) (bool, error)) error {
	for more := true; more; {
		err := in(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
			more, err = step(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
