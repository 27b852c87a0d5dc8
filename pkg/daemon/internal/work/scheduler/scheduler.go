// Package scheduler starts queued jobs and supervises their attempts. It keeps
// no queue of its own: each decision is made from the database, inside the
// transaction that acts on it, so a restart has nothing to rebuild.
package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Timers stand still while the machine sleeps, but reset times do not, so
// the wall clock is looked at this often while something waits for one.
const wallClockCheck = 30 * time.Second

// Config is what a scheduler works with.
type Config struct {
	Store  *store.Store
	Queue  *jobs.Queue
	Gates  *gates.Gates
	Events *events.Log
	// Profile returns a profile as it is now, or an error if it no longer exists.
	Profile func(name string) (*profiles.Profile, error)
	Fleet   *nodes.Fleet
	// Slots returns a node's setting, or 0 if it has none.
	Slots func(node string) int
	// MayEnter says why a profile may not work in a job's workspace.
	MayEnter func(*profiles.Profile, jobs.Job) error
	Limits   func() config.Limits
	Log      *slog.Logger
}

// Scheduler starts inference, agent and command jobs. Host jobs are started by the host
// that claims them, and only supervised here.
type Scheduler struct {
	Config
	executors map[api.Execution]Executor
	prepare   Preparation
	wake      chan struct{}

	// served and filled order principals and lanes by their last start. Only transactions touch them.
	served map[string]uint64
	filled map[lane]uint64
	starts uint64
	// nextRelease is when a budget or a reserve that holds queued work next lets go.
	nextRelease time.Time

	mu       sync.Mutex
	lifetime context.Context //nolint:containedctx // attempts begin in commits, which Run does not call
	draining bool
	attempts sync.WaitGroup
}

// New returns a scheduler. [Scheduler.OnTransition] must be one of the queue's hooks.
func New(cfg Config) *Scheduler {
	return &Scheduler{Config: cfg, executors: map[api.Execution]Executor{}, wake: make(chan struct{}, 1), served: map[string]uint64{}, filled: map[lane]uint64{}}
}

// Register names the executor of one kind of work. It is for wiring, before Recover.
func (s *Scheduler) Register(execution api.Execution, executor Executor) {
	s.executors[execution] = executor
}

// Wake has the scheduler look at the queue again, as after a change of config.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// OnTransition runs an attempt that has started, and fills the slot of one that has ended.
func (s *Scheduler) OnTransition(_ context.Context, tx *store.Tx, t jobs.Transition) error {
	switch {
	case t.Trigger == jobs.Start:
		// The attempt is committed before it runs. A crash in between leaves a row
		// to account for, rather than a process that nothing knows of.
		tx.AfterCommit(func() { s.launch(t.After, false) })
	case !t.After.State.Live():
		tx.AfterCommit(s.Wake)
	}
	return nil
}

// Recover hands each attempt that an earlier daemon left live to its executor.
// Attempts run until ctx ends, which must be no later than Run's.
func (s *Scheduler) Recover(ctx context.Context) error {
	s.mu.Lock()
	s.lifetime = ctx
	s.mu.Unlock()
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		live, err := jobs.Live(ctx, tx)
		if err != nil {
			return err
		}
		for _, job := range live {
			if job.Kind().OutlivesDaemon {
				tx.AfterCommit(func() { s.launch(job, true) })
			} else if _, err := s.Queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: jobs.ErrLost("the daemon stopped")}); err != nil {
				return err
			}
		}
		return cmp.Or(s.Gates.LoadWindows(ctx, tx), s.Queue.CancelAbandoned(ctx, tx))
	})
}

// Run starts jobs as they become able to, until ctx ends and every attempt has let go.
func (s *Scheduler) Run(ctx context.Context) error {
	defer s.awaitAttempts()
	var backoff retry.Backoff
	for ctx.Err() == nil {
		gateChanged := s.Gates.Changed()
		next, err := store.Change(ctx, s.Store, s.pass)
		timer := backoff.After(ctx, s.Log, "schedule jobs", err)
		if err == nil && !next.IsZero() {
			timer = time.After(min(time.Until(next), wallClockCheck))
		}
		select {
		case <-s.wake:
		case <-gateChanged:
		case <-timer:
		case <-ctx.Done():
		}
	}
	return nil
}

// pass does whatever is due, and returns when something next will be.
func (s *Scheduler) pass(ctx context.Context, tx *store.Tx) (time.Time, error) {
	nextGate, err := s.Gates.OpenDue(ctx, tx)
	if err != nil {
		return time.Time{}, fmt.Errorf("open the gates that are due: %w", err)
	}
	next, err := s.Queue.ResumeDue(ctx, tx)
	if err != nil {
		return time.Time{}, fmt.Errorf("resume the jobs that are due: %w", err)
	}
	s.nextRelease = time.Time{}
	err = cmp.Or(s.Gates.SaveWindows(ctx, tx), s.handOverStranded(ctx, tx), s.dispatch(ctx, tx, func(lane) bool { return true }))
	return earliest(earliest(next, nextGate), s.nextRelease), err
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Drain starts no more background work, since the daemon is about to stop.
// Callers who already wait are still served.
func (s *Scheduler) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draining = true
}

func (s *Scheduler) isDraining() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.draining
}

// AwaitInference returns once no inference is running, or ctx has ended.
func (s *Scheduler) AwaitInference(ctx context.Context) {
	for {
		committed := s.Store.Committed()
		counts, err := store.Get(ctx, s.Store, jobs.ActiveCounts)
		running := func(c jobs.Count) bool { return !jobs.KindOf(c.Execution).OutlivesDaemon && c.State.Live() }
		if err != nil || !slices.ContainsFunc(counts, running) {
			return
		}
		select {
		case <-committed:
		case <-ctx.Done():
			return
		}
	}
}
