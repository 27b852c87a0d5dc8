// Package agentwork runs the attempts of agent jobs.
//
// A worker outlives the daemon, and writes to a spool. Whatever follows from a
// piece of that output commits in one transaction, under the attempt's fence:
// the offset, the driver's state, the numbered inputs that it wants sent, the
// audit entries and their events. Inputs are sent only afterwards, and the worker
// drops repeats. Every other step may be repeated, so a daemon can die at any
// moment and the next one loses nothing and does nothing twice.
package agentwork

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Executor is the [scheduler.Executor] of agent jobs.
type Executor struct {
	Store    *store.Store
	Queue    *jobs.Queue
	Gates    *gates.Gates
	Events   *events.Log
	Profiles *profiles.Registry
	Fleet    *nodes.Fleet
	Limits   func() config.Limits
	Log      *slog.Logger
}

// run is one daemon's hold on one attempt.
type run struct {
	*Executor
	scheduler.Attempt
	node *nodes.Node
	// closing is what is to be recorded together with the attempt's end.
	closing []write
}

// Execute implements [scheduler.Executor].
func (e *Executor) Execute(ctx context.Context, attempt scheduler.Attempt) error {
	node, err := e.Fleet.Get(attempt.Job.Node)
	if err != nil {
		if attempt.Recovered { // its worker may have been running when the node was given up
			err = jobs.ErrLost("its node was forgotten")
		}
		return (&run{Executor: e, Attempt: attempt}).finish(ctx, jobs.Outcome{Err: api.AsError(err)})
	}
	r := &run{Executor: e, Attempt: attempt, node: node}
	outcome, err := r.work(ctx)
	if err == nil {
		err = r.finish(ctx, outcome)
	}
	// The spools are the only evidence until the attempt's end is on disk.
	if err == nil || api.HasCode(err, api.CodeStaleFence) {
		r.release(ctx)
	}
	return err
}

// work takes the attempt from wherever it stands to where no process of it is left.
func (r *run) work(ctx context.Context) (jobs.Outcome, error) {
	w, err := r.attach(ctx)
	if err != nil {
		return jobs.Outcome{}, err
	}
	if w == nil {
		if w, err = r.launch(ctx); err != nil {
			return r.abandon(ctx, err)
		}
	}
	if err := w.follow(ctx); err != nil {
		return jobs.Outcome{}, err
	}
	r.closing = append(r.closing, w.exitRecord())
	return w.outcome(), r.commitLeftovers(ctx)
}

// abandon ends an attempt whose CLI could not be started, unless trying again may help.
func (r *run) abandon(ctx context.Context, cause error) (jobs.Outcome, error) {
	failure := r.Failure(cause)
	if failure == nil {
		return jobs.Outcome{}, cause
	}
	// An earlier daemon may have got further than this one.
	for _, id := range r.workerIDs() {
		if _, err := r.node.Spawner.Stop(ctx, id); err != nil && !api.HasCode(err, api.CodeNotFound) {
			return jobs.Outcome{}, err
		}
	}
	return jobs.Outcome{Err: failure}, nil
}

func (r *run) workerIDs() []string { return []string{r.Job.AttemptID, r.Job.AttemptID + setupSuffix} }

// release only logs a failure, since [Executor.Sweep] makes up for it.
func (r *run) release(ctx context.Context) {
	for _, id := range r.workerIDs() {
		if err := r.node.Spawner.Release(ctx, id); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot release a worker", "job_id", r.Job.ID, "attempt_id", r.Job.AttemptID, "error", err)
		}
	}
}

// Sweep ends a node's workers, and deletes the spools, that no live attempt accounts
// for: those of a daemon that died just after an attempt's end. Jobs may be starting meanwhile.
func (e *Executor) Sweep(ctx context.Context, node *nodes.Node) error {
	spawner := node.Spawner
	// Workers first: an attempt commits before its worker starts, so none of these is too new to be live.
	workers, err := spawner.List(ctx)
	if err != nil {
		return err
	}
	live, err := store.Get(ctx, e.Store, jobs.Live)
	if err != nil {
		return err
	}
	for _, worker := range workers {
		attempt := strings.TrimSuffix(worker.ID, setupSuffix)
		if !slices.ContainsFunc(live, func(job jobs.Job) bool { return job.AttemptID == attempt }) {
			err = errors.Join(err, spawner.Release(ctx, worker.ID))
		}
	}
	return err
}
