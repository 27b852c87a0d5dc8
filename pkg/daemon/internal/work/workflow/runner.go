package workflow

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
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
	// Spread reads the nodes' loads, for forks that may go to several.
	Spread func(context.Context, *store.Tx) (*scheduler.Spread, error)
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

// Start stores a drafted run and queues its first steps.
func (r *Runner) Start(ctx context.Context, tx *store.Tx, run Run, from api.Template, inputs map[string]string) (Run, error) {
	if err := r.Queue.CheckRoom(ctx, tx); err != nil {
		return Run{}, err
	}
	saved := snapshot{Inputs: inputs, Prompts: make([]string, len(run.Steps)), Lists: map[string][]string{}}
	for i, step := range from.Steps {
		if saved.Prompts[i] = step.Prompt + step.Stdin; step.Flow != nil && step.Flow.Each != nil {
			saved.Lists[step.ID] = step.Flow.Each
		}
	}
	payload, err := payloads.Of(saved)
	if err != nil {
		return Run{}, err
	}
	run.layOut()
	run.Snapshot, run.CreatedAt = payload.Hash, tx.Now
	if err := record(ctx, tx, run, run.latest(0), audit.Entry{Kind: "workflow.start", Actor: run.Principal, Payload: payload}); err != nil {
		return Run{}, err
	}
	return r.proceed(ctx, tx, run)
}

// OnTransition follows a run's jobs. Whatever happens to a job after its row has
// its answer, such as a follow-up, is not the run's concern.
func (r *Runner) OnTransition(ctx context.Context, tx *store.Tx, t jobs.Transition) error {
	job := t.After
	// A step is not done while a follow-up waits, and that is queued in this same commit.
	if job.Workflow == "" || t.Trigger == jobs.Submit || job.State == api.JobSucceeded && job.Pending > 0 {
		return nil
	}
	run, row, err := rowOf(ctx, tx, job)
	if err != nil || row.Result.Hash != "" || run.isOver(run.rounds[row.Step][row.Round-1]) {
		return err
	}
	if job.Place.ID == run.Place.ID {
		run.Place = job.Place
	}
	if row.State, row.Error, row.Pause = api.StepState(job.State), job.Error, job.Pause; row.State == succeeded {
		var text string
		if run.choicesOf(row) != nil {
			if text, err = loadText(ctx, tx, job.Result); err != nil {
				return err
			}
		}
		if refusal := run.accept(&row, job.Result, text); refusal != nil {
			refusal.JobID = job.ID
			row.fail(refusal)
		}
		// The job finished although it was asked to stop, and that request still stands.
		run.Held = run.Held || t.Before.State != api.JobRunning && run.State != api.WorkflowCanceled
	}
	if err := run.noteRow(ctx, tx, row); err != nil {
		return err
	}
	_, err = r.proceed(ctx, tx, run)
	return err
}

func rowOf(ctx context.Context, tx *store.Tx, job jobs.Job) (Run, Row, error) {
	run, err := Get(ctx, tx, job.Workflow)
	if err != nil {
		return run, Row{}, err
	}
	row, err := decodeRow(db.New(tx).GetRowOfJob(ctx, job.ID))
	return run, row, err
}

// noteRow stores a row, and audits it if it has ended.
func (r *Run) noteRow(ctx context.Context, tx *store.Tx, row Row) error {
	if err := r.putRow(ctx, tx, row); err != nil || !row.jobState().Ended() && row.State != api.StepSkipped {
		return err
	}
	return record(ctx, tx, *r, row, audit.Entry{Kind: "workflow.step", JobID: row.JobID})
}

func (r *Runner) save(ctx context.Context, tx *store.Tx, run Run) (Run, error) {
	from, err := db.New(tx).GetRunState(ctx, run.ID)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Run{}, err
	}
	now := run.derive()
	run.State, run.UpdatedAt = now.state, tx.Now
	if run.UnderWay() {
		run.Merged = nil
	}
	if err := put(ctx, tx, run); err != nil {
		return Run{}, err
	}
	tx.AfterCommit(func() { r.watchers.Notify(run.ID) })
	return run, r.Events.Publish(ctx, tx, events.Event{
		Type: api.EventWorkflowState, Subject: run.ID, Source: run,
		Audience: events.Audience{Principal: run.Principal, Scope: api.ScopeWorkflowsRead},
		Data:     api.WorkflowChange{From: api.WorkflowState(from), State: run.State, Step: run.Steps[now.at.Step].ID, JobID: cmp.Or(now.at.JobID, now.at.PartJob)},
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

// record audits something that happened at one of the run's rows.
func record(ctx context.Context, tx *store.Tx, run Run, at Row, entry audit.Entry) error {
	detail := map[string]any{"workflow": run.ID, "template": run.Template, "step": run.Steps[at.Step].ID, "step_state": at.State}
	if round := run.shownRound(at); round > 0 {
		detail["round"] = round
	}
	if at.Part > 0 {
		detail["item"] = at.Part
	}
	entry.Detail = detail
	_, err := audit.Append(ctx, tx, entry)
	return err
}
