package api

import "time"

// WorkflowState is where a run stands.
type WorkflowState string

// The states of a run. A failed one waits for its step to be retried.
const (
	WorkflowRunning   WorkflowState = "running"
	WorkflowPaused    WorkflowState = "paused"
	WorkflowFailed    WorkflowState = "failed"
	WorkflowSucceeded WorkflowState = "succeeded"
	WorkflowCanceled  WorkflowState = "canceled"
)

// WorkflowStates lists every state.
func WorkflowStates() []WorkflowState {
	return []WorkflowState{WorkflowRunning, WorkflowPaused, WorkflowFailed, WorkflowSucceeded, WorkflowCanceled}
}

// StepState is the [JobState] of a step's job, or says why it has none yet.
type StepState string

// The states of a step that has no job.
const (
	StepPending          StepState = "pending"
	StepAwaitingApproval StepState = "awaiting_approval"
	// StepSkipped is a step whose conditions did not hold.
	StepSkipped StepState = "skipped"
)

// PauseApproval holds a run before a step that asks for approval.
const PauseApproval PauseReason = "approval"

// EventWorkflowState carries a [WorkflowChange]. Its subject is the run's ID.
const EventWorkflowState EventType = "workflow.state"

// WorkflowChange is where a run stands after it, or one of its steps, has moved.
type WorkflowChange struct {
	// From is the state before, which is empty when the run has just started.
	From  WorkflowState `json:"from,omitempty"`
	State WorkflowState `json:"state"`
	Step  string        `json:"step"`
	JobID string        `json:"job_id,omitempty"`
}

// Workflow is one run of a template, as the template was when it started.
type Workflow struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Template  string        `json:"template"`
	State     WorkflowState `json:"state"`
	Principal string        `json:"principal"`
	// Omitted is set if the inputs and the results are not stored.
	Omitted Omission `json:"omitted,omitempty"`
	// Inputs are left out of lists, as are all results.
	Inputs    map[string]string `json:"inputs,omitempty"`
	Node      string            `json:"node"`
	Workspace string            `json:"workspace"`
	// Project is the checkout that the workspace belongs to.
	Project string `json:"project,omitempty"`
	Branch  string `json:"branch"`
	Fate
	// Step is the ID of the step that the run has failed or waits at, or else of the first that is active.
	Step string `json:"step"`
	// Steps has each step in its latest round, and EarlierRounds has the rounds before. Lists leave out EarlierRounds and Items.
	Steps         []WorkflowStep `json:"steps" nullable:"false"`
	EarlierRounds []WorkflowStep `json:"earlier_rounds,omitempty"`
	Items         []WorkflowItem `json:"items,omitempty"`
	// Result is that of the last step which has one, once the run has succeeded.
	Result *Result `json:"result,omitempty"`
	// Error is why the run failed.
	Error *Error `json:"error,omitempty"`
	Pause *Pause `json:"pause,omitempty"`
	// Usage is summed over all its jobs. The run pauses once the total reaches Budget, if there is one.
	Usage     Usage     `json:"usage,omitzero"`
	Budget    int64     `json:"budget,omitempty"`
	Warnings  []string  `json:"warnings,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Settled reports whether the run will do nothing more unless asked.
func (w Workflow) Settled() bool {
	if w.IsLanding() || w.Landing != nil && w.Landing.State == LandingRepairing {
		return false
	}
	return w.State != WorkflowRunning && (w.Pause == nil || w.Pause.ResumeAt.IsZero())
}

// WorkflowStep is one step of a run.
type WorkflowStep struct {
	ID        string    `json:"id"`
	State     StepState `json:"state"`
	Profile   string    `json:"profile"`
	Execution Execution `json:"execution"`
	Approve   bool      `json:"approve,omitempty"`
	// Run is the command of a step that has one.
	Run Command `json:"run,omitzero"`
	// Flow is as in the template, without the list of Each.
	Flow *StepFlow `json:"flow,omitempty"`
	// Round counts from 1, and is set for a step in a loop once it has begun.
	Round int `json:"round,omitempty"`
	// JobID is empty for a step with items, which have a job each.
	JobID string `json:"job_id,omitempty"`
	// Result is what the job answered when it first succeeded. A follow-up does not change it.
	// For a step with choices it is the choice, and Reason says why.
	Result *Result `json:"result,omitempty"`
	Reason string  `json:"reason,omitempty"`
	// Revised says that a person has replaced that answer.
	Revised bool   `json:"revised,omitempty"`
	Error   *Error `json:"error,omitempty"`
}

// WorkflowItem is one item of a step's list.
type WorkflowItem struct {
	Step  string `json:"step"`
	Round int    `json:"round,omitempty"`
	// Number counts from 1, and Item is what {{each.item}} stands for.
	Number int       `json:"number"`
	Item   string    `json:"item"`
	State  StepState `json:"state"`
	JobID  string    `json:"job_id,omitempty"`
	Result *Result   `json:"result,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Error  *Error    `json:"error,omitempty"`
}

// StartWorkflow asks for a run of a template.
type StartWorkflow struct {
	Template string            `json:"template" doc:"The template's name."`
	Inputs   map[string]string `json:"inputs,omitempty" doc:"A value for each of the template's inputs."`
	Name     string            `json:"name,omitempty" maxLength:"100" doc:"A name that can stand for the run's ID."`
	Profile  string            `json:"profile,omitempty" doc:"The profile of steps that name none. Default: the default profile."`
	Place
	Checking
	Land   *LandOptions `json:"land,omitempty" doc:"Land the worktree on the branch that it was started from, once the run has succeeded."`
	Source string       `json:"source,omitempty" doc:"A template's text, to run without saving it. Template is then the name of its file. For the owner only."`
	DryRun bool         `json:"dry_run,omitempty" doc:"Check the request and answer with the run as it would begin, but start nothing."`
	Budget int64        `json:"budget,omitempty" minimum:"0" doc:"Pause the run once its steps have used so many tokens."`
}

// WorkflowFilter selects runs. They are listed newest first.
type WorkflowFilter struct {
	State WorkflowState `query:"state" json:"state,omitempty" enum:"running,paused,failed,succeeded,canceled" doc:"Only runs in this state."`
	Page
}

// ResumeWorkflow says what a resume may approve.
type ResumeWorkflow struct {
	Step   string `json:"step,omitempty" doc:"Do nothing but approve this step, and refuse if the run does not wait at it."`
	Budget int64  `json:"budget,omitempty" minimum:"0" doc:"The run's new budget in tokens, which includes what it has used."`
}

// ReviseStep replaces a step's answer.
type ReviseStep struct {
	Text string `json:"text" doc:"The answer that later steps get."`
}
