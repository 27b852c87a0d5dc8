package hostwork

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Execute waits while a host works, and ends the attempt if the host never does.
// It ignores the attempt's Stop, which only the host can answer.
func (d *Desk) Execute(ctx context.Context, attempt scheduler.Attempt) error {
	job := attempt.Job
	changed, unwatch := d.Queue.Watch(job.ID)
	defer unwatch()
	claim, err := store.Get(ctx, d.Store, func(ctx context.Context, tx *store.Tx) (db.HostClaim, error) {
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
		if d.AwaitLapse(ctx, claim.Lease) == nil {
			close(lapsed)
		}
	})
	deadline := time.NewTimer(job.TimeLeft())
	defer deadline.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-lapsed:
			return d.finish(ctx, job, jobs.ErrLost("its host disconnected"))
		case <-deadline.C:
			return d.finish(ctx, job, jobs.ErrTimedOut(job))
		case <-changed:
			// Once the host has ended the attempt, this is the stale fence that tells the scheduler so.
			if err := d.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
				_, err := jobs.Held(ctx, tx, job.Claim())
				return err
			}); err != nil {
				return err
			}
		}
	}
}

// finish ends an attempt without its host.
func (d *Desk) finish(ctx context.Context, job jobs.Job, failure *api.Error) error {
	return d.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		current, err := jobs.Held(ctx, tx, job.Claim())
		if err != nil {
			return err
		}
		// Reporting it canceled would claim that the host has stopped.
		if failure.Code == api.CodeJobTimedOut && stopRequested(current) {
			failure = jobs.ErrLost("its host had not acknowledged the request to stop by the deadline")
		}
		_, err = d.Queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: failure})
		return err
	})
}
