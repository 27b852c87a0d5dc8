package prune

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
)

// linkBatch is how many links one snapshot counts.
const linkBatch = 5000

// sweep deletes the payloads that only pruned work cites. It relies on every
// payload in use being cited by an audit entry, a job's completion or a run.
type sweep struct {
	store    *store.Store
	payloads *payloads.Sweep
	// lastEntry and lastJob are how far citations have been counted.
	lastEntry, lastJob int64
}

func newSweep(db *store.Store) *sweep { return &sweep{store: db, payloads: payloads.NewSweep()} }

// count finds what must stay. It only reads, so it holds up nobody.
func (s *sweep) count(ctx context.Context) error {
	err := s.store.Read(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if s.lastEntry, err = audit.Head(ctx, tx); err != nil {
			return err
		}
		return audit.Citations(ctx, tx, "", func(kind, hash string) error {
			if kind != workflow.StartKind {
				s.payloads.Keep(hash)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	err = eachRun(ctx, s.store.Read, func(_ context.Context, _ *store.Tx, run workflow.Run) error {
		if !run.Pruned {
			s.payloads.Keep(run.Snapshot)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if s.lastJob, err = eachJob(ctx, s.store.Read, 0, s.keepJob); err != nil {
		return err
	}
	return repeat(ctx, s.store.Read, func(ctx context.Context, tx *store.Tx) (bool, error) {
		return s.payloads.CountLinks(ctx, tx, linkBatch)
	})
}

func (s *sweep) keepJob(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	if job.Omitted == api.OmittedPruned {
		return nil
	}
	if job.Completion != nil {
		s.payloads.Keep(job.Completion.History, job.Completion.Echo)
	}
	return audit.Citations(ctx, tx, job.ID, func(_, hash string) error {
		s.payloads.Keep(hash)
		return nil
	})
}

func (s *sweep) drop(ctx context.Context) error {
	err := eachRun(ctx, s.write, func(ctx context.Context, tx *store.Tx, run workflow.Run) error {
		if !run.Pruned {
			return nil
		}
		return s.payloads.Drop(ctx, tx, run.Snapshot)
	})
	if err == nil {
		_, err = eachJob(ctx, s.write, 0, s.dropJob)
	}
	return err
}

func (s *sweep) dropJob(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	if job.Omitted != api.OmittedPruned {
		return nil
	}
	if job.Completion != nil {
		if err := s.payloads.DropSequence(ctx, tx, job.Completion.History); err != nil {
			return err
		}
		if err := s.payloads.Drop(ctx, tx, job.Completion.Echo); err != nil {
			return err
		}
	}
	return audit.Citations(ctx, tx, job.ID, func(_, hash string) error { return s.payloads.Drop(ctx, tx, hash) })
}

// write runs fn once all that has been cited since the counting is kept too: new
// work may have taken up an old payload, which is stored only once.
func (s *sweep) write(ctx context.Context, fn store.Func) error {
	return s.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		cited, err := audit.CitedAfter(ctx, tx, s.lastEntry)
		if err != nil {
			return err
		}
		s.payloads.Keep(cited...)
		if s.lastEntry, err = audit.Head(ctx, tx); err != nil {
			return err
		}
		here := func(ctx context.Context, fn store.Func) error { return fn(ctx, tx) }
		s.lastJob, err = eachJob(ctx, here, s.lastJob, func(ctx context.Context, tx *store.Tx, job jobs.Job) error {
			if job.Completion == nil {
				return nil
			}
			s.payloads.Keep(job.Completion.Echo)
			return s.payloads.KeepSequence(ctx, tx, job.Completion.History)
		})
		if err != nil {
			return err
		}
		return fn(ctx, tx)
	})
}
