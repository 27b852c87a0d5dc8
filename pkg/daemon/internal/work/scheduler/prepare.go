package scheduler

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

// Preparation readies a live job for its executor, outside any transaction. It
// may be repeated. A refusal ends the attempt, and an outage is waited out.
type Preparation func(ctx context.Context, job jobs.Job) (jobs.Job, error)

// BeforeAttempt names what precedes each call of an executor. It is for wiring, before Recover.
func (s *Scheduler) BeforeAttempt(prepare Preparation) { s.prepare = prepare }

// execute returns an error only if the attempt should be tried again.
func (s *Scheduler) execute(ctx context.Context, attempt *Attempt) error {
	if s.prepare != nil {
		job, err := s.prepare(ctx, attempt.Job)
		if err != nil {
			return s.giveUp(ctx, *attempt, fmt.Errorf("prepare the job: %w", err))
		}
		attempt.Job = job
	}
	err := s.executors[attempt.Job.Execution].Execute(ctx, *attempt)
	attempt.Recovered = true
	if retry.IsPermanent(err) {
		return s.giveUp(ctx, *attempt, err)
	}
	return err
}

// giveUp ends the attempt, unless trying again may help.
func (s *Scheduler) giveUp(ctx context.Context, attempt Attempt, cause error) error {
	failure := attempt.Failure(cause)
	if failure == nil {
		return cause
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := s.Queue.Finish(ctx, tx, attempt.Job.Claim(), jobs.Outcome{Err: failure})
		return err
	})
}
