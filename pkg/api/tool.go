package api

import "time"

// ToolKind says what a tool call does, whatever its CLI names the tool.
type ToolKind string

// The kinds of tool call.
const (
	// ToolCommand runs a shell command.
	ToolCommand ToolKind = "command"
	// ToolEdit creates, changes or deletes files.
	ToolEdit ToolKind = "edit"
	// ToolRead reads or searches files.
	ToolRead ToolKind = "read"
	// ToolMCP calls a tool of one of the profile's MCP servers.
	ToolMCP ToolKind = "mcp"
	// ToolFunction is a caller's function, which Firefly never runs.
	ToolFunction ToolKind = "function"
	ToolOther    ToolKind = "other"
)

// ToolOutcome is what is known of a tool call's result.
type ToolOutcome string

// The outcomes of a tool call.
const (
	// ToolRunning means that the call has no result yet, and its attempt is live.
	ToolRunning   ToolOutcome = "running"
	ToolSucceeded ToolOutcome = "succeeded"
	ToolFailed    ToolOutcome = "failed"
	ToolDenied    ToolOutcome = "denied"
	// ToolReported means that there is a result which Firefly cannot judge: a caller's, or that of a command with no exit code.
	ToolReported ToolOutcome = "reported"
	// ToolUnknown means that no result was reported. The call may have had effects.
	ToolUnknown ToolOutcome = "unknown"
)

// ToolCall is the current view of one call. Its whole payloads are in the audit
// entries that it names.
type ToolCall struct {
	// ID is the name that the CLI or the caller gave the call.
	ID        string `json:"id"`
	JobID     string `json:"job_id"`
	AttemptID string `json:"attempt_id"`
	// ParentID is the call that started the subagent, or the command, that this one belongs to.
	ParentID   string     `json:"parent_id,omitempty"`
	Provenance Provenance `json:"provenance"`
	Kind       ToolKind   `json:"kind"`
	Tool       string     `json:"tool"`
	// Summary is the beginning of the command, or the call's target.
	Summary string `json:"summary,omitempty"`
	// Files are the paths that the CLI reported as the call's targets.
	Files    []string    `json:"files,omitempty"`
	Outcome  ToolOutcome `json:"outcome"`
	ExitCode *int        `json:"exit_code,omitempty"`
	// CallSeq and ResultSeq are the audit entries of the call and of its result.
	CallSeq   int64     `json:"call_seq,omitempty"`
	ResultSeq int64     `json:"result_seq,omitempty"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}
