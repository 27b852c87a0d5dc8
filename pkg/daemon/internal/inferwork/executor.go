// Package inferwork runs inference jobs, and carries their live text to whoever
// waits. The answer itself reaches a caller only after it has been committed.
package inferwork

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/toolcalls"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const fullDiskPause = time.Second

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
	// overages holds each provider's latest report of paid usage, until a commit takes it.
	overages sync.Map
}

// NewExecutor returns an executor.
func NewExecutor(cfg Config) *Executor { return &Executor{Config: cfg} }

// Observe takes what a worker reports of its quota, and does not block. Paid
// overage closes the gate in the commit of the answer that revealed it.
func (e *Executor) Observe(profile *profiles.Profile, quota inference.Quota) {
	e.Gates.Report(profile.Config.Provider, quota.Windows)
	if quota.Overage {
		e.overages.Store(profile.Config.Provider, quota)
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
	for {
		err := e.finish(ctx, attempt.Job, outcome)
		if !api.HasCode(err, api.CodeUnavailable) {
			return err
		}
		select {
		case <-time.After(fullDiskPause):
		case <-attempt.Stop.Done():
			return err
		case <-ctx.Done():
			return err
		}
	}
}

func (e *Executor) finish(ctx context.Context, job jobs.Job, outcome jobs.Outcome) error {
	return e.Store.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx *store.Tx) error {
		for _, provider := range config.Providers() {
			if quota, ok := e.overages.LoadAndDelete(provider); ok {
				if err := e.Gates.Observe(ctx, tx, provider, quota.(inference.Quota)); err != nil {
					return err
				}
			}
		}
		if outcome.Err == nil {
			origin := toolcalls.Origin{JobID: job.ID, AttemptID: job.AttemptID, Principal: job.Principal}
			if err := toolcalls.Requested(ctx, tx, origin, outcome.Result.Calls); err != nil {
				return err
			}
		}
		_, err := e.Queue.Finish(ctx, tx, job.Claim(), outcome)
		return err
	})
}

func (e *Executor) run(daemon context.Context, attempt scheduler.Attempt) jobs.Outcome {
	ctx, cancel := context.WithCancel(attempt.Stop)
	defer cancel()
	defer context.AfterFunc(daemon, cancel)()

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

// answer asks the job's profile, and its fallback if that one is out of quota.
func (e *Executor) answer(ctx context.Context, job jobs.Job) (outcome jobs.Outcome, err error) {
	// Text that one attempt has sent would not be the beginning of another's answer.
	feed := e.Feeds.find(job.ID)
	if feed == nil || job.Fence > 1 {
		feed = &Feed{}
	}
	profile, err := e.Profiles.Get(job.Profile)
	if err != nil {
		return outcome, err
	}
	if err = e.refusal(ctx, profile); err == nil {
		outcome.Result, err = e.ask(ctx, job, feed, profile)
	}
	outOfQuota := api.HasCode(err, api.CodeQuotaExceeded) || api.HasCode(err, api.CodePaidOverage)
	if !outOfQuota || job.Fallback == "" || feed.Sent() != (inference.Delta{}) {
		return outcome, err
	}
	fallback, unavailable := e.Profiles.Get(job.Fallback)
	if unavailable != nil || e.refusal(ctx, fallback) != nil {
		return outcome, err
	}
	outcome.Fallback = &jobs.Fallback{Provider: fallback.Config.Provider, Cause: api.AsError(err)}
	feed.fallBack(fallback.Name)
	outcome.Result, err = e.ask(ctx, job, feed, fallback)
	return outcome, err
}

func (e *Executor) refusal(ctx context.Context, profile *profiles.Profile) error {
	return e.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error { return gates.Check(ctx, tx, profile.Config) })
}

func (e *Executor) ask(ctx context.Context, job jobs.Job, feed *Feed, profile *profiles.Profile) (inference.Result, error) {
	plan, ownProfile := feed.plan, profile.Name == job.Profile
	if plan == nil || !ownProfile {
		request, err := e.request(ctx, job, feed)
		if err != nil {
			return inference.Result{}, err
		}
		// One provider's model means nothing to the other.
		if request.Model = job.Model; !ownProfile {
			request.Model = ""
		}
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
