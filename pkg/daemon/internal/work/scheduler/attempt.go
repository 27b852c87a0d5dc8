package scheduler

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// catchUp is how long an attempt has to read what its worker did while the node or the daemon was away.
const catchUp = 5 * time.Second

// Executor runs the attempts of one kind of work.
type Executor interface {
	// Execute returns nil once it has ended the attempt with [jobs.Queue.Finish].
	// When ctx ends the daemon is stopping, and it lets go: the attempt stays
	// live for the next daemon. After a [retry.Permanent] error the attempt ends
	// as interrupted, and after any other error Execute is called again.
	Execute(ctx context.Context, attempt Attempt) error
}

// Attempt is a live attempt, handed to its executor.
type Attempt struct {
	// Job is as it was when the attempt began, or was recovered.
	Job jobs.Job
	// Recovered is set if an executor may have had the attempt before, in this daemon or an earlier one.
	Recovered bool
	// Stop ends when the attempt should, for a cancel, a pause or the deadline.
	// The executor then stops the work, and finishes with [Attempt.StopCause].
	Stop context.Context //nolint:containedctx // a second signal, beside the daemon's lifetime
}

// StopCause returns why the attempt should stop, or nil if it should not.
func (a Attempt) StopCause() *api.Error {
	if a.Stop.Err() == nil {
		return nil
	}
	return api.AsError(context.Cause(a.Stop))
}

// UntilStop returns a context that also ends when the attempt is asked to stop.
func (a Attempt) UntilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(a.Stop, cancel)
	return ctx, func() {
		unhook()
		cancel()
	}
}

// Failure returns what to end the attempt with after err, or nil if it should be tried again.
func (a Attempt) Failure(err error) *api.Error {
	if retry.IsPermanent(err) {
		return jobs.ErrLost(err.Error())
	}
	return cmp.Or(Refusal(err), a.StopCause())
}

// Refusal returns err if it is the attempt's outcome. An outage, a lost fence and
// a fault of the daemon's own are not, and give nil.
func Refusal(err error) *api.Error {
	refusal, known := errors.AsType[*api.Error](err)
	if !known || refusal.Code == api.CodeUnavailable || refusal.Code == api.CodeStaleFence {
		return nil
	}
	return refusal
}

// launch leaves an attempt that begins during shutdown for the next daemon to recover.
func (s *Scheduler) launch(job jobs.Job, recovered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx := s.lifetime; ctx != nil && ctx.Err() == nil {
		s.attempts.Go(func() { s.supervise(ctx, job, recovered) })
	}
}

func (s *Scheduler) awaitAttempts() {
	s.mu.Lock()
	s.lifetime = nil
	s.mu.Unlock()
	s.attempts.Wait()
}

func (s *Scheduler) supervise(ctx context.Context, job jobs.Job, recovered bool) {
	stop, requestStop := context.WithCancelCause(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() { requestStop(s.awaitStop(stop, job)) })
	defer watcher.Wait()
	defer requestStop(nil)

	attempt := Attempt{Job: job, Recovered: recovered, Stop: stop}
	// Its last error matters only if ctx has ended, and then the attempt is the next daemon's.
	_ = retry.Persist(ctx, s.Log.With("job_id", job.ID, "attempt_id", job.AttemptID), "go on with an attempt", func() error {
		if err := s.execute(ctx, &attempt); !api.HasCode(err, api.CodeStaleFence) {
			return err
		}
		return nil
	})
}

// awaitStop returns why the job's attempt should stop, once it should, or once ctx ends.
func (s *Scheduler) awaitStop(ctx context.Context, job jobs.Job) error {
	changed, unwatch := s.Queue.Watch(job.ID)
	defer unwatch()
	var backoff retry.Backoff
	for {
		current, err := store.Get(ctx, s.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
			return jobs.Held(ctx, tx, job.Claim())
		})
		switch {
		case api.HasCode(err, api.CodeStaleFence):
			return err
		case current.State == api.JobCancelRequested:
			return jobs.ErrCanceled()
		case current.State == api.JobPauseRequested:
			return jobs.ErrPaused()
		case err == nil:
			job = current
		}
		// The deadline stands still while the agent waits for a person, whose time is bounded instead.
		var due <-chan time.Time
		relinked := s.Fleet.Changed()
		switch left, link := job.TimeLeft(), s.Fleet.Link(job.Line().Node); {
		case job.AwaitsApproval() && !time.Now().Before(job.Approval.ExpiresAt):
			return jobs.ErrUnanswered(job)
		case job.AwaitsApproval():
			due = time.After(min(time.Until(job.Approval.ExpiresAt), wallClockCheck))
		// A node keeps the deadline itself, and its work may have finished in time while nobody could be told.
		case left <= 0 && link.IsDown():
		case left <= 0 && link.Since.After(job.StartedAt) && time.Since(link.Since) < catchUp:
			due = time.After(catchUp - time.Since(link.Since))
		case left <= 0:
			return jobs.ErrTimedOut(job)
		default:
			due = time.After(left)
		}
		select {
		case <-changed:
		case <-relinked:
		case <-backoff.After(ctx, s.Log.With("job_id", job.ID), "look for a request to stop", err):
		case <-due:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
