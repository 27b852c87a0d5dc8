package jobs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/toolcalls"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Outcome is how an attempt ended.
type Outcome struct {
	// Result is the answer. Its usage counts even if the attempt failed.
	Result inference.Result
	// Asked says that a CLI was given the turn, and that Result has all the usage which it reported.
	Asked bool
	// Err is nil on success. Its code decides the transition: job_canceled and
	// job_paused answer a request to stop, job_timed_out and job_interrupted say
	// what they say, and a refusal that closes the provider's gate pauses the job.
	Err *api.Error
	// Unproven says that the turn has its answer, and that Err is its check's. Repair is then what
	// to tell the agent, if it could mend that.
	Unproven bool
	Repair   string
	// Fallback is a profile that could take the job over. It does so if Err is a usage limit.
	Fallback   *profiles.Profile
	CPUTime    time.Duration
	PeakMemory int64
	// EndedAt is set if the work ended well before the daemon learned of it.
	EndedAt time.Time
}

// end keeps the time within the attempt, since it comes from a node.
func (o Outcome) end(job Job, now time.Time) time.Time {
	if o.EndedAt.Before(job.StartedAt) || o.EndedAt.After(now) {
		return now
	}
	return o.EndedAt.UTC()
}

// ErrCanceled is the error of a canceled job, and the cause of its attempt's stop.
func ErrCanceled() *api.Error { return api.Errorf(api.CodeJobCanceled, "the job was canceled") }

// ErrPaused is the cause of an attempt's stop for a pause.
func ErrPaused() *api.Error {
	return api.Errorf(api.CodeJobPaused, "the job was paused; resume it to go on")
}

// ErrTimedOut is the error of a job that ran past its deadline.
func ErrTimedOut(job Job) *api.Error {
	_, key := job.Kind().Timeout(config.Limits{})
	return api.Errorf(api.CodeJobTimedOut, "the job ran past its deadline of %s; resume it, give it a longer timeout, or raise %s", job.Timeout, key)
}

// ErrLost is the error of a job whose attempt vanished.
func ErrLost(how string) *api.Error {
	return api.Errorf(api.CodeJobInterrupted, "the attempt was lost: %s; check its effects, then resume or retry the job", how)
}

// Finish ends an attempt, of whatever kind. If it succeeded and a follow-up waits, the next turn is queued.
func (q *Queue) Finish(ctx context.Context, tx *store.Tx, claim Claim, outcome Outcome) (Job, error) {
	before, err := Held(ctx, tx, claim)
	if err == nil && outcome.Err == nil && len(before.Steers) > 0 {
		before, err = deferSteers(ctx, tx, before)
	}
	if err != nil {
		return Job{}, err
	}
	used, rest, err := q.settle(ctx, tx, before, outcome)
	if err != nil {
		return Job{}, err
	}
	m, err := q.ending(ctx, tx, before, outcome, rest)
	if err != nil {
		return Job{}, err
	}
	job, err := q.apply(ctx, tx, before, m)
	if err == nil {
		outcome.Result.Usage = used
		err = finishAttempt(ctx, tx, before, job.State, outcome)
	}
	if err == nil && m.trigger == Repair {
		err = insertRepair(ctx, tx, job, outcome.Repair)
	}
	if err != nil || job.State != api.JobSucceeded || job.Pending == 0 {
		return job, err
	}
	if job, err = q.nextTurn(ctx, tx, job, ""); err != nil || before.State != api.JobPauseRequested {
		return job, err
	}
	return q.apply(ctx, tx, job, move{trigger: Pause})
}

// ending returns the move that an outcome calls for.
func (q *Queue) ending(ctx context.Context, tx *store.Tx, before Job, outcome Outcome, spent api.Usage) (m move, _ error) {
	turnErr := outcome.Err
	if outcome.Unproven {
		turnErr = nil
	}
	gate, err := q.tellGates(ctx, tx, before, turnErr)
	if err != nil {
		return m, err
	}
	if m.trigger = triggerFor(before, outcome, gate); turnErr == nil {
		if m.payload, err = payloads.Of(outcome.Result); err != nil {
			return m, err
		}
		origin := toolcalls.Origin{JobID: before.ID, AttemptID: before.AttemptID, Principal: before.Principal}
		err = toolcalls.Requested(ctx, tx, origin, outcome.Result.Calls)
	}
	var handOver HandOver
	if m.trigger == FallBack {
		handOver, err = q.noteMove(ctx, tx, before, outcome.Fallback, api.PauseQuota, "")
	}
	m.edit = func(j *Job) {
		j.Usage, j.Metered, j.Spent = j.Usage.Add(spent), api.Usage{}, j.Spent+before.running()
		if j.State.Ended() {
			j.EndedAt = outcome.end(before, tx.Now)
		}
		if j.Continuing = j.SessionID != ""; turnErr == nil {
			j.answered(newText(m.payload, outcome.Result.Text), outcome.Err == nil)
		}
		switch {
		case outcome.Err == nil:
		case m.trigger == Repair:
			j.beginRepair()
		case m.trigger == FallBack:
			j.moveTo(outcome.Fallback, handOver)
		case m.trigger == Hold && before.State == api.JobRunning && outcome.Err.Code == api.CodeBudgetExceeded:
			j.Pause = BudgetPause(outcome.Err)
		case m.trigger == Hold && before.State == api.JobRunning && gate == nil:
			j.Pause = &api.Pause{Reason: api.PauseApprovalTimeout, Message: outcome.Err.Message}
		case m.trigger == Hold && before.State == api.JobRunning:
			j.Pause = q.bounded(gate.Pause, *j)
		case j.State.Ended() && j.Error == nil:
			j.fail(outcome.Err)
		}
	}
	return m, err
}

// tellGates passes on what an attempt's end shows of its account, and returns the gate that
// a failure calls for, if any. Another machine's sign-in, program and network are its own,
// so there only a usage limit closes a gate.
func (q *Queue) tellGates(ctx context.Context, tx *store.Tx, job Job, failure *api.Error) (gate *gates.Gate, err error) {
	switch {
	case !job.Kind().UsesCLI, failure == nil && job.Line().IsRemote():
	case failure == nil:
		err = q.gates.Served(ctx, tx, job.Work())
	default:
		if gate = gates.For(job.Work(), failure, job.AutoResumes, tx.Now); gate != nil && (!job.Line().IsRemote() || gate.IsLimit()) {
			err = q.gates.Close(ctx, tx, *gate)
		}
	}
	return gate, err
}

func triggerFor(job Job, outcome Outcome, gate *gates.Gate) Trigger {
	switch failure := outcome.Err; {
	case failure == nil:
		return Succeed
	case outcome.Repair != "" && job.HasRepairsLeft() && job.Allows(Repair):
		return Repair
	case failure.Code == api.CodeJobTimedOut:
		return TimeOut
	case failure.Code == api.CodeJobInterrupted:
		return Lose
	case (failure.Code == api.CodeJobCanceled || failure.Code == api.CodeJobPaused) && job.Allows(Stop):
		return Stop
	case gate != nil && gate.IsLimit() && outcome.Fallback != nil && job.Allows(FallBack):
		return FallBack
	// A caller who cannot wait has been told no, and would not see a later answer.
	case (gate != nil || failure.Code == api.CodeApprovalTimeout || failure.Code == api.CodeBudgetExceeded) && job.Line().CanWait():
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

func finishAttempt(ctx context.Context, tx *store.Tx, job Job, left api.JobState, outcome Outcome) error {
	detail, err := json.Marshal(attemptDetail{
		Profile: job.Profile, SessionID: job.SessionID, Error: outcome.Err, Usage: outcome.Result.Usage,
		CPUTime: outcome.CPUTime, PeakMemory: outcome.PeakMemory,
	})
	if err != nil {
		return err
	}
	return db.New(tx).FinishAttempt(ctx, db.FinishAttemptParams{
		JobID: job.ID, Fence: job.Fence, State: string(left), EndedAt: store.Stamp(outcome.end(job, tx.Now)), Detail: string(detail),
	})
}
