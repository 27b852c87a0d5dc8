package api

import "time"

// AttentionKind says why something waits for a person.
type AttentionKind string

// The kinds of [AttentionItem].
const (
	// AttentionApproval is an agent's request, or a workflow's step, that waits for approval.
	AttentionApproval AttentionKind = "approval"
	// AttentionFailed is work that has failed, or could not land.
	AttentionFailed AttentionKind = "failed"
	// AttentionPaused is work that no person paused, and that will not go on by itself.
	AttentionPaused AttentionKind = "paused"
	// AttentionUnmerged is finished work in a worktree that has been neither merged nor cleaned.
	AttentionUnmerged AttentionKind = "unmerged"
	// AttentionInput is an agent, or a job that was taken over, that waits at its terminal.
	AttentionInput AttentionKind = "input"
	// AttentionCrashed is an agent that has crashed, or whose launch was lost.
	AttentionCrashed   AttentionKind = "crashed"
	AttentionSignedOut AttentionKind = "signed_out"
	AttentionNodeLost  AttentionKind = "node_lost"
)

// AttentionKinds lists every kind.
func AttentionKinds() []AttentionKind {
	return []AttentionKind{
		AttentionApproval, AttentionFailed, AttentionPaused, AttentionUnmerged, AttentionInput, AttentionCrashed, AttentionSignedOut, AttentionNodeLost,
	}
}

// AttentionItem is something that waits for a person. It goes away by itself once its cause has.
type AttentionItem struct {
	// ID is that of the job, the run, the agent or the schedule, or else "node:" or "provider:" and a name.
	ID   string        `json:"id"`
	Kind AttentionKind `json:"kind"`
	// Name is what the user calls it, or else its ID.
	Name string `json:"name"`
	// Message says what has happened, and quotes nothing that a prompt, an answer or a command held. Detail may.
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
	// Command deals with it.
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
}

// The notifications about what waits for a person. Each carries an [AttentionItem], whose ID is its subject.
const (
	EventAttentionRaised EventType = "attention.raised"
	// EventAttentionCleared is for an item that has been dealt with, or dismissed.
	EventAttentionCleared EventType = "attention.cleared"
)
