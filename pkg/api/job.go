package api

import (
	"slices"
	"time"
)

// JobState is where a job stands in its life.
type JobState string

// The states of a job.
const (
	JobQueued          JobState = "queued"
	JobRunning         JobState = "running"
	JobPauseRequested  JobState = "pause_requested"
	JobPaused          JobState = "paused"
	JobCancelRequested JobState = "cancel_requested"
	JobSucceeded       JobState = "succeeded"
	JobFailed          JobState = "failed"
	JobTimedOut        JobState = "timed_out"
	JobCanceled        JobState = "canceled"
	JobInterrupted     JobState = "interrupted"
)

// JobStates lists every state.
func JobStates() []JobState {
	return []JobState{
		JobQueued, JobRunning, JobPauseRequested, JobPaused, JobCancelRequested,
		JobSucceeded, JobFailed, JobTimedOut, JobCanceled, JobInterrupted,
	}
}

// Ended reports whether a job in this state will do nothing more unless asked.
func (s JobState) Ended() bool {
	return slices.Contains([]JobState{JobSucceeded, JobFailed, JobTimedOut, JobCanceled, JobInterrupted}, s)
}

// Live reports whether a job in this state has an attempt under way.
func (s JobState) Live() bool {
	return s == JobRunning || s == JobPauseRequested || s == JobCancelRequested
}

// Execution says who does a job's work.
type Execution string

// The kinds of execution.
const (
	// ExecutionInference is one model turn, with no native tools.
	ExecutionInference Execution = "inference"
	// ExecutionAgent is the CLI as a coding agent, in a workspace.
	ExecutionAgent Execution = "agent"
	// ExecutionHost is work that a connected MCP host claims and does itself.
	ExecutionHost Execution = "host"
	// ExecutionCommand is a workflow's step that asks no model: it runs a command, or makes or merges forks.
	ExecutionCommand Execution = "command"
)

// Executions lists the kinds of execution that a prompt can be submitted for.
func Executions() []Execution { return []Execution{ExecutionAgent, ExecutionInference, ExecutionHost} }

// Job is a unit of durable work, and its conversation.
type Job struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Group     string    `json:"group,omitempty"`
	State     JobState  `json:"state"`
	Execution Execution `json:"execution"`
	// Principal is the ID of the token that submitted the job, or "owner".
	Principal string `json:"principal"`
	Profile   string `json:"profile"`
	Model     string `json:"model,omitempty"`
	Effort    string `json:"effort,omitempty"`
	// Prompt is the first turn's request. Lists carry only its beginning.
	Prompt string `json:"prompt"`
	// Command is what a workflow's command step runs. Prompt is then its standard input.
	Command   Command `json:"command,omitzero"`
	Node      string  `json:"node"`
	Workspace string  `json:"workspace"`
	Branch    string  `json:"branch"`
	// Project is the git checkout that the job was submitted from, or else the directory that it was given.
	Project string `json:"project,omitempty"`
	// Change is the size of a worktree's diff when its work was last committed, if that is known.
	Change *ChangeSize `json:"change,omitempty"`
	Fate
	// WorkflowID is the run that the job is a step of, if any.
	WorkflowID string `json:"workflow_id,omitempty"`
	// SessionID names the CLI's own session, which a follow-up resumes.
	SessionID    string `json:"session_id"`
	Turn         int    `json:"turn"`
	AttemptCount int    `json:"attempt_count"`
	// PendingMessages counts the follow-ups that wait for this turn to end.
	PendingMessages int `json:"pending_messages,omitempty"`
	TimeoutSeconds  int `json:"timeout_seconds"`
	// Result is the latest turn's answer. Lists carry only its beginning.
	Result *Result `json:"result,omitempty"`
	Error  *Error  `json:"error,omitempty"`
	Pause  *Pause  `json:"pause,omitempty"`
	// Approval is set while the agent waits for a person's decision. The job is running meanwhile.
	Approval *Approval `json:"approval,omitempty"`
	// TakeOver is set while a person has the job's session. No attempt runs meanwhile.
	TakeOver *TakeOver `json:"take_over,omitempty"`
	// LastSeen is set for a job that was at work when its node was lost. State is then as of that time.
	LastSeen time.Time `json:"last_seen,omitzero"`
	// Wait says what a queued job waits for.
	Wait *Pause `json:"wait,omitempty"`
	// Usage is summed over all attempts. The job pauses once its total reaches Budget, if there is one.
	Usage  Usage `json:"usage"`
	Budget int64 `json:"budget,omitempty"`
	// HandOvers are the job's moves from one profile to another, oldest first.
	HandOvers []HandOver `json:"hand_overs,omitempty"`
	// Denials are the actions that the agent was refused, even if it succeeded.
	Denials []Denial `json:"denials,omitempty"`
	// Omitted is set if the prompt and the result are not stored.
	Omitted   Omission  `json:"omitted,omitempty"`
	Warnings  []string  `json:"warnings,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// WorkedSeconds sums the attempts that have ended, and so leaves out every wait in the queue.
	WorkedSeconds float64 `json:"worked_seconds,omitempty"`
}

// Settled reports whether the job will do nothing more unless asked: it has ended and
// is not landing, or is paused with no time to resume.
func (j Job) Settled() bool {
	return j.State.Ended() && !j.IsLanding() || j.State == JobPaused && (j.Pause == nil || j.Pause.ResumeAt.IsZero() && j.Pause.Reason != PauseTakeOver)
}

// HandOver is a job's move to another profile, in the same workspace.
type HandOver struct {
	From string    `json:"from"`
	To   string    `json:"to"`
	At   time.Time `json:"at"`
	// Reason is "quota" if the job moved by itself, and "operator" if a person asked.
	Reason PauseReason `json:"reason"`
}

// Result is what a turn answered.
type Result struct {
	Text string `json:"text"`
}

// PauseReason says why work is held.
type PauseReason string

// The reasons for a pause.
const (
	PauseOperator     PauseReason = "operator"
	PauseQuota        PauseReason = "quota"
	PauseOverage      PauseReason = "overage"
	PauseSignedOut    PauseReason = "signed_out"
	PauseUnreachable  PauseReason = "unreachable"
	PauseNotInstalled PauseReason = "not_installed"
	// PauseAuthority holds a workflow run whose token has been revoked or has expired.
	PauseAuthority PauseReason = "authority"
)

// What a queued job may wait for, besides those.
const (
	WaitSlot      PauseReason = "slot"
	WaitWorkspace PauseReason = "workspace"
	WaitScheduler PauseReason = "scheduler"
	WaitNode      PauseReason = "node"
	WaitHost      PauseReason = "host"
)

// Pause describes held work.
type Pause struct {
	Reason PauseReason `json:"reason"`
	// ResumeAt is when the work goes on by itself. Without it, it waits to be resumed.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	Message  string    `json:"message,omitempty"`
}

// Denial is an action that an agent was not allowed.
type Denial struct {
	Tool   string `json:"tool"`
	Action string `json:"action"`
	// AllowWith is the config key that would allow it.
	AllowWith string `json:"allow_with"`
}

// Attempt is one exclusive run of a job's turn.
type Attempt struct {
	ID    string `json:"id"`
	JobID string `json:"job_id"`
	// Fence grows with each attempt of a job. Only the newest may write.
	Fence int64 `json:"fence"`
	Turn  int   `json:"turn"`
	// State is "running", or the state in which the attempt left its job.
	State JobState `json:"state"`
	// Profile is the one that the attempt ran on, if it has ended and that is known.
	Profile         string    `json:"profile,omitempty"`
	SessionID       string    `json:"session_id,omitempty"`
	Error           *Error    `json:"error,omitempty"`
	Usage           Usage     `json:"usage"`
	CPUSeconds      float64   `json:"cpu_seconds,omitempty"`
	PeakMemoryBytes int64     `json:"peak_memory_bytes,omitempty"`
	StartedAt       time.Time `json:"started_at"`
	EndedAt         time.Time `json:"ended_at,omitzero"`
}
