package workflow

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow/graph"
)

// latest returns a step's newest row, which is of no round if it has none.
func (r Run) latest(step int) Row {
	if rounds := r.rounds[step]; len(rounds) > 0 {
		return rounds[len(rounds)-1]
	}
	return Row{Step: step, State: api.StepPending}
}

func (r Run) status(row Row) graph.Status {
	switch {
	case row.Again:
		return graph.Again
	case row.State == succeeded, row.State == api.StepSkipped, row.hasFailed() && r.Steps[row.Step].flow().Optional:
		return graph.Done
	case row.hasFailed():
		return graph.Failed
	}
	return graph.Busy
}

// isOver reports whether a step's round will never change again.
func (r Run) isOver(row Row) bool { return r.status(row) == graph.Done || row.Again }

func (r Run) standings() []graph.Standing {
	standings := make([]graph.Standing, len(r.Steps))
	for i := range standings {
		row := r.latest(i)
		standings[i] = graph.Standing{Round: row.Round, Status: r.status(row)}
	}
	return standings
}

// present returns each step's row in the round that it is in. One that has yet to begin that round is pending.
func (r Run) present() []Row {
	rows, standings := make([]Row, len(r.Steps)), r.standings()
	for i := range rows {
		if rows[i] = r.latest(i); rows[i].Round < r.graph.Round(standings, i) {
			rows[i] = Row{Step: i, State: api.StepPending}
		}
	}
	return rows
}

// first returns the first of some rows that passes a test.
func first(rows []Row, test func(Row) bool) (Row, bool) {
	if i := slices.IndexFunc(rows, test); i >= 0 {
		return rows[i], true
	}
	return Row{}, false
}

func in(state api.StepState) func(Row) bool { return func(row Row) bool { return row.State == state } }

func (r Run) failure() (Row, bool) {
	return first(r.present(), func(row Row) bool { return r.status(row) == graph.Failed })
}

// Awaiting returns the first step that waits for approval and could then begin, or "".
func (r Run) Awaiting() string {
	row, found := first(r.present(), in(api.StepAwaitingApproval))
	if _, broken := r.failure(); !found || broken || r.Held || !r.UnderWay() {
		return ""
	}
	return r.Steps[row.Step].ID
}

// Open returns the steps that may yet have a job.
func (r Run) Open() (open []Step) {
	for i, row := range r.present() {
		if !r.isOver(row) || r.graph[i].LoopEnd != graph.NoLoop {
			open = append(open, r.Steps[i])
		}
	}
	return open
}

// position is where a run stands, and the step that it is reported at.
type position struct {
	state api.WorkflowState
	pause *api.Pause
	at    Row
}

// derive works out the run's state from its steps.
func (r Run) derive() position {
	rows := r.present()
	working, isWorking := first(rows, Row.isAtWork)
	held, isHeld := first(rows, in(paused))
	broken, isBroken := r.failure()
	awaiting, isAwaiting := first(rows, in(api.StepAwaitingApproval))
	open, isOpen := first(rows, func(row Row) bool { return !r.isOver(row) })
	switch {
	case isWorking:
		open = working
	case !isOpen:
		open = rows[len(rows)-1]
	}
	switch {
	case r.State == api.WorkflowCanceled:
		return position{api.WorkflowCanceled, nil, open}
	case !isOpen:
		return position{api.WorkflowSucceeded, nil, open}
	case isBroken && !isWorking && !isHeld:
		return position{api.WorkflowFailed, nil, broken}
	case r.Lapsed != "":
		return position{api.WorkflowPaused, &api.Pause{Reason: api.PauseAuthority, Message: r.Lapsed + "; the owner can resume the run, or cancel it"}, open}
	case r.Held:
		return position{api.WorkflowPaused, &api.Pause{Reason: api.PauseOperator}, open}
	case isWorking:
	case isAwaiting && !isBroken:
		return position{api.WorkflowPaused, &api.Pause{Reason: api.PauseApproval, Message: "the step " + r.Steps[awaiting.Step].ID + " waits for you"}, awaiting}
	case isHeld:
		return position{api.WorkflowPaused, held.Pause, held}
	}
	return position{api.WorkflowRunning, nil, open}
}
