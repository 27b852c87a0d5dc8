package scheduler

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

// Preparation readies a live job for its executor, outside any transaction. It
// may be repeated. A refusal ends the attempt, and an outage is waited out.
type Preparation func(ctx context.Context, job jobs.Job) (jobs.Job, error)

// BeforeAttempt names what precedes each call of an executor. It is for wiring, before Recover.
func (s *Scheduler) BeforeAttempt(prepare Preparation) { s.prepare = prepare }

func (s *Scheduler) execute(ctx context.Context, attempt Attempt) error {
	if s.prepare != nil {
		job, err := s.prepare(ctx, attempt.Job)
		if err != nil {
			return s.unprepared(ctx, attempt, err)
		}
		attempt.Job = job
	}
	return s.executors[attempt.Job.Execution].Execute(ctx, attempt)
}

func (s *Scheduler) unprepared(ctx context.Context, attempt Attempt, cause error) error {
	failure := attempt.Failure(cause)
	if failure == nil {
		return cause
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := s.Queue.Finish(ctx, tx, attempt.Job.Claim(), jobs.Outcome{Err: failure})
		return err
	})
}
