package jobs

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
)

const idKind = "job"

// NewID returns an ID for a job that is yet to be admitted.
func NewID() string { return ids.New(idKind) }

// Admit queues a new job. The draft gives its identity, its profile and what it
// is to do; whatever describes its progress must be zero.
func (q *Queue) Admit(ctx context.Context, tx *store.Tx, draft Job, prompt string) (Job, error) {
	// A workflow's next step continues work already accepted, so it is never refused.
	if draft.Workflow == "" {
		if err := q.CheckRoom(ctx, tx); err != nil {
			return Job{}, err
		}
	}
	payload, err := textPayload(prompt)
	if err != nil {
		return Job{}, err
	}
	draft.CreatedAt, draft.Turn, draft.Prompt = tx.Now, 1, newText(payload, prompt)
	return q.apply(ctx, tx, draft, move{trigger: Submit, actor: draft.Principal, payload: payload})
}

// CheckRoom refuses new work while the queue is full.
func (q *Queue) CheckRoom(ctx context.Context, tx *store.Tx) error {
	queued, err := db.New(tx).CountQueued(ctx)
	if limit := q.limits().QueuedJobs; err == nil && queued >= int64(limit) {
		return api.Errorf(api.CodeQueueFull, "%d jobs are queued, which is the limit; wait for some, cancel some, or raise limits.queued_jobs", limit)
	}
	return err
}

// SetPrompt replaces the first prompt of a job that was admitted before all of it was known.
func SetPrompt(ctx context.Context, tx *store.Tx, job Job, prompt string) (Job, error) {
	payload, err := textPayload(prompt)
	if err != nil {
		return Job{}, err
	}
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "job.prompt", JobID: job.ID, AttemptID: job.AttemptID, Payload: payload}); err != nil {
		return Job{}, err
	}
	return Edit(ctx, tx, job, func(d *Detail) { d.Prompt = newText(payload, prompt) })
}

// Send adds a turn to a job. It starts at once if the job has ended, and
// otherwise after the turns before it have succeeded.
func (q *Queue) Send(ctx context.Context, tx *store.Tx, job Job, actor, prompt string) (Job, error) {
	switch kind := job.Kind(); {
	case !kind.HasEffects:
		return Job{}, api.Errorf(api.CodeInvalidState,
			"%s is inference, which keeps no session; send a new request with the whole history", job.ID)
	case !kind.Converses:
		return Job{}, api.Errorf(api.CodeInvalidState, "%s runs a command, which takes no follow-up; retry it to run it again", job.ID)
	}
	if job.State == api.JobCancelRequested {
		return Job{}, illegal(job, Continue)
	}
	payload, err := textPayload(prompt)
	if err != nil {
		return Job{}, err
	}
	if job, err = Edit(ctx, tx, job, func(d *Detail) { d.Pending++ }); err != nil {
		return Job{}, err
	}
	turn := job.Turn + job.Pending
	if err := insertTurn(ctx, tx, job.ID, turn, 0, payload.Hash); err != nil {
		return Job{}, err
	}
	entry := audit.Entry{Kind: "job.message", Actor: actor, JobID: job.ID, Detail: map[string]int{"turn": turn}, Payload: payload}
	if _, err := audit.Append(ctx, tx, entry); err != nil || !job.State.Ended() {
		return job, err
	}
	if err := q.CheckRoom(ctx, tx); err != nil {
		return Job{}, err
	}
	return q.nextTurn(ctx, tx, job, actor)
}

// insertTurn gives a turn its prompt, and moves back so many follow-ups as wait from that turn on.
func insertTurn(ctx context.Context, tx *store.Tx, jobID string, turn, waiting int, prompt string) error {
	for later := turn + waiting - 1; later >= turn; later-- {
		if err := db.New(tx).PostponeFollowUp(ctx, db.PostponeFollowUpParams{JobID: jobID, Turn: int64(later)}); err != nil {
			return err
		}
	}
	return db.New(tx).InsertFollowUp(ctx, db.InsertFollowUpParams{JobID: jobID, Turn: int64(turn), PromptHash: prompt})
}

func (q *Queue) nextTurn(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	return q.apply(ctx, tx, job, move{trigger: Continue, actor: actor, edit: func(j *Job) {
		j.Turn++
		j.Pending--
		j.Repairing, j.BringIn = false, ""
		j.beginAfresh()
	}})
}

// beginAfresh gives the turn a clean slate and a whole deadline.
func (j *Job) beginAfresh() {
	j.leaveCaller()
	j.Continuing, j.Spent, j.AutoResumes, j.Denials = false, 0, 0, nil
	j.Unproven, j.RepairsUsed = Text{}, 0
}
