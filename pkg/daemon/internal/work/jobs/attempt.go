package jobs

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

// maxNotes bounds a job's denials and warnings. The audit trail has them all.
const maxNotes = 20

// Start gives a queued job its next attempt, whose authority is the result's [Job.Claim].
func (q *Queue) Start(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	job, err := q.apply(ctx, tx, job, move{trigger: Start, actor: actor, edit: func(j *Job) {
		j.AttemptID, j.AwakeAtClaim, j.StartedAt = ids.New("att"), awake(), tx.Now
		j.Fence++
	}})
	if err != nil {
		return Job{}, err
	}
	return job, db.New(tx).InsertAttempt(ctx, db.InsertAttemptParams{
		JobID: job.ID, Fence: job.Fence, ID: job.AttemptID, Turn: int64(job.Turn), StartedAt: store.Stamp(tx.Now),
	})
}

// Held returns the job if the claim still holds it, and otherwise a stale_fence error.
func Held(ctx context.Context, tx *store.Tx, claim Claim) (Job, error) {
	job, err := Get(ctx, tx, claim.JobID)
	if err == nil && (!job.State.Live() || job.Claim() != claim) {
		return Job{}, api.Errorf(api.CodeStaleFence,
			"the attempt %s no longer holds %s, which is %s; stop working on it", claim.AttemptID, job.ID, job.State)
	}
	return job, err
}

// Update changes a job's detail on behalf of its live attempt.
func Update(ctx context.Context, tx *store.Tx, claim Claim, edit func(*Detail)) (Job, error) {
	job, err := Held(ctx, tx, claim)
	if err != nil {
		return Job{}, err
	}
	return Edit(ctx, tx, job, edit)
}

// Edit changes the detail of a job that was read in this transaction. It is no transition.
func Edit(ctx context.Context, tx *store.Tx, job Job, edit func(*Detail)) (Job, error) {
	edited := job
	edited.UpdatedAt = tx.Now
	edit(&edited.Detail)
	err := save(ctx, tx, job, &edited)
	return edited, err
}

// Deny notes an action that the agent was refused.
func (d *Detail) Deny(denial api.Denial) { d.Denials = note(d.Denials, denial) }

// Warn notes what the job's owner should know.
func (d *Detail) Warn(warnings ...string) {
	for _, warning := range warnings {
		d.Warnings = note(d.Warnings, warning)
	}
}

func note[T comparable](notes []T, next T) []T {
	if len(notes) >= maxNotes || slices.Contains(notes, next) {
		return notes
	}
	return append(slices.Clip(notes), next)
}

// Excuse takes the time for which nobody attended to the live attempt off its clock.
func (d *Detail) Excuse(unattended time.Duration) {
	d.AwakeAtClaim, d.Unattended = min(d.AwakeAtClaim+unattended, awake()), d.Unattended+unattended
}

// TimeLeft is how much longer the live attempt may run.
func (j Job) TimeLeft() time.Duration { return j.Timeout - j.Spent - j.running() }

// running leaves out the waits for approval. It is never negative, which it could be after a reboot.
func (j Job) running() time.Duration {
	if j.Approval != nil {
		return max(j.Approval.AwakeAtAsk-j.AwakeAtClaim, 0)
	}
	return max(awake()-j.AwakeAtClaim, 0)
}

// awake reads the clock that stands still while the machine sleeps. Unlike Go's
// own monotonic readings, its values mean the same to the next daemon.
func awake() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

// attemptDetail is the stored form of how an attempt ended.
type attemptDetail struct {
	Profile    string        `json:"profile,omitempty"`
	SessionID  string        `json:"session_id,omitempty"`
	Error      *api.Error    `json:"error,omitempty"`
	Usage      api.Usage     `json:"usage,omitzero"`
	CPUTime    time.Duration `json:"cpu_time,omitempty"`
	PeakMemory int64         `json:"peak_memory,omitempty"`
}

// Attempts returns up to limit of a job's attempts whose fence is above after.
func Attempts(ctx context.Context, tx *store.Tx, jobID string, after int64, limit int) ([]api.Attempt, error) {
	rows, err := db.New(tx).ListAttempts(ctx, db.ListAttemptsParams{JobID: jobID, Fence: after, Limit: int64(limit)})
	if err != nil {
		return nil, err
	}
	attempts := make([]api.Attempt, len(rows))
	for i, row := range rows {
		var detail attemptDetail
		if err := json.Unmarshal([]byte(row.Detail), &detail); err != nil {
			return nil, err
		}
		attempts[i] = api.Attempt{
			ID: row.ID, JobID: row.JobID, Fence: row.Fence, Turn: int(row.Turn), State: api.JobState(row.State),
			Profile: detail.Profile, SessionID: detail.SessionID, Error: detail.Error, Usage: detail.Usage,
			CPUSeconds: detail.CPUTime.Seconds(), PeakMemoryBytes: detail.PeakMemory,
			StartedAt: store.Time(row.StartedAt), EndedAt: store.Time(row.EndedAt),
		}
	}
	return attempts, nil
}
