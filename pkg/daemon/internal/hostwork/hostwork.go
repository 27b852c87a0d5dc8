// Package hostwork lets a connected MCP host do queued work in its own conversation.
//
// Firefly does not own that process. So a job is canceled or paused only once the
// holder of its receipt says that it has stopped, and when a host goes silent the
// job is interrupted, never handed to another.
package hostwork

import (
	"context"
	"crypto/subtle"
	"database/sql"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Config is what a desk works with.
type Config struct {
	Store  *store.Store
	Queue  *jobs.Queue
	Events *events.Log
	Fleet  *nodes.Fleet
	Limits func() config.Limits
	// AwaitLapse returns nil once the host that holds a lease has gone.
	AwaitLapse func(ctx context.Context, lease string) error
	// Prepare is the scheduler's own preparation, which a claim must wait for.
	Prepare scheduler.Preparation
}

// Desk is where hosts take work and hand it back. It is also the [scheduler.Executor] of host jobs.
type Desk struct{ Config }

// NewDesk returns a desk that follows the queue's transitions.
func NewDesk(cfg Config) *Desk {
	cfg.Queue.OnTransition(func(ctx context.Context, tx *store.Tx, t jobs.Transition) error {
		if t.After.Execution == api.ExecutionHost && t.Before.State.Live() && !t.After.State.Live() {
			return db.New(tx).DeleteClaim(ctx, t.After.ID)
		}
		return nil
	})
	return &Desk{cfg}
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

// turnPlan returns nil for a turn that may be answered with any text.
func (d *Desk) turnPlan(ctx context.Context, job jobs.Job) (*engine.Plan, error) {
	if job.Completion == nil || job.Turn > 1 {
		return nil, nil
	}
	request, err := store.Get(ctx, d.Store, func(ctx context.Context, tx *store.Tx) (inference.Request, error) {
		return inferwork.LoadRequest(ctx, tx, job)
	})
	if err != nil {
		return nil, err
	}
	return engine.Prepare(request, d.Limits())
}

func stopRequested(job jobs.Job) bool { return job.State.Live() && job.State != api.JobRunning }

func status(job jobs.Job) api.HostStatus {
	return api.HostStatus{JobID: job.ID, State: job.State, Stop: stopRequested(job)}
}
