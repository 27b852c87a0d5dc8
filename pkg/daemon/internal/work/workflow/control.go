package workflow

import (
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/template"
)

// Pause keeps a run from making another job, and holds the items that have yet to start. What has started goes on. Like
// Resume and Cancel, it changes nothing if that has been asked already.
func (r *Runner) Pause(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if !run.UnderWay() {
		return Run{}, illegal(run, "pause")
	}
	if run.Held {
		return run, nil
	}
	run.Held = true
	return r.commit(ctx, tx, run, "workflow.pause", actor, r.Queue.Pause, func(row Row) bool {
		return run.Steps[row.Step].HasList && row.Part > 0 && row.jobState() == api.JobQueued
	})
}

// Resume lifts the pause that the run reports. So it approves a step only if the
// run says that it waits for approval, and never while lifting an operator's pause.
func (r *Runner) Resume(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	switch now := run.derive(); {
	case run.State == api.WorkflowRunning:
		return run, nil
	case run.State != api.WorkflowPaused:
		return Run{}, illegal(run, "resume")
	case now.pause.Reason == api.PauseBudget && run.overdrawn() != nil:
		return Run{}, api.Errorf(api.CodeInvalidState, "%s", run.overdrawn().Message)
	case now.pause.Reason == api.PauseApproval:
		return r.Approve(ctx, tx, run, actor, run.Steps[now.at.Step].ID)
	}
	run.Held, run.Lapsed, run.Sponsor = false, "", actor
	return r.commit(ctx, tx, run, "workflow.resume", actor, r.Queue.Resume, in(paused))
}

// Approve is [Runner.Resume] for somebody who has seen the run wait at one step, and means no other. Other steps may be at work meanwhile.
func (r *Runner) Approve(ctx context.Context, tx *store.Tx, run Run, actor, stepID string) (Run, error) {
	i, err := run.findStep(stepID)
	if err != nil {
		return Run{}, err
	}
	row := run.latest(i)
	if row.State != api.StepAwaitingApproval || run.Awaiting() == "" {
		return Run{}, api.Errorf(api.CodeInvalidState, "%s does not wait for approval of the step %s: the run is %s at the step %s; see: firefly workflow show %[1]s",
			run.ID, run.Steps[i].ID, run.State, run.Steps[run.derive().at.Step].ID).WithParam("step")
	}
	row.State, run.Sponsor = api.StepPending, actor
	if err := run.putRow(ctx, tx, row); err != nil {
		return Run{}, err
	}
	if run, err = r.proceed(ctx, tx, run); err != nil {
		return Run{}, err
	}
	return run, record(ctx, tx, run, run.latest(i), audit.Entry{Kind: "workflow.approve", Actor: actor, JobID: run.latest(i).JobID})
}

func (r Run) findStep(id string) (int, error) {
	if i := r.graph.Index(template.Name(id)); i >= 0 {
		return i, nil
	}
	var known []string
	for _, step := range r.Steps {
		known = append(known, step.ID)
	}
	return 0, api.Errorf(api.CodeNotFound, "%s has no step %.80q; its steps are %s", r.ID, id, strings.Join(known, ", ")).WithParam("step")
}

// Retry runs again, each in a new session, the jobs that have failed the run. A loop that has reached its limit gets one more round.
func (r *Runner) Retry(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if run.State != api.WorkflowFailed {
		return Run{}, illegal(run, "retry")
	}
	run.Held, run.Lapsed, run.Sponsor = false, "", actor
	rows, err := run.allRows(ctx, tx)
	if err != nil {
		return Run{}, err
	}
	isCause := func(row Row) bool {
		step := run.rounds[row.Step][row.Round-1]
		return row.hasFailed() && run.status(step) == graph.Failed
	}
	for _, row := range slices.DeleteFunc(rows, func(row Row) bool { return !isCause(row) }) {
		switch {
		case row.Result.Hash != "":
			row.State, row.Error, row.Again = succeeded, nil, true
		case row.JobID == "" && !row.Divided:
			row.State, row.Error = api.StepPending, nil
		default:
			continue
		}
		if err := run.putRow(ctx, tx, row); err != nil {
			return Run{}, err
		}
	}
	return r.commit(ctx, tx, run, "workflow.retry", actor, r.Queue.Retry, isCause)
}

// Cancel ends a run for good, and cancels its jobs.
func (r *Runner) Cancel(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if run.State == api.WorkflowCanceled {
		return run, nil
	}
	if run.State == api.WorkflowSucceeded {
		return Run{}, illegal(run, "cancel")
	}
	run.State, run.Land, run.Landing = api.WorkflowCanceled, nil, nil
	waiting := slices.DeleteFunc(run.present(), func(row Row) bool {
		return row.Round == 0 || row.State != api.StepPending && row.State != api.StepAwaitingApproval
	})
	for _, start := range run.graph.Ready(run.standings()) {
		waiting = append(waiting, Row{Step: start.Step, Round: start.Round})
	}
	for _, row := range waiting {
		row.State = canceled
		if err := run.putRow(ctx, tx, row); err != nil {
			return Run{}, err
		}
	}
	return r.commit(ctx, tx, run, "workflow.cancel", actor, r.Queue.Cancel, func(row Row) bool { return !row.jobState().Ended() })
}

// commit saves a change that a person has asked for, then moves the jobs of the rows that pass a test. It returns the run as that has left it.
func (r *Runner) commit(ctx context.Context, tx *store.Tx, run Run, kind, actor string,
	change func(context.Context, *store.Tx, jobs.Job, string) (jobs.Job, error), affects func(Row) bool,
) (Run, error) {
	at := run.derive().at
	if err := record(ctx, tx, run, at, audit.Entry{Kind: kind, Actor: actor, JobID: at.JobID}); err != nil {
		return Run{}, err
	}
	rows, err := run.allRows(ctx, tx)
	if err != nil {
		return Run{}, err
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.JobID == "" || !affects(row) })
	if _, err := r.proceed(ctx, tx, run); err != nil {
		return Run{}, err
	}
	for _, row := range rows {
		job, err := jobs.Get(ctx, tx, row.JobID)
		if err == nil {
			_, err = change(ctx, tx, job, actor)
		}
		if err != nil {
			return Run{}, err
		}
	}
	return Get(ctx, tx, run.ID)
}

// RequireEnded refuses while the run, or a job of it, may still use the workspace.
func RequireEnded(ctx context.Context, tx *store.Tx, run Run, verb string) error {
	if run.UnderWay() {
		return illegal(run, verb)
	}
	all, err := run.Jobs(ctx, tx)
	for _, job := range all {
		if !job.State.Ended() {
			return api.Errorf(api.CodeInvalidState, "cannot %s %s while its job %s is %s; wait until that has ended", verb, run.ID, job.ID, job.State)
		}
	}
	return err
}

func illegal(run Run, verb string) error {
	advice := map[api.WorkflowState]string{
		api.WorkflowRunning:   "wait for it, or cancel it",
		api.WorkflowPaused:    "resume it, or cancel it",
		api.WorkflowFailed:    "retry its failed step, or cancel it",
		api.WorkflowSucceeded: "start a new run",
		api.WorkflowCanceled:  "start a new run",
	}
	return api.Errorf(api.CodeInvalidState, "cannot %s %s while its state is %s; %s", verb, run.ID, run.State, advice[run.State])
}
