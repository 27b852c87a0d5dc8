package hostwork

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
)

// Execute waits while a host works, and ends the attempt if the host never does.
// It ignores the attempt's Stop, which only the host can answer.
func (h *HostQueue) Execute(ctx context.Context, attempt scheduler.Attempt) error {
	job := attempt.Job
	changed, unwatch := h.Queue.Watch(job.ID)
	defer unwatch()
	claim, err := store.Get(ctx, h.Store, func(ctx context.Context, tx *store.Tx) (db.HostClaim, error) {
		if _, err := jobs.Held(ctx, tx, job.Claim()); err != nil {
			return db.HostClaim{}, err
		}
		return db.New(tx).GetClaim(ctx, job.ID)
	})
	if err != nil {
		return err
	}

	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lapsed := make(chan struct{})
	watcher.Go(func() {
		if h.AwaitLapse(ctx, claim.Lease) == nil {
			close(lapsed)
		}
	})
	deadline := time.NewTimer(job.TimeLeft() + stopGrace(job))
	defer deadline.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-lapsed:
			return h.finish(ctx, job, jobs.ErrLost("its host disconnected"))
		case <-deadline.C:
			return h.finish(ctx, job, jobs.ErrLost("its deadline passed, and its host has not acknowledged the request to stop"))
		case <-changed:
			// Once the host has ended the attempt, this is the stale fence that tells the scheduler so.
			if err := h.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
				_, err := jobs.Held(ctx, tx, job.Claim())
				return err
			}); err != nil {
				return err
			}
		}
	}
}

// stopGrace is how long after the deadline a host has to say that it has stopped. It learns
// of the deadline only at its next call, and makes fewer of those in a long job.
func stopGrace(job jobs.Job) time.Duration {
	return min(max(job.Timeout/10, 10*time.Second), 5*time.Minute)
}

// finish ends an attempt without its host.
func (h *HostQueue) finish(ctx context.Context, job jobs.Job, failure *api.Error) error {
	return h.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := h.Queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: failure})
		return err
	})
}
