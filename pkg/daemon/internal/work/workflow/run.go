// Package workflow runs templates: jobs in sequence, in one workspace.
//
// A run has no goroutine and nothing to recover. It moves only inside the
// transaction of a request or of its current job's transition, so a step's
// success and the next step's job are one commit, and each step gets one job.
package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Run is a run as it is stored. [Run.Summary] and [View] give its public form.
type Run struct {
	ID        string
	Name      string
	Principal string
	State     api.WorkflowState
	Detail
}

// Detail is the part of a run that no query selects by. Its JSON form is stored.
type Detail struct {
	Template string `json:"template"`
	// Snapshot is the payload that holds the prompts and inputs.
	Snapshot string              `json:"snapshot"`
	Node     string              `json:"node"`
	Place    nodeproto.Workspace `json:"place"`
	api.Fate
	// Recipe is the whole run's. Its check is with the last step that an agent does.
	Recipe *projects.Recipe `json:"recipe,omitempty"`
	// Land is set once the run is to land.
	Land     *api.LandOptions `json:"land,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`

	Steps []Step `json:"steps"`
	// Current is the first step that has not succeeded, or the last one.
	Current int `json:"current"`
	// Held is set while an operator's pause keeps the next job from being made.
	Held bool `json:"held,omitempty"`
	// Sponsor is whoever last set the run going, if that was not its start. Each step's job
	// needs their token to be valid still, and Lapsed says why it was not.
	Sponsor string `json:"sponsor,omitempty"`
	Lapsed  string `json:"lapsed,omitempty"`
	// Pruned is set once the snapshot and the results are gone.
	Pruned bool `json:"pruned,omitempty"`

	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Step is one step of a run.
type Step struct {
	ID        string        `json:"id"`
	Profile   string        `json:"profile"`
	Execution api.Execution `json:"execution"`
	Approve   bool          `json:"approve,omitempty"`
	// Settings is the detail that the step's job starts with, as authorized when the run began.
	Settings jobs.Detail `json:"settings"`

	// The rest follows the job until it has succeeded, and then never changes.
	JobID  string        `json:"job_id,omitempty"`
	State  api.StepState `json:"state"`
	Error  *api.Error    `json:"error,omitempty"`
	Pause  *api.Pause    `json:"pause,omitempty"`
	Result jobs.Text     `json:"result,omitzero"`
	// Revised says that a person has since replaced the result.
	Revised bool `json:"revised,omitempty"`
	// Unfinished is set while the job's prompt waits for [Runner.FinishPrompt].
	Unfinished bool `json:"unfinished,omitempty"`
}

// snapshot is what editing or removing the template cannot change.
type snapshot struct {
	Prompts []string          `json:"prompts"`
	Inputs  map[string]string `json:"inputs"`
}

func (r Run) snapshot(ctx context.Context, tx *store.Tx) (snapshot, error) {
	return payloads.Load[snapshot](ctx, tx, r.Snapshot)
}

// UnderWay reports whether the run is yet to succeed, fail or be canceled.
func (r Run) UnderWay() bool { return r.State == api.WorkflowRunning || r.State == api.WorkflowPaused }

// LastAgentStep returns the step that leaves the run's files as they will be, or nil if no agent has one.
func (r Run) LastAgentStep() *Step {
	for i, step := range slices.Backward(r.Steps) {
		if jobs.KindOf(step.Execution).RunsOnNode {
			return &r.Steps[i]
		}
	}
	return nil
}

// Progress is how far the run has come, as its landing sees it.
func (r Run) Progress() jobs.Progress {
	switch r.State {
	case api.WorkflowFailed:
		return jobs.Progress{Ended: true, Failure: r.step().Error}
	case api.WorkflowCanceled:
		return jobs.Progress{Ended: true, Failure: api.Errorf(api.CodeJobCanceled, "the run was canceled")}
	default:
		return jobs.Progress{Ended: !r.UnderWay()}
	}
}

func (r Run) step() *Step { return &r.Steps[r.Current] }

func (s *Step) jobState() api.JobState { return api.JobState(s.State) }

// derive returns the state that follows from the current step, with the pause if that is paused.
func (r Run) derive() (api.WorkflowState, *api.Pause) {
	switch step := r.step(); {
	case r.State == api.WorkflowCanceled:
		return api.WorkflowCanceled, nil
	case step.jobState() == api.JobSucceeded:
		return api.WorkflowSucceeded, nil
	case step.jobState().Ended():
		return api.WorkflowFailed, nil
	case r.Lapsed != "":
		return api.WorkflowPaused, &api.Pause{Reason: api.PauseAuthority, Message: r.Lapsed + "; the owner can resume the run, or cancel it"}
	case r.Held:
		return api.WorkflowPaused, &api.Pause{Reason: api.PauseOperator}
	case step.State == api.StepAwaitingApproval:
		return api.WorkflowPaused, &api.Pause{Reason: api.PauseApproval, Message: "the step " + step.ID + " waits for you"}
	case step.Pause != nil:
		return api.WorkflowPaused, step.Pause
	}
	return api.WorkflowRunning, nil
}

// Summary is the run's public form, without its inputs and results.
func (r Run) Summary() api.Workflow {
	summary := api.Workflow{
		ID: r.ID, Name: r.Name, Template: r.Template, Principal: r.Principal,
		Node: r.Node, Workspace: r.Place.Dir, Branch: r.Place.Branch, Fate: r.Fate, Step: r.step().ID,
		Warnings: r.Warnings, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt,
	}
	if r.Pruned {
		summary.Omitted = api.OmittedPruned
	}
	if summary.State, summary.Pause = r.derive(); summary.State == api.WorkflowFailed {
		summary.Error = r.step().Error
	}
	for _, step := range r.Steps {
		summary.Steps = append(summary.Steps, api.WorkflowStep{
			ID: step.ID, State: step.State, Profile: step.Profile, Execution: step.Execution, Approve: step.Approve, JobID: step.JobID, Revised: step.Revised,
		})
	}
	return summary
}

// View is the run's public form, whole.
func View(ctx context.Context, tx *store.Tx, run Run) (api.Workflow, error) {
	view := run.Summary()
	if run.Pruned {
		return view, nil
	}
	saved, err := run.snapshot(ctx, tx)
	if err != nil {
		return api.Workflow{}, err
	}
	results, err := run.results(ctx, tx)
	if err != nil {
		return api.Workflow{}, err
	}
	view.Inputs = saved.Inputs
	for i, step := range run.Steps {
		if text, ok := results[step.ID]; ok {
			view.Steps[i].Result = &api.Result{Text: text}
		}
	}
	if view.State == api.WorkflowSucceeded {
		view.Result = view.Steps[run.Current].Result
	}
	return view, nil
}

// results returns the answers of the steps that have succeeded, by ID.
func (r Run) results(ctx context.Context, tx *store.Tx) (map[string]string, error) {
	results := map[string]string{}
	for _, step := range r.Steps {
		if step.jobState() != api.JobSucceeded {
			break
		}
		result, err := payloads.Load[api.Result](ctx, tx, step.Result.Hash)
		if err != nil {
			return nil, err
		}
		results[step.ID] = result.Text
	}
	return results, nil
}

func fromRow(row db.Workflow) (Run, error) {
	run := Run{ID: row.ID, Name: row.Name, Principal: row.Principal, State: api.WorkflowState(row.State)}
	if err := json.Unmarshal([]byte(row.Detail), &run.Detail); err != nil {
		return Run{}, fmt.Errorf("decode the workflow %s: %w", row.ID, err)
	}
	return run, nil
}
