package agentwork

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// The daemon stops a late worker gently. The node has the deadline too, for when the daemon or its link is away.

// noticeable is the delay from which a worker counts as having waited for the daemon.
const noticeable = 2 * time.Second

// deadline returns the job's deadline as it stands now.
func (r *run) deadline(ctx context.Context) (checks.Deadline, error) {
	job, err := store.Get(ctx, r.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Held(ctx, tx, r.Job.Claim()) })
	return checks.Deadline{At: time.Now().Add(job.TimeLeft()), Missed: jobs.ErrTimedOut(job)}, err
}

// keepTime tells the node of a change of the deadline, which stands still while the agent waits for a person.
func (w *worker) keepTime(job jobs.Job) (changed bool) {
	if w.Waiting == job.AwaitsApproval() {
		return false
	}
	left := job.TimeLeft()
	if w.Waiting = job.AwaitsApproval(); w.Waiting {
		left += time.Until(job.Approval.ExpiresAt)
	}
	w.enqueue(spawnerproto.Input{TimeLimit: checks.OnNode(left)})
	return true
}

// noteEnd returns the writes that keep a wait for the daemon out of the job's times, once a chunk has shown that the turn is over.
func (w *worker) noteEnd(chunk spawnerproto.Chunk) []write {
	ago := chunk.SinceExit
	if w.driver.Outcome().Done {
		ago = chunk.SinceOutput
	}
	if ago < noticeable || !w.EndedAt.IsZero() {
		return nil
	}
	w.EndedAt = time.Now().Add(-ago)
	return []write{w.edited(func(job *jobs.Detail) { job.Excuse(ago) })}
}

// ended is [worker.noteEnd] for a command that ends the attempt.
func (r *run) ended(outcome *jobs.Outcome, at time.Time) {
	if outcome.EndedAt = (time.Time{}); !at.IsZero() && time.Since(at) >= noticeable {
		outcome.EndedAt = at
		r.closing = append(r.closing, r.edited(func(job *jobs.Detail) { job.Excuse(time.Since(at)) }))
	}
}
