package workflow

import (
	"cmp"
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
)

// Summary is the run's public form, without its inputs, results, items and earlier rounds.
func (r Run) Summary() api.Workflow {
	now := r.derive()
	summary := api.Workflow{
		ID: r.ID, Name: r.Name, Template: r.Template, Principal: r.Principal, State: now.state, Pause: now.pause,
		Node: r.Node, Project: r.Place.UserCheckout(), Workspace: r.Place.Dir, Branch: r.Place.Branch, Fate: r.Fate, Step: r.Steps[now.at.Step].ID,
		Usage: r.Usage, Budget: r.Budget, Warnings: r.Warnings, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt,
	}
	if r.Pruned {
		summary.Omitted = api.OmittedPruned
	}
	if now.state == api.WorkflowFailed {
		summary.Error = now.at.Error
	}
	for _, row := range r.present() {
		summary.Steps = append(summary.Steps, r.stepView(row))
	}
	return summary
}

func (r Run) stepView(row Row) api.WorkflowStep {
	step := r.Steps[row.Step]
	return api.WorkflowStep{
		ID: step.ID, State: row.State, Profile: step.Profile, Execution: step.Execution, Approve: step.Approve, Run: step.Settings.Errand.Command,
		Flow: step.Flow, Round: r.shownRound(row), JobID: cmp.Or(row.JobID, row.PartJob), Revised: row.Revised, Error: row.Error,
	}
}

func (r Run) shownRound(row Row) int {
	if r.graph[row.Step].LoopEnd == graph.NoLoop {
		return 0
	}
	return row.Round
}

// View is the run's public form, whole.
func View(ctx context.Context, tx *store.Tx, run Run) (api.Workflow, error) {
	view := run.Summary()
	rows, err := run.allRows(ctx, tx)
	if err == nil && !run.Pruned {
		var saved snapshot
		saved, err = run.snapshot(ctx, tx)
		view.Inputs = saved.Inputs
	}
	if err != nil {
		return api.Workflow{}, err
	}
	present := run.present()
	for _, row := range rows {
		step := run.stepView(row)
		if row.Part != whole && (row.Part < 0 || !run.Steps[row.Step].HasList) {
			continue
		}
		if given, err := run.answerOf(ctx, tx, row); err != nil {
			return api.Workflow{}, err
		} else if given.exists {
			step.Result, step.Reason = &api.Result{Text: given.text}, given.reason
		}
		switch {
		case row.Part != whole:
			view.Items = append(view.Items, api.WorkflowItem{
				Step: step.ID, Round: step.Round, Number: row.Part, Item: row.Item, State: row.State, JobID: row.JobID, Result: step.Result, Reason: step.Reason, Error: row.Error,
			})
		case row.Round == present[row.Step].Round:
			view.Steps[row.Step] = step
		default:
			view.EarlierRounds = append(view.EarlierRounds, step)
		}
	}
	for _, step := range view.Steps {
		if view.State == api.WorkflowSucceeded && step.Result != nil && step.ID != FinalCheck {
			view.Result = step.Result
		}
	}
	return view, nil
}

// Description returns the last answer that says what was done, which a choice or a command's output does not.
func Description(view api.Workflow) (text string) {
	for _, step := range view.Steps {
		if step.Result != nil && step.Execution != api.ExecutionCommand && (step.Flow == nil || step.Flow.Choices == nil) {
			text = step.Result.Text
		}
	}
	return text
}
