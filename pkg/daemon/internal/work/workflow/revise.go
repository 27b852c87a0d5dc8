package workflow

import (
	"cmp"
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
)

// Revise replaces the answer of a step that has succeeded, for the steps whose jobs are yet to be made.
func (r *Runner) Revise(ctx context.Context, tx *store.Tx, run Run, actor, stepID, text string) (Run, error) {
	i, err := run.findStep(stepID)
	if err != nil {
		return Run{}, err
	}
	row := run.latest(i)
	if err := run.checkRevision(row); err != nil {
		return Run{}, err
	}
	result, payload, err := jobs.TextOf(text)
	if err != nil {
		return Run{}, err
	}
	// A judge's answer is its attempt's, and no choice.
	if row.Revised = true; run.Steps[i].HasList || row.Picked > 0 {
		row.Result, row.Choice = result, ""
	} else if refusal := run.accept(&row, result, text); refusal != nil {
		return Run{}, api.Errorf(api.CodeInvalidRequest, "%s; put one on the first line", refusal.Message).WithParam("text")
	}
	// The entry is that of one of the run's jobs, so that the text is pruned with the run.
	all, err := run.Jobs(ctx, tx)
	if err != nil {
		return Run{}, err
	}
	entry := audit.Entry{Kind: "workflow.revise", Actor: actor, JobID: cmp.Or(row.JobID, row.PartJob), Payload: payload}
	if entry.JobID == "" && len(all) > 0 {
		entry.JobID = all[0].ID
	}
	if err := cmp.Or(record(ctx, tx, run, row, entry), run.reconsider(ctx, tx, row), run.putRow(ctx, tx, row)); err != nil {
		return Run{}, err
	}
	return r.proceed(ctx, tx, run)
}

// follows reports whether a row comes after another, so that it may have been given that one's answer.
func (r Run) follows(row, other Row) bool {
	end := r.graph[other.Step].LoopEnd
	if end != graph.NoLoop && r.graph[row.Step].LoopEnd == end && row.Round != other.Round {
		return row.Round > other.Round
	}
	return row.Round > 0 && (r.graph.Precedes(other.Step, row.Step) || other.Step == end && r.graph[row.Step].LoopEnd != end &&
		slices.ContainsFunc(r.graph[row.Step].Needs, func(need int) bool { return r.graph[need].LoopEnd == end }))
}

func (r Run) checkRevision(revised Row) error {
	step := r.Steps[revised.Step]
	switch {
	case r.State != api.WorkflowPaused:
		return api.Errorf(api.CodeInvalidState, "%s is %s, and only a paused run can be revised", r.ID, r.State)
	case revised.State != succeeded:
		return api.Errorf(api.CodeInvalidState, "the step %s has no answer yet; name a step that has succeeded", step.ID).WithParam("step")
	}
	for _, row := range r.present() {
		hasJob := row.JobID != "" || row.Divided
		// Whether there is another round cannot change once something has been made of that.
		if !hasJob || !r.follows(row, revised) || r.isOver(row) && step.flow().Repeat == nil {
			continue
		}
		return api.Errorf(api.CodeInvalidState, "the step %s has already been given the earlier answers; correct it with: firefly job send --now %s TEXT",
			r.Steps[row.Step].ID, cmp.Or(row.JobID, row.PartJob, "JOB"))
	}
	return nil
}

// reconsider takes back the skips and the waits for approval that followed a row, since their conditions
// may now come out otherwise. A skip stands once a later step has gone on from it.
func (r *Run) reconsider(ctx context.Context, tx *store.Tx, revised Row) error {
	for _, row := range slices.Backward(r.present()) {
		_, builtOn := first(r.present(), func(later Row) bool { return r.follows(later, row) })
		if !r.follows(row, revised) || builtOn || row.State != api.StepSkipped && row.State != api.StepAwaitingApproval {
			continue
		}
		r.rounds[row.Step] = r.rounds[row.Step][:row.Round-1]
		if err := db.New(tx).DeleteRow(ctx, db.DeleteRowParams{WorkflowID: r.ID, Step: int64(row.Step), Round: int64(row.Round)}); err != nil {
			return err
		}
	}
	return nil
}
