package workflow

import (
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// Pause keeps a run from making another job. The current one goes on. Like
// Resume and Cancel, it changes nothing if that has been asked already.
func (r *Runner) Pause(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if !run.UnderWay() {
		return Run{}, illegal(run, "pause")
	}
	if run.Held {
		return run, nil
	}
	run.Held = true
	return r.commit(ctx, tx, run, "workflow.pause", actor)
}

// Resume lifts the pause that the run reports. So it approves a step only if the
// run says that it waits for approval, and never while lifting an operator's pause.
func (r *Runner) Resume(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	switch {
	case run.State == api.WorkflowRunning:
		return run, nil
	case run.State != api.WorkflowPaused:
		return Run{}, illegal(run, "resume")
	case !run.Held && run.step().State == api.StepAwaitingApproval:
		run.Sponsor = actor
		if err := r.admit(ctx, tx, &run); err != nil {
			return Run{}, err
		}
		return r.commit(ctx, tx, run, "workflow.approve", actor)
	}
	run.Held, run.Lapsed, run.Sponsor = false, "", actor
	run, err := r.commit(ctx, tx, run, "workflow.resume", actor)
	if err != nil || run.step().jobState() != api.JobPaused {
		return run, err
	}
	return changeJob(ctx, tx, run, actor, r.Queue.Resume)
}

// Approve is [Runner.Resume] for somebody who has seen the run wait at one step, and means no other.
func (r *Runner) Approve(ctx context.Context, tx *store.Tx, run Run, actor, stepID string) (Run, error) {
	i, err := run.findStep(stepID)
	if err != nil {
		return Run{}, err
	}
	if _, pause := run.derive(); i != run.Current || pause == nil || pause.Reason != api.PauseApproval {
		return Run{}, api.Errorf(api.CodeInvalidState, "%s does not wait for approval of the step %s: the run is %s at the step %s; see: firefly workflow show %[1]s",
			run.ID, run.Steps[i].ID, run.State, run.step().ID).WithParam("step")
	}
	return r.Resume(ctx, tx, run, actor)
}

// Revise replaces the answer of a step that has succeeded, for the steps whose jobs are yet to be made.
func (r *Runner) Revise(ctx context.Context, tx *store.Tx, run Run, actor, stepID, text string) (Run, error) {
	i, err := run.findStep(stepID)
	switch {
	case err != nil:
		return Run{}, err
	case run.State != api.WorkflowPaused:
		return Run{}, api.Errorf(api.CodeInvalidState, "%s is %s, and only a paused run can be revised", run.ID, run.State)
	case i >= run.Current:
		return Run{}, api.Errorf(api.CodeInvalidState, "the step %s has no answer yet; name a step that has succeeded", run.Steps[i].ID).WithParam("step")
	case run.step().JobID != "":
		return Run{}, api.Errorf(api.CodeInvalidState,
			"the step %s has already been given the earlier answers; correct it with: firefly job send --now %s TEXT", run.step().ID, run.step().JobID)
	}
	step := &run.Steps[i]
	result, payload, err := jobs.TextOf(text)
	if err != nil {
		return Run{}, err
	}
	step.Result, step.Revised = result, true
	// The entry is the step's job's, so that the text is pruned with that job.
	_, err = audit.Append(ctx, tx, audit.Entry{
		Kind: "workflow.revise", Actor: actor, JobID: step.JobID, Payload: payload, Detail: map[string]string{"workflow": run.ID, "template": run.Template, "step": step.ID},
	})
	if err != nil {
		return Run{}, err
	}
	return r.save(ctx, tx, run)
}

func (r Run) findStep(id string) (int, error) {
	var known []string
	for _, step := range r.Steps {
		known = append(known, step.ID)
	}
	i := slices.Index(known, strings.TrimSpace(id))
	if i < 0 {
		return i, api.Errorf(api.CodeNotFound, "%s has no step %.80q; its steps are %s", r.ID, id, strings.Join(known, ", ")).WithParam("step")
	}
	return i, nil
}

// Retry runs the failed step's job again, in a new session.
func (r *Runner) Retry(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if run.State != api.WorkflowFailed {
		return Run{}, illegal(run, "retry")
	}
	run.Held, run.Sponsor = false, actor
	run, err := r.commit(ctx, tx, run, "workflow.retry", actor)
	if err != nil {
		return Run{}, err
	}
	return changeJob(ctx, tx, run, actor, r.Queue.Retry)
}

// Cancel ends a run for good, and cancels its current job.
func (r *Runner) Cancel(ctx context.Context, tx *store.Tx, run Run, actor string) (Run, error) {
	if run.State == api.WorkflowCanceled {
		return run, nil
	}
	if run.State == api.WorkflowSucceeded {
		return Run{}, illegal(run, "cancel")
	}
	run.State, run.Land, run.Landing = api.WorkflowCanceled, nil, nil
	if run.step().JobID == "" {
		run.step().State = api.StepState(api.JobCanceled)
	}
	run, err := r.commit(ctx, tx, run, "workflow.cancel", actor)
	if err != nil || run.step().jobState().Ended() {
		return run, err
	}
	return changeJob(ctx, tx, run, actor, r.Queue.Cancel)
}

func (r *Runner) commit(ctx context.Context, tx *store.Tx, run Run, kind, actor string) (Run, error) {
	if err := record(ctx, tx, run, audit.Entry{Kind: kind, Actor: actor, JobID: run.step().JobID}); err != nil {
		return Run{}, err
	}
	return r.proceed(ctx, tx, run)
}

// changeJob moves the current step's job, and returns the run as that has left it.
func changeJob(ctx context.Context, tx *store.Tx, run Run, actor string,
	change func(context.Context, *store.Tx, jobs.Job, string) (jobs.Job, error),
) (Run, error) {
	job, err := jobs.Get(ctx, tx, run.step().JobID)
	if err != nil {
		return Run{}, err
	}
	if _, err := change(ctx, tx, job, actor); err != nil {
		return Run{}, err
	}
	return Get(ctx, tx, run.ID)
}

// RequireEnded refuses while the run, or a job of it, may still use the workspace.
func RequireEnded(ctx context.Context, tx *store.Tx, run Run, verb string) error {
	if run.UnderWay() {
		return illegal(run, verb)
	}
	for _, step := range run.Steps {
		if step.JobID == "" {
			break
		}
		job, err := jobs.Get(ctx, tx, step.JobID)
		if err != nil {
			return err
		}
		if !job.State.Ended() {
			return api.Errorf(api.CodeInvalidState, "cannot %s %s while its job %s is %s; wait until that has ended", verb, run.ID, job.ID, job.State)
		}
	}
	return nil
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
