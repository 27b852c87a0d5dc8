// Package agentwork runs the attempts of agent jobs, and of the commands that share their workspaces.
//
// A worker outlives the daemon, and writes to a spool. Whatever follows from a
// piece of that output commits in one transaction, under the attempt's fence:
// the offset, the driver's state, the numbered inputs that it wants sent, the
// audit entries and their events. Inputs are sent only afterwards, and the worker
// drops repeats. Every other step may be repeated, so a daemon can die at any
// moment and the next one loses nothing and does nothing twice.
package agentwork

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Executor is the [scheduler.Executor] of agent and command jobs.
type Executor struct {
	Store    *store.Store
	Queue    *jobs.Queue
	Gates    *gates.Gates
	Events   *events.Log
	Profiles *profiles.Registry
	Fleet    *nodes.Fleet
	Checks   *checks.Runner
	// Successor returns the profile that could take over a job whose quota is spent, or nil.
	Successor func(context.Context, *store.Tx, jobs.Job) (*profiles.Profile, error)
	Limits    func() config.Limits
	Log       *slog.Logger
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
	turn := r.turn
	if !r.Job.Kind().UsesCLI {
		turn = r.errand
	} else if r.Job.Unproven.Hash != "" {
		turn = r.recall
	}
	outcome, began, err := turn(ctx)
	switch {
	case err != nil || !began:
		return outcome, err
	case outcome.Err == nil && r.Job.Recipe.HasCheck():
		return r.prove(ctx, outcome)
	case outcome.Err == nil && !r.Job.Kind().UsesCLI && r.Job.Errand.Command.IsZero():
		return outcome, nil // it has committed
	}
	record, err := jobs.CommitWorkspace(ctx, r.node.Helper, r.Job)
	if ctx.Err() != nil || retry.IsOutage(err) && r.StopCause() == nil {
		return outcome, fmt.Errorf("commit the workspace: %w", cmp.Or(ctx.Err(), err))
	}
	r.closing = append(r.closing, record)
	return outcome, nil
}

// turn leads the CLI through the job's turn. Began says that the agent may have changed files.
func (r *run) turn(ctx context.Context) (outcome jobs.Outcome, began bool, err error) {
	w, err := r.attach(ctx)
	if err == nil && w == nil {
		if w, err = r.launch(ctx); err != nil {
			outcome, err = r.abandon(ctx, fmt.Errorf("start the CLI: %w", err))
			return outcome, false, err
		}
	}
	if err == nil {
		err = w.follow(ctx)
	}
	if _, explained := errors.AsType[*api.Error](err); explained {
		return outcome, true, err // the worker is not at fault, and may yet finish
	} else if err != nil {
		outcome, err = r.abandon(ctx, fmt.Errorf("follow the CLI: %w", err))
	} else {
		r.closing = append(r.closing, w.exitRecord())
		if outcome = w.outcome(); outcome.Err == nil {
			err = r.accept(ctx, &outcome)
		}
	}
	return outcome, true, err
}

// accept fails a turn whose last words do not answer its request.
func (r *run) accept(ctx context.Context, outcome *jobs.Outcome) error {
	return r.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
		answer, err := r.Queue.Accept(ctx, tx, r.Job, outcome.Result)
		switch refusal := scheduler.Refusal(err); {
		case err == nil:
			outcome.Result = answer
		case refusal != nil:
			outcome.Err, err = refusal, nil
		}
		return err
	})
}

// abandon ends the processes of an attempt that cannot go on, unless trying again may help.
func (r *run) abandon(ctx context.Context, cause error) (jobs.Outcome, error) {
	failure := r.Failure(cause)
	if failure == nil {
		return jobs.Outcome{}, cause
	}
	// An earlier daemon may have got further than this one.
	if _, err := r.node.Spawner.Stop(ctx, r.Job.AttemptID); err != nil && !api.HasCode(err, api.CodeNotFound) {
		return jobs.Outcome{}, err
	}
	return jobs.Outcome{Err: failure}, r.releaseCommands(ctx)
}

// releaseCommands ends the attempt's setups and its check.
func (r *run) releaseCommands(ctx context.Context) error {
	if r.Job.Place.Kind != nodeproto.Worktree && !r.Job.Recipe.HasCheck() {
		return nil
	}
	return checks.Release(ctx, r.node.Spawner, r.Job.AttemptID)
}

// release only logs a failure, since [Executor.Sweep] makes up for it.
func (r *run) release(ctx context.Context) {
	if err := errors.Join(r.node.Spawner.Release(ctx, r.Job.AttemptID), r.releaseCommands(ctx)); err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot release a worker", "job_id", r.Job.ID, "attempt_id", r.Job.AttemptID, "error", err)
	}
}

// Sweep ends a node's workers, and deletes the spools, that no live attempt accounts
// for: those of a daemon that died just after an attempt's end. Jobs may be starting meanwhile.
// Others lists the further owners of workers.
func (e *Executor) Sweep(ctx context.Context, node *nodes.Node, others func(context.Context, *store.Tx) ([]string, error)) error {
	spawner := node.Spawner
	// Workers first: an attempt commits before its worker starts, so none of these is too new to be live.
	workers, err := spawner.List(ctx)
	if err != nil {
		return err
	}
	owners, err := store.Get(ctx, e.Store, func(ctx context.Context, tx *store.Tx) ([]string, error) {
		live, liveErr := jobs.Live(ctx, tx)
		owners, err := others(ctx, tx)
		for _, job := range live {
			owners = append(owners, job.AttemptID)
		}
		return owners, cmp.Or(liveErr, err)
	})
	if err != nil {
		return err
	}
	for _, worker := range workers {
		if !slices.Contains(owners, checks.Owner(worker.ID)) {
			err = errors.Join(err, spawner.Release(ctx, worker.ID))
		}
	}
	return err
}
