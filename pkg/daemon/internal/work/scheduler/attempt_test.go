package scheduler

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type executorFunc func(context.Context, Attempt) error

func (f executorFunc) Execute(ctx context.Context, attempt Attempt) error { return f(ctx, attempt) }

// serve runs the scheduler for real, with agent attempts that work until they are stopped.
func (r *rig) serve(t *testing.T, firstError error) (started <-chan Attempt, stop func()) {
	attempts := make(chan Attempt, 8)
	r.Register(api.ExecutionAgent, executorFunc(func(ctx context.Context, attempt Attempt) error {
		if firstError != nil && !attempt.Recovered {
			return firstError
		}
		attempts <- attempt
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-attempt.Stop.Done():
			_, err := r.finish(attempt.Job.Claim(), attempt.StopCause())
			return err
		}
	}))
	ctx, cancel := context.WithCancel(t.Context())
	if err := r.Recover(ctx); err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	return attempts, func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
}

func (r *rig) await(id string, want api.JobState) {
	r.t.Helper()
	changed, unwatch := r.Queue.Watch(id)
	defer unwatch()
	for deadline := time.After(time.Minute); r.job(id).State != want; {
		select {
		case <-changed:
		case <-deadline:
			r.expect(want, id)
		}
	}
}

func TestAttemptOutlivesARestartAndHearsOfACancelMadeMeanwhile(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	started, stop := r.serve(t, nil)
	id := r.admit(r.draft("a", "codex", api.ExecutionAgent))
	first := <-started
	stop()
	must(r, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return r.Queue.Cancel(ctx, tx, first.Job, "owner")
	})

	r.boot(r.Store)
	started, stop = r.serve(t, nil)
	defer stop()
	if again := <-started; !again.Recovered || again.Job.Claim() != first.Job.Claim() {
		t.Errorf("after the restart the executor got %+v, want %+v again", again.Job.Claim(), first.Job.Claim())
	}
	r.await(id, api.JobCanceled)
}

func TestDeadlineCountsOnlyTimeSpentRunning(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	draft := r.draft("a", "codex", api.ExecutionAgent)
	draft.Timeout = 20 * time.Millisecond
	id := r.admit(draft)
	r.now = r.now.Add(1000 * time.Hour)
	_, stop := r.serve(t, nil)
	defer stop()
	r.await(id, api.JobTimedOut)
	if job := r.job(id); job.Spent < draft.Timeout || job.Spent > time.Hour || job.Error.Code != api.CodeJobTimedOut {
		t.Errorf("timed out after %s with %+v", job.Spent, job.Error)
	}
}

func TestExecutorThatCannotWriteIsCalledAgain(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	started, stop := r.serve(t, errors.New("the disk is full"))
	defer stop()
	r.admit(r.draft("a", "codex", api.ExecutionAgent))
	if attempt := <-started; attempt.Job.Fence != 1 {
		t.Errorf("the job went on to attempt %d, want its first", attempt.Job.Fence)
	}
}

func TestAnAttemptThatWaitedForItsPromptHasNotRunBefore(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	outages := 2
	r.BeforeAttempt(func(_ context.Context, job jobs.Job) (jobs.Job, error) {
		if outages--; outages >= 0 {
			return job, api.Errorf(api.CodeUnavailable, "the node is away")
		}
		return job, nil
	})
	started, stop := r.serve(t, nil)
	defer stop()
	r.admit(r.draft("a", "codex", api.ExecutionAgent))
	if (<-started).Recovered {
		t.Error("the executor is told that it may have had the attempt before")
	}
}

func TestAPermanentErrorEndsTheAttempt(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	_, stop := r.serve(t, retry.Permanent(errors.New("it cannot be read")))
	defer stop()
	r.await(r.admit(r.draft("a", "codex", api.ExecutionAgent)), api.JobInterrupted)
}
