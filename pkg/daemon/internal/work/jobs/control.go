package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// Pause holds a job until it is resumed. A live attempt is asked to stop.
// Like Resume and Cancel, it changes nothing if that has been asked already.
func (q *Queue) Pause(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	job.Interrupted = false // this pause outlasts a take-over
	if job.State == api.JobPauseRequested || job.State == api.JobPaused && job.Pause.Reason == api.PauseOperator {
		return job, save(ctx, tx, job, &job)
	}
	return q.apply(ctx, tx, job, move{trigger: Pause, actor: actor})
}

// Resume queues a job to go on in its session. Somebody thinks that it can now
// run, so the gate that held it opens too.
func (q *Queue) Resume(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	if job.State == api.JobQueued || job.State == api.JobRunning {
		return job, nil
	}
	if err := q.reopenGate(ctx, tx, job); err != nil {
		return Job{}, err
	}
	return q.apply(ctx, tx, job, move{trigger: Resume, actor: actor, edit: func(j *Job) {
		j.leaveCaller()
		j.AutoResumes = 0
		if job.State != api.JobPaused {
			j.Spent, j.RepairsUsed = 0, 0
		}
	}})
}

// Retry queues a job to do its current turn again in a new session. It undoes nothing.
func (q *Queue) Retry(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	if err := q.reopenGate(ctx, tx, job); err != nil {
		return Job{}, err
	}
	return q.apply(ctx, tx, job, move{trigger: Retry, actor: actor, edit: func(j *Job) {
		j.SessionID = ""
		j.beginAfresh()
	}})
}

func (q *Queue) reopenGate(ctx context.Context, tx *store.Tx, job Job) error {
	if job.State != api.JobPaused || slices.Contains([]api.PauseReason{api.PauseOperator, api.PauseApprovalTimeout, api.PauseTakeOver, api.PauseBudget}, job.Pause.Reason) {
		return nil
	}
	return q.gates.Open(ctx, tx, job.Work())
}

// Cancel ends a job, and drops the follow-ups that wait. A live attempt is asked to stop.
func (q *Queue) Cancel(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	if job.State == api.JobCancelRequested || job.State == api.JobCanceled {
		return job, nil
	}
	if waiting := job.Pending + len(job.Steers); waiting > 0 {
		if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "job.drop", Actor: actor, JobID: job.ID, Detail: map[string]int{"messages": waiting}}); err != nil {
			return Job{}, err
		}
	}
	job, err := q.apply(ctx, tx, job, move{trigger: Cancel, actor: actor, edit: func(j *Job) { j.Pending, j.Steers = 0, nil }})
	if err != nil {
		return Job{}, err
	}
	return job, db.New(tx).DeleteFollowUpsAfter(ctx, db.DeleteFollowUpsAfterParams{JobID: job.ID, Turn: int64(job.Turn)})
}

// Expire ends a queued job whose caller has waited for as long as its deadline.
func (q *Queue) Expire(ctx context.Context, tx *store.Tx, job Job) (Job, error) {
	return q.apply(ctx, tx, job, move{trigger: TimeOut, edit: func(j *Job) {
		j.fail(api.Errorf(api.CodeJobTimedOut,
			"the request waited %s without being started; see `firefly status`, or raise the profile's concurrency", job.Timeout))
	}})
}

// CancelAbandoned cancels the queued jobs whose callers were waiting on an earlier daemon.
func (q *Queue) CancelAbandoned(ctx context.Context, tx *store.Tx) error {
	abandoned, err := fromRows(db.New(tx).ListQueuedForegroundJobs(ctx))
	for _, job := range abandoned {
		if _, err := q.Cancel(ctx, tx, job, ""); err != nil {
			return err
		}
	}
	return err
}

// ResumeDue queues the paused jobs whose time has come, and returns when the next one's will.
func (q *Queue) ResumeDue(ctx context.Context, tx *store.Tx) (next time.Time, err error) {
	for {
		job, found, err := optional(db.New(tx).NextResumingJob(ctx))
		if err != nil || !found {
			return time.Time{}, err
		}
		if job.Pause.ResumeAt.After(tx.Now) {
			return job.Pause.ResumeAt, nil
		}
		_, err = q.apply(ctx, tx, job, move{trigger: Resume, edit: func(j *Job) {
			j.leaveCaller()
			j.AutoResumes++
		}})
		if err != nil {
			return time.Time{}, err
		}
	}
}
