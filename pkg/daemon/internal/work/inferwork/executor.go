// Package inferwork runs inference jobs, and carries their live text to whoever
// waits. The answer itself reaches a caller only after it has been committed.
package inferwork

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Config is what an executor works with.
type Config struct {
	Store    *store.Store
	Queue    *jobs.Queue
	Gates    *gates.Gates
	Feeds    *Feeds
	Profiles *profiles.Registry
	Backend  func(*profiles.Profile) inference.Backend
	Limits   func() config.Limits
}

// Executor is the [scheduler.Executor] of inference.
type Executor struct {
	Config
	// overages holds the latest report of paid usage for each scope of work, until it has been committed.
	overages sync.Map
}

// NewExecutor returns an executor.
func NewExecutor(cfg Config) *Executor { return &Executor{Config: cfg} }

// Observe takes what a worker reports of its quota, and does not block. Paid
// overage closes the gate in the commit of the answer that revealed it.
func (e *Executor) Observe(profile *profiles.Profile, quota inference.Quota) {
	e.Gates.Report(profile.Account, quota.Windows)
	if quota.Overage {
		e.overages.Store(gates.Work(profile.Account, profile.Name, quota.Model), &quota)
	}
}

// Execute implements [scheduler.Executor]. Warm workers end with the daemon, so
// an attempt is never let go, or picked up again: it is lost.
func (e *Executor) Execute(ctx context.Context, attempt scheduler.Attempt) error {
	outcome := jobs.Outcome{Err: jobs.ErrLost("its outcome could not be stored")}
	if !attempt.Recovered {
		outcome = e.run(ctx, attempt)
	}
	// An answer that has been paid for waits for room on a full disk, for as long as its caller does.
	wait, cancel := attempt.UntilStop(ctx)
	defer cancel()
	_, err := retry.ThroughOutage(wait, func() (jobs.Job, error) { return e.finish(context.WithoutCancel(ctx), attempt.Job, outcome) })
	return err
}

func (e *Executor) finish(ctx context.Context, job jobs.Job, outcome jobs.Outcome) (jobs.Job, error) {
	return store.Change(ctx, e.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		for work, quota := range e.overages.Range {
			if err := e.Gates.Observe(ctx, tx, work.(gates.Scope), *quota.(*inference.Quota)); err != nil {
				return job, err
			}
			tx.AfterCommit(func() { e.overages.CompareAndDelete(work, quota) })
		}
		return e.Queue.Finish(ctx, tx, job.Claim(), outcome)
	})
}

func (e *Executor) run(daemon context.Context, attempt scheduler.Attempt) jobs.Outcome {
	ctx, cancel := attempt.UntilStop(daemon)
	defer cancel()

	outcome, err := e.answer(ctx, attempt.Job)
	switch {
	case err == nil:
	case attempt.StopCause() != nil:
		outcome.Err = attempt.StopCause()
	case daemon.Err() != nil:
		outcome.Err = jobs.ErrLost("the daemon stopped")
	default:
		outcome.Err = api.AsError(err)
	}
	return outcome
}

func (e *Executor) answer(ctx context.Context, job jobs.Job) (outcome jobs.Outcome, err error) {
	// Text that one attempt has sent would not be the beginning of another's answer.
	feed := e.Feeds.find(job.ID)
	if feed == nil || feed.hasSent() {
		feed = &Feed{}
	}
	profile, err := e.openProfile(ctx, job.Profile, job.Model)
	if err == nil {
		outcome.Result, err = e.ask(ctx, job, feed, profile)
		outcome.Asked = true
	}
	if err != nil && job.Fallback != "" && !feed.hasSent() {
		outcome.Fallback, _ = e.openProfile(ctx, job.Fallback, "") // if it cannot serve either, the first refusal stands
	}
	return outcome, err
}

// openProfile returns a profile, unless it is known that its account would refuse.
func (e *Executor) openProfile(ctx context.Context, name, model string) (*profiles.Profile, error) {
	profile, err := e.Profiles.Get(name)
	if err != nil {
		return nil, err
	}
	if err := e.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return gates.Check(ctx, tx, profile, model) }); err != nil {
		return nil, err
	}
	return profile, nil
}

func (e *Executor) ask(ctx context.Context, job jobs.Job, feed *Feed, profile *profiles.Profile) (inference.Result, error) {
	// A later attempt may be on another profile, and so ask for another model.
	plan := feed.plan
	if plan == nil || job.Fence > 1 {
		request, err := e.request(ctx, job, feed)
		if err != nil {
			return inference.Result{}, err
		}
		request.Model = job.Model
		if plan, err = engine.Prepare(request, e.Limits()); err != nil {
			return inference.Result{}, err
		}
	}
	caller := engine.Caller{Principal: job.Principal}
	if feed.live {
		caller.Emit = feed.emit
	}
	answer, err := plan.Run(ctx, e.Backend(profile), caller)
	return feed.withhold(answer), err
}
