package api

import "time"

// Approvals says what becomes of an action that an agent is not allowed.
type Approvals string

// The values of [Approvals].
const (
	// ApprovalsDeny refuses the action, and the agent goes on.
	ApprovalsDeny Approvals = "deny"
	// ApprovalsAsk has the agent wait for a person's decision.
	ApprovalsAsk Approvals = "ask"
)

// PauseApprovalTimeout holds a job whose request for approval nobody answered.
const PauseApprovalTimeout PauseReason = "approval_timeout"

// Approval is an agent's request to do one thing that its profile does not allow.
type Approval struct {
	// ID is the request's own. A decision names it, and so cannot fall on a later request.
	ID    string `json:"id"`
	JobID string `json:"job_id"`
	Tool  string `json:"tool"`
	// Detail is the exact command or edit. Lists and events carry only its beginning, and then set Truncated.
	Detail    string `json:"detail"`
	Truncated bool   `json:"truncated,omitempty"`
	// Reason is why the CLI asks, in its own words or the agent's.
	Reason    string        `json:"reason,omitempty"`
	State     ApprovalState `json:"state"`
	AskedAt   time.Time     `json:"asked_at"`
	ExpiresAt time.Time     `json:"expires_at"`
}

// ApprovalState is where a request for approval stands.
type ApprovalState string

// The states of a request for approval.
const (
	ApprovalWaiting  ApprovalState = "waiting"
	ApprovalApproved ApprovalState = "approved"
	ApprovalDenied   ApprovalState = "denied"
	// ApprovalWithdrawn means that the agent stopped waiting before anybody had decided.
	ApprovalWithdrawn ApprovalState = "withdrawn"
)

// EventJobApproval carries an [Approval]: when it is asked, and again with its outcome.
const EventJobApproval EventType = "job.approval"

// ApproveRequest lets an agent do what it has asked.
type ApproveRequest struct {
	ApprovalID string `json:"approval_id" doc:"The ID of the request that was shown."`
	ForJob     bool   `json:"for_job,omitempty" doc:"Also approve the same command, or edits of the same files, for the rest of the job."`
}

// DenyRequest refuses what an agent has asked.
type DenyRequest struct {
	ApprovalID string `json:"approval_id" doc:"The ID of the request that was shown."`
	Reason     string `json:"reason,omitempty" maxLength:"4000" doc:"What to tell the agent."`
}
