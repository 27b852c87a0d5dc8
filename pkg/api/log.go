package api

import "time"

// LogKind says what an entry of a job's transcript is. A later release may add kinds.
type LogKind string

// The kinds of [LogEntry].
const (
	// LogPrompt is the first turn's request, LogFollowUp a later turn's, and LogRepair one that Firefly wrote.
	LogPrompt   LogKind = "prompt"
	LogFollowUp LogKind = "follow_up"
	LogRepair   LogKind = "repair"
	// LogSteer is a message for a turn that is under way.
	LogSteer LogKind = "steer"
	// LogText is a message of the agent's.
	LogText LogKind = "text"
	// LogCall is the start of a tool call, and LogResult its end.
	LogCall   LogKind = "call"
	LogResult LogKind = "result"
	LogDenial LogKind = "denial"
	// LogApproval is a request for approval, or the decision on it.
	LogApproval LogKind = "approval"
	LogSetup    LogKind = "setup"
	LogCheck    LogKind = "check"
	// LogState is a change of the job's state. One that ends a turn has the answer as its Output.
	LogState LogKind = "state"
	// LogExec is a command that a person ran in the workspace.
	LogExec LogKind = "exec"
	// LogNotice is anything else, such as a commit, a merge or a take-over.
	LogNotice LogKind = "notice"
)

// LogEntry is one step of a job's transcript: an audit entry in words, the same for every CLI.
type LogEntry struct {
	// Seq is the number of the audit entry.
	Seq   int64     `json:"seq"`
	Time  time.Time `json:"time"`
	Kind  LogKind   `json:"kind"`
	Actor string    `json:"actor,omitempty"`
	// Text is the message, the command, or what a tool acts on.
	Text string `json:"text,omitempty"`
	// Output is what a command or a tool returned, or the change that an edit makes.
	Output string `json:"output,omitempty"`
	// State is that of the job, the check or the approval, or a call's [ToolOutcome].
	State string `json:"state,omitempty"`
	// CallID is the same in a call and its result. Only the call is sure to have the Text and the ToolKind.
	CallID   string   `json:"call_id,omitempty"`
	Tool     string   `json:"tool,omitempty"`
	ToolKind ToolKind `json:"tool_kind,omitempty"`
	ExitCode *int     `json:"exit_code,omitempty"`
}
