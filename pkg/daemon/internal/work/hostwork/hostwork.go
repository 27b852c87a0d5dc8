// Package hostwork lets a connected MCP host do queued work in its own conversation.
//
// Firefly does not own that process. So a job is canceled, paused or timed out only once the
// holder of its receipt says that it has stopped, and when a host goes silent the
// job is interrupted, never handed to another.
package hostwork

import (
	"context"
	"crypto/subtle"
	"database/sql"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
)

// Config is what a host queue works with.
type Config struct {
	Store  *store.Store
	Queue  *jobs.Queue
	Events *events.Log
	Fleet  *nodes.Fleet
	// AwaitLapse returns nil once the host that holds a lease has gone.
	AwaitLapse func(ctx context.Context, lease string) error
	// Prepare is the scheduler's own preparation, which a claim must wait for.
	Prepare scheduler.Preparation
}

// HostQueue is where hosts take work and hand it back. It is also the [scheduler.Executor] of host jobs.
type HostQueue struct{ Config }

// ReleaseClaim is the queue's hook that ends a host's claim with its attempt.
func ReleaseClaim(ctx context.Context, tx *store.Tx, t jobs.Transition) error {
	if !t.After.Kind().IsScheduled() && t.Before.State.Live() && !t.After.State.Live() {
		return db.New(tx).DeleteClaim(ctx, t.After.ID)
	}
	return nil
}

// Receipt is what a host shows to act on a job.
type Receipt struct {
	JobID, Secret string
	// Actor is the principal that shows it.
	Actor string
}

// held returns the job if the receipt is that of its live attempt.
func (r Receipt) held(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
	claim, err := db.New(tx).GetClaim(ctx, r.JobID)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return jobs.Job{}, err
	}
	if err != nil || subtle.ConstantTimeCompare([]byte(claim.Receipt), []byte(r.Secret)) != 1 {
		return jobs.Job{}, api.Errorf(api.CodeStaleFence,
			"this receipt does not hold %.80q: its attempt has ended, or it is another job's; stop working on it", r.JobID)
	}
	return jobs.Get(ctx, tx, r.JobID)
}

// stopCause returns why the host should stop working on a live job, or nil.
func stopCause(job jobs.Job) *api.Error {
	switch {
	case job.State == api.JobCancelRequested:
		return jobs.ErrCanceled()
	case job.State == api.JobPauseRequested:
		return jobs.ErrPaused()
	case job.State == api.JobRunning && job.TimeLeft() <= 0:
		return jobs.ErrTimedOut(job)
	default:
		return nil
	}
}

func status(job jobs.Job) api.HostStatus {
	return api.HostStatus{JobID: job.ID, State: job.State, Stop: stopCause(job) != nil}
}
