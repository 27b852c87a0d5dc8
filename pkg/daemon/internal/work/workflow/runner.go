package workflow

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Config is what a runner works with.
type Config struct {
	Store  *store.Store
	Queue  *jobs.Queue
	Events *events.Log
	Limits func() config.Limits
	// Diff reads what has changed in a workspace on the named node.
	Diff func(ctx context.Context, node string, request nodeproto.DiffRequest) (api.Diff, error)
}

// Runner changes runs. Reading them needs only a transaction. [Runner.OnTransition] must be
// one of the queue's hooks.
type Runner struct {
	Config
	watchers notify.Topics
}

// Watch returns a channel that receives after a change of the run has
// committed, and a function that ends the watch.
func (r *Runner) Watch(id string) (changed <-chan struct{}, stop func()) { return r.watchers.Watch(id) }

// Start stores a run and queues its first step. The draft gives the run's
// identity, its place, and for each of the template's steps how its job runs.
func (r *Runner) Start(ctx context.Context, tx *store.Tx, draft Run, from api.Template, inputs map[string]string) (Run, error) {
	if err := r.Queue.CheckRoom(ctx, tx); err != nil {
		return Run{}, err
	}
	saved := snapshot{Inputs: inputs}
	for i, step := range from.Steps {
		saved.Prompts = append(saved.Prompts, step.Prompt)
		draft.Steps[i].ID, draft.Steps[i].Approve, draft.Steps[i].State = step.ID, step.Approve, api.StepPending
	}
	payload, err := payloads.Of(saved)
	if err != nil {
		return Run{}, err
	}
	draft.Template, draft.Snapshot, draft.CreatedAt = from.Name, payload.Hash, tx.Now
	if err := record(ctx, tx, draft, audit.Entry{Kind: "workflow.start", Actor: draft.Principal, Payload: payload}); err != nil {
		return Run{}, err
	}
	return r.proceed(ctx, tx, draft)
}

// OnTransition follows the job of a run's current step. Whatever happens to a
// job after its step has succeeded, such as a follow-up, is not the run's concern.
func (r *Runner) OnTransition(ctx context.Context, tx *store.Tx, t jobs.Transition) error {
	job := t.After
	// A step is not done while a follow-up waits, and that is queued in this same commit.
	if job.Workflow == "" || t.Trigger == jobs.Submit || job.State == api.JobSucceeded && job.Pending > 0 {
		return nil
	}
	run, err := Get(ctx, tx, job.Workflow)
	if err != nil {
		return err
	}
	step := run.step()
	if step.JobID != job.ID || step.jobState() == api.JobSucceeded {
		return nil
	}
	step.State, step.Error, step.Pause, step.Result = api.StepState(job.State), job.Error, job.Pause, job.Result
	if job.Place.Dir != "" {
		run.Place = job.Place
	}
	if job.State.Ended() {
		if err := record(ctx, tx, run, audit.Entry{Kind: "workflow.step", JobID: job.ID}); err != nil {
			return err
		}
	}
	if job.State == api.JobSucceeded && run.State != api.WorkflowCanceled && run.Current+1 < len(run.Steps) {
		run.Current++
		// The step finished although it was asked to stop, and that request still stands.
		run.Held = run.Held || t.Before.State != api.JobRunning
	}
	_, err = r.proceed(ctx, tx, run)
	return err
}

// proceed begins the current step if nothing holds it back, and saves the run.
func (r *Runner) proceed(ctx context.Context, tx *store.Tx, run Run) (Run, error) {
	switch step := run.step(); {
	case step.State != api.StepPending || run.Held:
	case step.Approve:
		step.State = api.StepAwaitingApproval
	default:
		if err := r.admit(ctx, tx, &run); err != nil {
			return Run{}, err
		}
	}
	return r.save(ctx, tx, run)
}

// admit queues the current step's job, or holds the run if the authority for that has lapsed.
func (r *Runner) admit(ctx context.Context, tx *store.Tx, run *Run) error {
	_, err := auth.Current(ctx, tx, auth.Principal{ID: cmp.Or(run.Sponsor, run.Principal)})
	if lapse, refused := errors.AsType[*api.Error](err); refused {
		run.Held, run.Lapsed = true, lapse.Message
		return record(ctx, tx, *run, audit.Entry{Kind: "workflow.pause"})
	} else if err != nil {
		return err
	}
	step := run.step()
	prompt, finished, err := r.draftPrompt(ctx, tx, *run)
	if err != nil {
		return err
	}
	draft := jobs.Job{ID: jobs.NewID(), Principal: run.Principal, Execution: step.Execution, Profile: step.Profile, Detail: step.Settings}
	draft.Workflow = run.ID
	if draft.Kind().HasEffects {
		draft.Node, draft.Place = run.Node, run.Place
	}
	job, err := r.Queue.Admit(ctx, tx, draft, prompt)
	step.JobID, step.State, step.Unfinished = job.ID, api.StepState(job.State), !finished
	return err
}

func (r *Runner) save(ctx context.Context, tx *store.Tx, run Run) (Run, error) {
	from, err := db.New(tx).GetRunState(ctx, run.ID)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Run{}, err
	}
	run.State, _ = run.derive()
	run.UpdatedAt = tx.Now
	if run.UnderWay() {
		run.Merged = nil
	}
	if err := put(ctx, tx, run); err != nil {
		return Run{}, err
	}
	tx.AfterCommit(func() { r.watchers.Notify(run.ID) })
	return run, r.Events.Publish(ctx, tx, events.Event{
		Type: api.EventWorkflowState, Subject: run.ID,
		Audience: events.Audience{Principal: run.Principal, Scope: api.ScopeWorkflowsRead},
		Data:     api.WorkflowChange{From: api.WorkflowState(from), State: run.State, Step: run.step().ID, JobID: run.step().JobID},
	})
}

// SetFate records what has become of a run's workspace. The run itself has not changed,
// so the time from which it may be pruned stays.
func (r *Runner) SetFate(ctx context.Context, tx *store.Tx, run Run, fate api.Fate) error {
	run.Fate = fate
	tx.AfterCommit(func() { r.watchers.Notify(run.ID) })
	return put(ctx, tx, run)
}

func put(ctx context.Context, tx *store.Tx, run Run) error {
	detail, err := json.Marshal(run.Detail)
	if err != nil {
		return err
	}
	return db.New(tx).PutRun(ctx, db.PutRunParams{
		ID: run.ID, Name: run.Name, Principal: run.Principal, State: string(run.State),
		PrunableSince: store.Stamp(run.prunableSince()), Detail: string(detail),
	})
}

// record audits something that happened at the run's current step.
func record(ctx context.Context, tx *store.Tx, run Run, entry audit.Entry) error {
	entry.Detail = map[string]string{"workflow": run.ID, "template": run.Template, "step": run.step().ID, "step_state": string(run.step().State)}
	_, err := audit.Append(ctx, tx, entry)
	return err
}
