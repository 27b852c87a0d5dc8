// Package workflow runs templates: graphs of jobs, in one workspace and its forks.
//
// A run has no goroutine and nothing to recover. It moves only inside the
// transaction of a request or of one of its jobs' transitions, so a step's
// success and the next steps' jobs are one commit. Each step, round and item has
// one row, and so gets one job. Whatever needs a node, such as a merge, is a job too.
package workflow

import (
	"cmp"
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
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Run is a run as it is stored. [Run.Summary] and [View] give its public form.
type Run struct {
	ID        string
	Name      string
	Principal string
	State     api.WorkflowState
	Detail

	// rounds has the rows of each step, without their parts.
	rounds [][]Row
	graph  graph.Graph
}

// Detail is the part of a run that no query selects by. Its JSON form is stored.
type Detail struct {
	Template string `json:"template"`
	// Snapshot is the payload that holds the prompts and inputs.
	Snapshot string              `json:"snapshot"`
	Node     string              `json:"node"`
	Place    nodeproto.Workspace `json:"place"`
	// Elsewhere is the place as each other node that may take a fork would have it, and
	// ForkNodes lists the nodes that may, by profile.
	Elsewhere map[string]nodeproto.Workspace `json:"elsewhere,omitempty"`
	ForkNodes map[string][]string            `json:"fork_nodes,omitempty"`
	api.Fate
	// Recipe is the whole run's. Its check is with the steps that may be the last to change a file.
	Recipe *projects.Recipe `json:"recipe,omitempty"`
	// Land is set once the run is to land.
	Land     *api.LandOptions `json:"land,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`

	Steps []Step `json:"steps"`
	// Errands is the detail that the jobs start with which make and gather forks.
	Errands jobs.Detail `json:"errands,omitzero"`
	// Usage is that of all its jobs, and Budget bounds it.
	Usage  api.Usage `json:"usage,omitzero"`
	Budget int64     `json:"budget,omitempty"`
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

// Step is one step of a run, as it was when the run began.
type Step struct {
	ID        string        `json:"id"`
	Profile   string        `json:"profile"`
	Execution api.Execution `json:"execution"`
	Approve   bool          `json:"approve,omitempty"`
	// Settings is the detail that the step's job starts with, as authorized when the run began.
	Settings jobs.Detail `json:"settings"`
	// Profiles holds what the items may name, for a step whose profile is its item.
	Profiles map[string]Account `json:"profiles,omitempty"`
	// Flow lacks the list of Each, which is in the snapshot.
	Flow    *api.StepFlow `json:"flow,omitempty"`
	HasList bool          `json:"has_list,omitempty"`
}

// Account is the part of a job's settings that follows from its profile.
type Account struct {
	Provider config.Provider `json:"provider,omitempty"`
	Model    string          `json:"model,omitempty"`
	Fallback string          `json:"fallback,omitempty"`
}

func (s Step) flow() api.StepFlow { return *cmp.Or(s.Flow, &api.StepFlow{}) }

// hasParts reports whether the step takes more than one job.
func (s Step) hasParts() bool { return s.HasList || s.flow().Fork != "" || s.flow().Pick != "" }

// IsSoleAgent reports whether the step is one agent's job in the run's own workspace.
func (s Step) IsSoleAgent() bool { return jobs.KindOf(s.Execution).IsAgent() && !s.hasParts() }

// Job returns as much of the step's jobs as decides who may run them.
func (s Step) Job() jobs.Job {
	job := jobs.Job{Profile: s.Profile, Execution: s.Execution, Detail: s.Settings}
	if s.Profiles != nil {
		job.Profile = ""
	}
	return job
}

// snapshot is what editing or removing the template cannot change.
type snapshot struct {
	Prompts []string          `json:"prompts"`
	Inputs  map[string]string `json:"inputs"`
	// Lists has the items that the template lists, by step.
	Lists map[string][]string `json:"lists,omitempty"`
}

func (r Run) snapshot(ctx context.Context, tx *store.Tx) (snapshot, error) {
	return payloads.Load[snapshot](ctx, tx, r.Snapshot)
}

// UnderWay reports whether the run is yet to succeed, fail or be canceled.
func (r Run) UnderWay() bool { return r.State == api.WorkflowRunning || r.State == api.WorkflowPaused }

// LastAgent returns the profile and the job of the last agent that has worked in the run's own workspace.
// If none has, the profile is that of any step which works on the node.
func (r Run) LastAgent() (profile, jobID string) {
	for i, step := range slices.Backward(r.Steps) {
		if row := r.latest(i); step.IsSoleAgent() && row.State == succeeded {
			return step.Profile, row.JobID
		}
		if jobs.KindOf(step.Execution).RunsOnNode {
			profile = cmp.Or(profile, step.Job().Profile)
		}
	}
	return profile, ""
}

// Progress is how far the run has come, as its landing sees it.
func (r Run) Progress() jobs.Progress {
	switch r.State {
	case api.WorkflowFailed:
		return jobs.Progress{Ended: true, Failure: r.derive().at.Error}
	case api.WorkflowCanceled:
		return jobs.Progress{Ended: true, Failure: api.Errorf(api.CodeJobCanceled, "the run was canceled")}
	default:
		return jobs.Progress{Ended: !r.UnderWay()}
	}
}

// layOut readies a run whose steps are known for its rows.
func (r *Run) layOut() {
	r.rounds, r.graph = make([][]Row, len(r.Steps)), nil
	for _, step := range r.Steps {
		r.graph = r.graph.Add(step.ID, step.Flow)
	}
}

func load(ctx context.Context, tx *store.Tx, stored db.Workflow) (Run, error) {
	run := Run{ID: stored.ID, Name: stored.Name, Principal: stored.Principal, State: api.WorkflowState(stored.State)}
	if err := json.Unmarshal([]byte(stored.Detail), &run.Detail); err != nil {
		return Run{}, fmt.Errorf("decode the workflow %s: %w", stored.ID, err)
	}
	run.layOut()
	rows, err := decodeRows(db.New(tx).ListStepRows(ctx, run.ID))
	for _, row := range rows {
		run.rounds[row.Step] = append(run.rounds[row.Step], row)
	}
	return run, err
}
