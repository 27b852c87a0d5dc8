package jobs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Outcome is how an attempt ended.
type Outcome struct {
	// Result is the answer. Its usage counts even if the attempt failed.
	Result inference.Result
	// Err is nil on success. Its code decides the transition: job_canceled and
	// job_paused answer a request to stop, job_timed_out and job_interrupted say
	// what they say, and a refusal that closes the provider's gate pauses the job.
	Err *api.Error
	// Fallback is set if the attempt went on to the job's fallback profile.
	Fallback   *Fallback
	CPUTime    time.Duration
	PeakMemory int64
}

// Fallback is a change of provider, and the refusal that caused it.
type Fallback struct {
	Provider config.Provider
	Cause    *api.Error
}

// ErrCanceled is the error of a canceled job, and the cause of its attempt's stop.
func ErrCanceled() *api.Error { return api.Errorf(api.CodeJobCanceled, "the job was canceled") }

// ErrPaused is the cause of an attempt's stop for a pause.
func ErrPaused() *api.Error {
	return api.Errorf(api.CodeJobPaused, "the job was paused; resume it to go on")
}

// ErrTimedOut is the error of a job that ran past its deadline.
func ErrTimedOut(job Job) *api.Error {
	key := "limits.agent_timeout"
	if job.Execution == api.ExecutionInference {
		key = "limits.inference_timeout"
	}
	return api.Errorf(api.CodeJobTimedOut, "the job ran past its deadline of %s; resume it, give it a longer timeout, or raise %s", job.Timeout, key)
}

// ErrLost is the error of a job whose attempt vanished.
func ErrLost(how string) *api.Error {
	return api.Errorf(api.CodeJobInterrupted, "the attempt was lost: %s; check its effects, then resume or retry the job", how)
}

// Finish ends an attempt. If it succeeded and a follow-up waits, the next turn is queued.
func (q *Queue) Finish(ctx context.Context, tx *store.Tx, claim Claim, outcome Outcome) (Job, error) {
	before, err := Held(ctx, tx, claim)
	if err != nil {
		return Job{}, err
	}
	pause, err := q.tellGate(ctx, tx, before, outcome)
	if err != nil {
		return Job{}, err
	}
	m := move{trigger: triggerFor(before, outcome.Err, pause)}
	if outcome.Err == nil {
		if m.payload, err = payloads.Of(outcome.Result); err != nil {
			return Job{}, err
		}
	}
	m.edit = func(j *Job) {
		j.Usage, j.Spent = j.Usage.Add(outcome.Result.Usage), j.Spent+before.running()
		j.Continuing = outcome.Err != nil && j.SessionID != ""
		if outcome.Fallback != nil {
			j.fallBack(outcome.Fallback.Provider)
		}
		switch {
		case outcome.Err == nil:
			j.Result = newText(m.payload, outcome.Result.Text)
		case m.trigger == Hold && before.State == api.JobRunning:
			j.Pause = q.bounded(*pause, *j)
		case j.State.Ended() && j.Error == nil:
			j.fail(outcome.Err)
		}
	}
	job, err := q.apply(ctx, tx, before, m)
	if err == nil {
		err = finishAttempt(ctx, tx, job, outcome)
	}
	if err != nil || job.State != api.JobSucceeded || job.Pending == 0 {
		return job, err
	}
	if job, err = q.nextTurn(ctx, tx, job, ""); err != nil || before.State != api.JobPauseRequested {
		return job, err
	}
	return q.Pause(ctx, tx, job, "")
}

// fallBack makes the job its fallback profile's, and has the reply say so.
func (j *Job) fallBack(provider config.Provider) {
	j.Profile, j.Provider, j.Fallback, j.Model = j.Fallback, provider, "", ""
	if j.Completion != nil {
		renamed := *j.Completion
		renamed.Model = "bridge/" + j.Profile
		j.Completion = &renamed
	}
}

// tellGate passes on what the outcome shows of its provider, and returns the
// pause that it calls for, if any.
func (q *Queue) tellGate(ctx context.Context, tx *store.Tx, job Job, outcome Outcome) (*api.Pause, error) {
	if outcome.Fallback != nil {
		if _, err := q.tellGate(ctx, tx, job, Outcome{Err: outcome.Fallback.Cause}); err != nil {
			return nil, err
		}
		job.Provider = outcome.Fallback.Provider
	}
	var pause *api.Pause
	var err error
	switch {
	case job.Provider == "", outcome.Err == nil && job.remote():
	case outcome.Err == nil:
		err = q.gates.Served(ctx, tx, job.Provider)
	default:
		// A quota is the account's, wherever it is met. Another machine's sign-in and network are its own.
		if pause = gates.PauseFor(outcome.Err, job.AutoResumes, tx.Now); pause != nil &&
			(!job.remote() || pause.Reason == api.PauseQuota || pause.Reason == api.PauseOverage) {
			err = q.gates.Close(ctx, tx, job.Provider, *pause)
		}
	}
	return pause, err
}

func triggerFor(job Job, failure *api.Error, pause *api.Pause) Trigger {
	switch {
	case failure == nil:
		return Succeed
	case failure.Code == api.CodeJobTimedOut:
		return TimeOut
	case failure.Code == api.CodeJobInterrupted:
		return Lose
	case (failure.Code == api.CodeJobCanceled || failure.Code == api.CodeJobPaused) && job.Allows(Stop):
		return Stop
	// A caller who waits for inference has been told no, and would not see a later answer.
	case pause != nil && (job.Execution != api.ExecutionInference || !job.Foreground):
		return Hold
	}
	return Fail
}

// bounded takes the automatic resume out of a pause once the job has had its share.
func (q *Queue) bounded(pause api.Pause, job Job) *api.Pause {
	if job.AutoResumes >= q.limits().AutoResumes && !pause.ResumeAt.IsZero() {
		pause.ResumeAt = time.Time{}
		pause.Message += " (the job has used up limits.auto_resumes, and waits to be resumed)"
	}
	return &pause
}

func finishAttempt(ctx context.Context, tx *store.Tx, job Job, outcome Outcome) error {
	detail, err := json.Marshal(attemptDetail{
		SessionID: job.SessionID, Error: outcome.Err, Usage: outcome.Result.Usage,
		CPUTime: outcome.CPUTime, PeakMemory: outcome.PeakMemory,
	})
	if err != nil {
		return err
	}
	return db.New(tx).FinishAttempt(ctx, db.FinishAttemptParams{
		JobID: job.ID, Fence: job.Fence, State: string(job.State), EndedAt: store.Stamp(tx.Now), Detail: string(detail),
	})
}
