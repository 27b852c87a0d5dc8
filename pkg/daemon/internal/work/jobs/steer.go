package jobs

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// maxSteers bounds the messages that wait for a turn to take them, since the job's record holds them.
const maxSteers = 100

// Steer is a message for a turn that is under way. It stays with the job until the CLI reports
// that it has entered the session. If the turn succeeds without it, it becomes the next turn.
type Steer struct {
	ID string `json:"id"`
	// Prompt is its payload.
	Prompt string `json:"prompt"`
}

// Steer sends a message to the job's present turn, or begins another if the job has ended.
func (q *Queue) Steer(ctx context.Context, tx *store.Tx, job Job, actor, prompt string) (Job, error) {
	switch {
	case job.State.Ended(), job.State == api.JobCancelRequested, !job.Kind().Converses:
		return q.Send(ctx, tx, job, actor, prompt)
	case !job.Kind().UsesCLI:
		return Job{}, api.Errorf(api.CodeInvalidState, "%s is a host's work, whose turn Firefly cannot reach; send a plain follow-up", job.ID).WithParam("now")
	case len(job.Steers) >= maxSteers:
		return Job{}, api.Errorf(api.CodeQueueFull, "%d messages wait for the agent of %s; let it take those first", maxSteers, job.ID)
	}
	payload, err := textPayload(prompt)
	if err != nil {
		return Job{}, err
	}
	steer := Steer{ID: uuid.NewString(), Prompt: payload.Hash}
	entry := audit.Entry{Kind: "job.steer", Actor: actor, JobID: job.ID, Detail: map[string]any{"turn": job.Turn, "message_id": steer.ID}, Payload: payload}
	if _, err := audit.Append(ctx, tx, entry); err != nil {
		return Job{}, err
	}
	q.tellWatchers(tx, job.ID)
	return Edit(ctx, tx, job, func(d *Detail) { d.Steers = append(slices.Clip(d.Steers), steer) })
}

// Steering returns the messages that wait for the job's turn, oldest first.
func Steering(ctx context.Context, tx *store.Tx, job Job) (messages []driver.Message, _ error) {
	for _, steer := range job.Steers {
		text, err := loadText(ctx, tx, steer.Prompt)
		if err != nil {
			return nil, err
		}
		messages = append(messages, driver.Message{ID: steer.ID, Text: text})
	}
	return messages, nil
}

// Steered notes that a message has entered the session.
func (d *Detail) Steered(id string) {
	d.Steers = slices.DeleteFunc(slices.Clone(d.Steers), func(steer Steer) bool { return steer.ID == id })
}

// deferSteers makes the next turns of the messages that came too late for this one.
func deferSteers(ctx context.Context, tx *store.Tx, job Job) (Job, error) {
	pending := job.Pending
	for _, steer := range slices.Backward(job.Steers) {
		if err := insertTurn(ctx, tx, job.ID, job.Turn+1, pending, steer.Prompt); err != nil {
			return Job{}, err
		}
		pending++
	}
	return Edit(ctx, tx, job, func(d *Detail) { d.Pending, d.Steers = pending, nil })
}
