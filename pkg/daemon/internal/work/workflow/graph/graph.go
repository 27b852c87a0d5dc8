// Package graph decides which steps of a run may begin. It is pure: what it
// says follows from the template and from where each step stands.
package graph

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Graph is a template's steps in their order. A step needs only earlier ones, so there is no cycle.
type Graph []Step

// Step is one step's place in the graph. Steps are named by their index.
type Step struct {
	ID    string
	Needs []int
	// LoopEnd is the step that repeats this one, which may be itself, or NoLoop.
	LoopEnd int
}

// NoLoop is the LoopEnd of a step that runs once.
const NoLoop = -1

// Add appends a step, whose flow names only steps that the graph has, or the step itself. A nil flow follows the step before.
func (g Graph) Add(id string, flow *api.StepFlow) Graph {
	at := len(g)
	g = append(g, Step{ID: id, LoopEnd: NoLoop})
	if flow == nil {
		if at > 0 {
			g[at].Needs = []int{at - 1}
		}
		return g
	}
	for _, need := range flow.Needs {
		g[at].Needs = append(g[at].Needs, g.Index(need))
	}
	if flow.Repeat != nil {
		for i := g.Index(flow.Repeat.From); i <= at; i++ {
			g[i].LoopEnd = at
		}
	}
	return g
}

// Index returns the step with an ID, or -1.
func (g Graph) Index(id string) int {
	return slices.IndexFunc(g, func(s Step) bool { return s.ID == id })
}

// Precedes reports whether one step is sure to have ended when another begins.
func (g Graph) Precedes(earlier, later int) bool {
	awaited := make([]bool, len(g))
	for i := later; i > earlier; i-- {
		for _, need := range g[i].Needs {
			awaited[need] = awaited[need] || i == later || awaited[i]
		}
	}
	return awaited[earlier]
}

// Status is how far a step has come in one round.
type Status int

// The statuses.
const (
	// Busy has begun, or waits for approval.
	Busy Status = iota + 1
	// Done has succeeded, been skipped, or failed while optional.
	Done
	// Again is Done for the end of a loop that calls for another round.
	Again
	Failed
)

// Standing is a step's latest round. The zero value has not begun.
type Standing struct {
	Round  int
	Status Status
}

// Start is a step that is to begin a round.
type Start struct{ Step, Round int }

// Ready returns the steps that may begin, in their order. None may while one has failed.
func (g Graph) Ready(standings []Standing) (starts []Start) {
	if slices.ContainsFunc(standings, func(s Standing) bool { return s.Status == Failed }) {
		return nil
	}
	for i, step := range g {
		waits := slices.ContainsFunc(step.Needs, func(need int) bool {
			// From outside, a loop counts as one step.
			if end := g[need].LoopEnd; end != NoLoop && end != step.LoopEnd {
				need = end
			}
			return !g.HasEnded(standings, need)
		})
		if round := g.Round(standings, i); standings[i].Round < round && !waits {
			starts = append(starts, Start{i, round})
		}
	}
	return starts
}

// Round returns the round that a step is in, or waits for.
func (g Graph) Round(standings []Standing, step int) int {
	end := g[step].LoopEnd
	if end == NoLoop {
		return 1
	}
	if last := standings[end]; last.Status == Again {
		return last.Round + 1
	}
	return max(standings[end].Round, 1)
}

// HasEnded reports whether a step is done with its present round.
func (g Graph) HasEnded(standings []Standing, step int) bool {
	return standings[step] == Standing{g.Round(standings, step), Done}
}
