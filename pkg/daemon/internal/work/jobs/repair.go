package jobs

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
)

// Proof is what a job keeps of its check and its repairs. Its JSON form is stored.
type Proof struct {
	// Recipe is nil for a job with no worktree and no check.
	Recipe *projects.Recipe `json:"recipe,omitempty"`
	// CheckRun is the latest run that began.
	CheckRun CheckRun `json:"check_run,omitzero"`
	// Unproven is the current turn's answer, while only its check stands between it and success.
	// The next attempt then runs no agent.
	Unproven Text `json:"unproven,omitzero"`
	// TaskAnswer is the answer to the latest turn that was no repair.
	TaskAnswer Text `json:"task_answer,omitzero"`
	// Repairing says that the current turn is a repair. RepairsUsed counts those since a person last set the job going.
	Repairing   bool `json:"repairing,omitempty"`
	RepairsUsed int  `json:"repairs_used,omitempty"`
	// BringIn is a commit to merge into the worktree before the current turn.
	BringIn string `json:"bring_in,omitempty"`
	// SetupDue says that the setups are to run again before the next check.
	SetupDue bool `json:"setup_due,omitempty"`
}

// CheckRun says in which attempt a check began, and when.
type CheckRun struct {
	AttemptID string    `json:"attempt_id"`
	Since     time.Time `json:"since"`
}

// HasRepairsLeft reports whether a failure may go back to the agent.
func (p Proof) HasRepairsLeft() bool { return p.Recipe != nil && p.RepairsUsed < p.Recipe.Repairs }

// answered takes note of a turn's answer, whatever its check has said.
func (j *Job) answered(answer Text, proven bool) {
	j.Unproven, j.BringIn, j.Continuing, j.Unbriefed = Text{}, "", false, false
	if !proven {
		j.Unproven = answer
	}
	if j.State.Ended() {
		j.Result = answer
	}
	if j.Recipe != nil && !j.Repairing {
		j.TaskAnswer = answer
	}
}

// UnprovenAnswer returns [Proof.Unproven], whose usage has been counted.
func UnprovenAnswer(ctx context.Context, tx *store.Tx, job Job) (inference.Result, error) {
	answer, err := payloads.Load[inference.Result](ctx, tx, job.Unproven.Hash)
	answer.Usage = api.Usage{}
	return answer, err
}

// Repair gives a job that has succeeded another turn, on a commit that its work does not fit.
func (q *Queue) Repair(ctx context.Context, tx *store.Tx, job Job, prompt, bringIn string) (Job, error) {
	job, err := q.apply(ctx, tx, job, move{trigger: Repair, edit: func(j *Job) {
		j.beginRepair()
		j.BringIn, j.SetupDue = bringIn, true
	}})
	if err != nil {
		return Job{}, err
	}
	return job, insertRepair(ctx, tx, job, prompt)
}

func (j *Job) beginRepair() {
	j.Turn++
	j.RepairsUsed++
	j.Repairing, j.Unproven, j.Continuing, j.Spent, j.AutoResumes = true, Text{}, false, 0, 0
}

// insertRepair gives the job's new turn its prompt, ahead of any follow-ups that wait.
func insertRepair(ctx context.Context, tx *store.Tx, job Job, prompt string) error {
	payload, err := textPayload(prompt)
	if err != nil {
		return err
	}
	if err := insertTurn(ctx, tx, job.ID, job.Turn, job.Pending, payload.Hash); err != nil {
		return err
	}
	_, err = audit.Append(ctx, tx, audit.Entry{Kind: "job.message", JobID: job.ID, Detail: map[string]int{"turn": job.Turn, "repair": job.RepairsUsed}, Payload: payload})
	return err
}
