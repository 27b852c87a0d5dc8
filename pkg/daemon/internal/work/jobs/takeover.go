package jobs

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/ids"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// TakeOver is a person's hold on a job. It is no state: the job may be queued, paused or
// ended meanwhile, and the scheduler starts nothing in its workspace.
type TakeOver struct {
	api.TakeOver
	// Ending is set once somebody has asked for the terminal to be closed.
	Ending bool `json:"ending,omitempty"`
}

// TakeOver holds a job for a person, and asks its attempt to stop if it has one. It changes nothing if the job is held already.
func (q *Queue) TakeOver(ctx context.Context, tx *store.Tx, job Job, actor string) (Job, error) {
	switch {
	case job.TakeOver != nil:
		return job, nil
	case !job.Kind().IsAgent():
		return Job{}, api.Errorf(api.CodeInvalidState, "%s is %s work, which has no session of a CLI to open", job.ID, job.Execution)
	case job.Omitted != "":
		return Job{}, job.CheckContent()
	case job.SessionID == "":
		return Job{}, api.Errorf(api.CodeInvalidState, "%s has no session yet; wait until its agent has begun", job.ID)
	}
	interrupts := job.State == api.JobRunning
	job, err := q.EditTakeOver(ctx, tx, job, func(d *Detail) {
		d.TakeOver = &TakeOver{TakeOver: api.TakeOver{JobID: job.ID, TerminalID: ids.New("take"), By: actor, Since: tx.Now}}
		d.TakeOverError, d.Interrupted = nil, interrupts
	})
	if err == nil {
		_, err = audit.Append(ctx, tx, audit.Entry{Kind: "job.take_over", Actor: actor, JobID: job.ID, Detail: job.takeOverDetail()})
	}
	if err != nil || !interrupts {
		return job, err
	}
	return q.apply(ctx, tx, job, move{trigger: Pause, actor: actor})
}

func (j Job) takeOverDetail() map[string]any {
	return map[string]any{"terminal_id": j.TakeOver.TerminalID, "session_id": j.SessionID}
}

// EditTakeOver changes a job's take-over, and announces that.
func (q *Queue) EditTakeOver(ctx context.Context, tx *store.Tx, job Job, edit func(*Detail)) (Job, error) {
	job, err := Edit(ctx, tx, job, edit)
	if err != nil {
		return Job{}, err
	}
	q.tellWatchers(tx, job.ID)
	return job, q.events.Publish(ctx, tx, events.Event{Type: api.EventJobTakeOver, Subject: job.ID, Audience: job.Audience(), Data: job.Summary().TakeOver})
}

// HandBack ends a take-over, and resumes the job if the take-over stopped it. Failure is why the session could not be opened.
func (q *Queue) HandBack(ctx context.Context, tx *store.Tx, job Job, committed nodeproto.Committed, failure *api.Error) (err error) {
	detail, resume := job.takeOverDetail(), job.Interrupted && job.State == api.JobPaused
	if detail["head"] = committed.Head; failure != nil {
		detail["code"] = failure.Code
	}
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "job.hand_back", JobID: job.ID, Detail: detail}); err != nil {
		return err
	}
	if resume {
		if job, err = q.Resume(ctx, tx, job, ""); err != nil {
			return err
		}
	}
	_, err = q.EditTakeOver(ctx, tx, job, func(d *Detail) {
		d.TakeOver, d.TakeOverError, d.Interrupted = nil, failure, false
		d.noteCommit(committed)
	})
	return err
}

// TakenOver returns the jobs that a person holds.
func TakenOver(ctx context.Context, tx *store.Tx) ([]Job, error) {
	return fromRows(db.New(tx).ListTakenOverJobs(ctx))
}

// WithTerminal returns the job whose take-over has exactly this terminal, if there is one.
func WithTerminal(ctx context.Context, tx *store.Tx, terminalID string) (_ Job, found bool, _ error) {
	held, err := TakenOver(ctx, tx)
	for _, job := range held {
		if job.TakeOver.TerminalID == terminalID {
			return job, true, nil
		}
	}
	return Job{}, false, err
}
