package workflow

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
)

// FinalCheck is the ID of the step that a run is given for its check. No template can name a step so.
const FinalCheck = "run.check"

// Draft returns a run that has the shape of a template. The caller adds its place, and how each step's jobs run.
func Draft(from api.Template, name, principal string) Run {
	run := Run{ID: NewID(), Name: name, Principal: principal, Detail: Detail{Template: from.Name}}
	for _, written := range from.Steps {
		step := Step{ID: written.ID, Execution: written.Execution, Approve: written.Approve}
		if written.Flow != nil {
			step.Flow, step.HasList = new(*written.Flow), written.Flow.Each != nil || written.Flow.EachOf != ""
			step.Flow.Each = nil
		}
		run.Steps = append(run.Steps, step)
	}
	run.layOut()
	return run
}

// writes reports whether a step may change the files of the run's own workspace.
func (s Step) writes() bool {
	flow := s.flow()
	return flow.Pick != "" || jobs.KindOf(s.Execution).RunsOnNode && (flow.Fork == "" || flow.Fork == api.ForkMerge)
}

// Writes reports whether a step on the node may change the files of the run's workspace.
func (r Run) Writes() bool { return slices.ContainsFunc(r.Steps, Step.writes) }

// Forks returns the first step that forks, or "".
func (r Run) Forks() string {
	for _, step := range r.Steps {
		if step.flow().Fork != "" {
			return step.ID
		}
	}
	return ""
}

// Closer returns the agent's step that every other agent's precedes, which is the one to answer for the whole. It returns -1 if there is none.
func (r Run) Closer() int {
	closer := -1
	for i, step := range slices.Backward(r.Steps) {
		switch {
		case !step.writes() || !jobs.KindOf(step.Execution).UsesCLI:
		case closer < 0 && step.IsSoleAgent():
			closer = i
		case closer < 0 || !r.graph.Precedes(i, closer):
			return -1
		}
	}
	return closer
}

// IsLastWriter reports whether a step is sure to succeed after all others that change files, in a run that succeeds.
func (r Run) IsLastWriter(step int) bool {
	for i, other := range r.Steps {
		if i != step && other.writes() && !r.graph.Precedes(i, step) {
			return false
		}
	}
	return !r.Steps[step].flow().Optional && len(r.Steps[step].flow().When) == 0
}

// AddFinalCheck has the run's check run after all its steps.
func (r *Run) AddFinalCheck(profile string) {
	final := Step{ID: FinalCheck, Profile: profile, Execution: api.ExecutionCommand, Settings: r.Errands, Flow: &api.StepFlow{}}
	for i, step := range r.Steps {
		if !slices.ContainsFunc(r.graph, func(later graph.Step) bool { return slices.Contains(later.Needs, i) }) {
			final.Flow.Needs = append(final.Flow.Needs, step.ID)
		}
	}
	recipe := *r.Recipe
	recipe.Repairs = 0 // no agent has it
	final.Settings.Recipe, final.Settings.Check, final.Settings.Title = &recipe, r.Check, "Check the work of the run"
	r.Steps = append(r.Steps, final)
	r.layOut()
}
