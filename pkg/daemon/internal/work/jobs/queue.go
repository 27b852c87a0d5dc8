package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Queue changes jobs. Reading them needs only a transaction.
type Queue struct {
	events   *events.Log
	gates    *gates.Gates
	limits   func() config.Limits
	hooks    []Hook
	watchers notify.Topics
	// shared charges what a job has spent to its run, and refuses once that has no budget left.
	shared SharedBudget
}

// Transition is a job before and after one move. Before has no state on admission.
type Transition struct {
	Trigger       Trigger
	Before, After Job
}

// Hook runs inside the transaction of each transition, and fails it by failing.
// It may admit or change other jobs, but not this one.
type Hook func(ctx context.Context, tx *store.Tx, t Transition) error

// NewQueue returns a queue.
func NewQueue(log *events.Log, providerGates *gates.Gates, limits func() config.Limits) *Queue {
	return &Queue{events: log, gates: providerGates, limits: limits}
}

// SetHooks names all that follows each transition, in order. It is for wiring, before the queue is in use.
func (q *Queue) SetHooks(hooks ...Hook) { q.hooks = hooks }

// Watch returns a channel that receives after a transition of the job, or something that
// its attempt must act on, has committed, and a function that ends the watch.
func (q *Queue) Watch(id string) (changed <-chan struct{}, stop func()) { return q.watchers.Watch(id) }

func (q *Queue) tellWatchers(tx *store.Tx, id string) {
	tx.AfterCommit(func() { q.watchers.Notify(id) })
}

// move is a request for a transition.
type move struct {
	trigger Trigger
	actor   string
	payload payloads.Payload
	// edit adjusts the job, which is already in its next state.
	edit func(*Job)
}

// apply is the one way in which a job's state changes.
func (q *Queue) apply(ctx context.Context, tx *store.Tx, before Job, m move) (Job, error) {
	state, legal := transitions[before.State][m.trigger]
	if !legal {
		return Job{}, illegal(before, m.trigger)
	}
	if before.Omitted == api.OmittedPruned {
		return Job{}, before.CheckContent()
	}
	after := enter(before, state, tx.Now)
	if m.edit != nil {
		m.edit(&after)
	}
	if before.State == "" || before.State.Ended() != after.State.Ended() {
		after.Landing = after.Progress().Landing(after.Landing, after.Land, after.Place.Target)
	}
	if err := save(ctx, tx, before, &after); err != nil {
		return Job{}, err
	}
	t := Transition{Trigger: m.trigger, Before: before, After: after}
	if err := q.record(ctx, tx, t, m); err != nil {
		return Job{}, err
	}
	for _, hook := range q.hooks {
		if err := hook(ctx, tx, t); err != nil {
			return Job{}, err
		}
	}
	q.tellWatchers(tx, after.ID)
	return after, nil
}

// enter sets what follows from the state alone, whichever way it was reached.
func enter(job Job, state api.JobState, now time.Time) Job {
	if job.State.Live() && !state.Live() && !job.StartedAt.IsZero() {
		job.Worked += max(now.Sub(job.StartedAt)-job.Unattended, 0)
	}
	job.State, job.UpdatedAt, job.Pause, job.Error, job.EndedAt = state, now, nil, nil, time.Time{}
	if !state.Live() {
		job.AttemptID, job.AwakeAtClaim, job.Unattended, job.Approval = "", 0, 0, nil
	}
	if state.Ended() {
		job.EndedAt = now
	}
	switch state {
	case api.JobQueued:
		job.QueuedAt, job.Result = now, Text{}
	case api.JobPaused:
		if job.Pause = (&api.Pause{Reason: api.PauseOperator}); job.Interrupted {
			job.Pause.Reason = api.PauseTakeOver
		}
	case api.JobCanceled:
		job.fail(ErrCanceled())
	default:
	}
	return job
}

func (j *Job) fail(failure *api.Error) {
	own := *failure
	own.JobID = j.ID
	j.Error = &own
}

// save writes the job, and keeps the counts in step with it.
func save(ctx context.Context, tx *store.Tx, before Job, after *Job) error {
	detail, err := json.Marshal(after.Detail)
	if err != nil {
		return err
	}
	if before.State == "" {
		after.Seq, err = db.New(tx).InsertJob(ctx, db.InsertJobParams{
			ID: after.ID, Name: after.Name, GroupName: after.Group, Principal: after.Principal, Execution: string(after.Execution),
			Profile: after.Profile, Priority: int64(after.Priority), Foreground: store.Flag(after.Foreground),
			Node: after.slotNode(), Workspace: after.Directory(), CreatedAt: store.Stamp(after.CreatedAt), Detail: string(detail),
		})
	} else {
		err = update(ctx, tx, before, *after, string(detail))
	}
	if err != nil {
		return err
	}
	return recount(ctx, tx, before, *after)
}

func update(ctx context.Context, tx *store.Tx, before, after Job, detail string) error {
	var resumeAt time.Time
	if after.Pause != nil {
		resumeAt = after.Pause.ResumeAt
	}
	updated, err := db.New(tx).UpdateJob(ctx, db.UpdateJobParams{
		Seq: before.Seq, OldState: string(before.State), OldFence: before.Fence,
		State: string(after.State), Profile: after.Profile, Priority: int64(after.Priority), Foreground: store.Flag(after.Foreground),
		Node: after.slotNode(), Workspace: after.Directory(), AttemptID: after.AttemptID, Fence: after.Fence, ResumeAt: store.Stamp(resumeAt),
		TakenOver: store.Flag(after.TakeOver != nil), PrunableSince: store.Stamp(after.prunableSince()), Detail: detail,
	})
	if err == nil && updated == 0 {
		return fmt.Errorf("the job %s was read before its last transition", before.ID)
	}
	return err
}

func (q *Queue) record(ctx context.Context, tx *store.Tx, t Transition, m move) error {
	job := t.After
	change := api.JobChange{From: t.Before.State, State: job.State, Execution: job.Execution, Turn: job.Turn}
	if job.Error != nil {
		change.Code = job.Error.Code
	}
	if job.Pause != nil {
		change.Reason = job.Pause.Reason
	}
	detail := struct {
		api.JobChange
		Profile   string `json:"profile,omitempty"`
		Fence     int64  `json:"fence,omitempty"`
		SessionID string `json:"session_id,omitempty"`
	}{JobChange: change, Profile: job.Profile, Fence: job.Fence, SessionID: job.SessionID}
	_, err := audit.Append(ctx, tx, audit.Entry{
		Kind: "job." + string(t.Trigger), Actor: m.actor, JobID: job.ID,
		AttemptID: cmp.Or(job.AttemptID, t.Before.AttemptID), Detail: detail, Payload: m.payload,
	})
	if err != nil {
		return err
	}
	return q.events.Publish(ctx, tx, events.Event{Type: api.EventJobState, Subject: job.ID, Audience: job.Audience(), Data: change})
}

// Audience is who may see the job's events.
func (j Job) Audience() events.Audience {
	if !j.Kind().HasEffects {
		return events.Audience{Principal: j.Principal, Scope: api.ScopeInfer}
	}
	return events.Audience{Principal: j.Principal, Scope: api.ScopeJobsRead}
}
