package ops

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// Waiter is one caller's wait for a job. It is for one goroutine.
type Waiter struct {
	ops    *Ops
	caller auth.Principal
	// job is as it was last seen.
	job  jobs.Job
	feed *inferwork.Feed
	// passed is the live text that the caller has had.
	passed inference.Delta
	// detached keeps the job from being canceled when this caller leaves.
	detached bool
}

func (o *Ops) join(ctx context.Context, job jobs.Job, plan *engine.Plan, live bool) *Waiter {
	return &Waiter{ops: o, caller: auth.Caller(ctx), job: job, feed: o.deps.Feeds.Join(job.ID, plan, live)}
}

// Job returns the job as it was last seen.
func (c *Waiter) Job() api.Job { return c.job.Summary() }

// Profile names the profile that answers. A fallback changes it before the first delta.
func (c *Waiter) Profile() string { return c.job.Profile }

// Model is the name for the reply: the caller's own, a substitute's or the fallback's.
func (c *Waiter) Model() string { return c.job.Request.Model }

// LimitsLength reports whether the request's max_tokens is applied.
func (c *Waiter) LimitsLength() bool { return c.job.Request.LimitsLength }

// Wait returns the answer once it is committed. Meanwhile it passes live text to
// emit, which may block or be nil. The answer begins with what was passed.
func (c *Waiter) Wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error) {
	changed, unwatch := c.ops.deps.Queue.Watch(c.job.ID)
	defer unwatch()
	for {
		var over bool
		result, err := store.Get(ctx, c.ops.deps.Store, func(ctx context.Context, tx *store.Tx) (result inference.Result, err error) {
			job, err := jobs.Get(ctx, tx, c.job.ID)
			if err != nil {
				return result, err
			}
			c.job = job
			if over = c.over(); !over {
				return result, nil
			}
			if answer, carried := c.feed.Answer(); carried && job.State == api.JobSucceeded {
				return answer, nil
			}
			return c.ops.answerOf(ctx, tx, job)
		})
		if err != nil || over {
			return result, err
		}
		if err := c.follow(ctx, changed, emit); err != nil {
			return result, err
		}
	}
}

// over reports whether there is no point in waiting. Only a background job's
// follower waits through a pause: other callers have a connection to keep open.
func (c *Waiter) over() bool {
	return c.job.State.Ended() || c.job.State == api.JobPaused && c.job.Foreground
}

// follow passes on live text until the job has changed.
func (c *Waiter) follow(ctx context.Context, changed <-chan struct{}, emit func(inference.Delta)) error {
	var expired <-chan time.Time
	if c.job.Foreground && c.job.State == api.JobQueued {
		expired = time.After(time.Until(c.job.QueuedAt.Add(c.job.Timeout)))
	}
	// Inference is given time to finish. Other work outlives the daemon instead.
	var stopping <-chan struct{}
	if c.job.Kind().OutlivesDaemon || !c.job.Foreground {
		stopping = c.ops.deps.Stopping
	}
	for {
		var more <-chan struct{}
		if emit != nil {
			more = c.feed.Changed()
			sent := c.feed.Sent()
			// The text may be a fallback's, of which the reply must know first.
			select {
			case <-changed:
				return nil
			default:
				c.pass(sent, emit)
			}
		}
		select {
		case <-more:
		case <-changed:
			return nil
		case <-expired:
			return c.expire(ctx)
		case <-stopping:
			c.detached = true
			return api.Errorf(api.CodeUnavailable, "Firefly is stopping; see what became of the job with: firefly job wait %s", c.job.ID)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Waiter) pass(all inference.Delta, emit func(inference.Delta)) {
	if fresh := all.Reasoning[len(c.passed.Reasoning):]; fresh != "" {
		emit(inference.Delta{Reasoning: fresh})
	}
	if fresh := all.Text[len(c.passed.Text):]; fresh != "" {
		emit(inference.Delta{Text: fresh})
	}
	c.passed = all
}

func (c *Waiter) expire(ctx context.Context) error {
	return c.ops.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		job, err := jobs.Get(ctx, tx, c.job.ID)
		if err == nil && job.State == api.JobQueued {
			_, err = c.ops.deps.Queue.Expire(ctx, tx, job)
		}
		return err
	})
}

// Close ends the wait. Foreground work is canceled when its last waiter leaves.
func (c *Waiter) Close() {
	deps := c.ops.deps
	if last := deps.Feeds.Leave(c.job.ID); !last || c.detached || !c.job.Foreground || c.over() {
		return
	}
	err := deps.Store.Write(context.Background(), func(ctx context.Context, tx *store.Tx) error {
		job, err := jobs.Get(ctx, tx, c.job.ID)
		if err == nil && job.Foreground && job.State != api.JobPaused && job.Allows(jobs.Cancel) && !deps.Feeds.Awaited(job.ID) {
			_, err = deps.Queue.Cancel(ctx, tx, job, c.caller.ID)
		}
		return err
	})
	if err != nil {
		slog.Error("cannot cancel a job whose caller has left", "job_id", c.job.ID, "error", err)
	}
}

// answerOf returns the answer of a job that has ended or paused, or why it has none.
func (o *Ops) answerOf(ctx context.Context, tx *store.Tx, job jobs.Job) (inference.Result, error) {
	switch {
	case job.State == api.JobPaused && job.Pause.Reason == api.PauseBudget:
		refusal := api.Errorf(api.CodeBudgetExceeded, "%s", job.Pause.Message)
		refusal.RetryAt = job.Pause.ResumeAt
		return inference.Result{}, refusal
	case job.State == api.JobPaused:
		return inference.Result{}, cmp.Or(gates.Refusal(*job.Pause), jobs.ErrPaused())
	case job.State != api.JobSucceeded:
		return inference.Result{}, job.Error
	}
	return o.deps.Queue.Answer(ctx, tx, job)
}
