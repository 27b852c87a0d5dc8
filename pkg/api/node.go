package api

import "time"

// NodeState says whether work can reach a node.
type NodeState string

// The states of a node.
const (
	NodeConnecting   NodeState = "connecting"
	NodeConnected    NodeState = "connected"
	NodeDisconnected NodeState = "disconnected"
	NodeUpgrading    NodeState = "upgrading"
)

// EventNodeState carries a [Node] whose state has changed. Its subject is the node's
// name, and once that is forgotten it carries nothing.
const EventNodeState EventType = "node.state"

// LocalNode is the name of the machine that runs the service. That node always exists.
const LocalNode = "local"

// Node is a machine that work can run on.
type Node struct {
	Name  string    `json:"name"`
	State NodeState `json:"state"`
	// Since is when the node entered its state.
	Since time.Time `json:"since"`
	// LastSeen is when a node that is not connected last was.
	LastSeen time.Time `json:"last_seen,omitzero"`
	// SSH is the destination that OpenSSH is given. The local node has none.
	SSH string `json:"ssh,omitempty"`
	// HostKeys are the types and fingerprints of the pinned host keys.
	HostKeys []string `json:"host_keys,omitempty"`
	// Account is "user@host" and Version the helper's, as the node last reported them.
	Account string `json:"account,omitempty"`
	Version string `json:"version,omitempty"`
	// Error says why the node is disconnected. Its RetryAt is the next try, if any.
	Error *Error `json:"error,omitempty"`
	// Warnings name what the node lacks, such as tmux or linger, and the fix.
	Warnings []string `json:"warnings,omitempty"`
	// Running and Queued count its agent jobs and commands. Slots is its setting, or 0 if it has none.
	// Only lists and the status have these, and CLIs.
	Running int64 `json:"running,omitempty"`
	Queued  int64 `json:"queued,omitempty"`
	Slots   int   `json:"slots,omitempty"`
	// CLIs says, for a connected node, whether each profile can run jobs there.
	CLIs []NodeCLI `json:"clis,omitempty"`
}

// NodeCLI is a profile's CLI on one node.
type NodeCLI struct {
	Profile string `json:"profile"`
	// Listed says that the profile's nodes include this one.
	Listed bool `json:"listed,omitempty"`
	// Error says why the node gets none of the profile's jobs, such as a missing sign-in.
	Error *Error `json:"error,omitempty"`
}

// NodeWork is a job, a workflow run or an agent that has not ended on a node, or whose files are only there.
type NodeWork struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Kind is "job", "workflow", "agent" or "orphan".
	Kind  string `json:"kind"`
	State string `json:"state"`
	// Unfinished is unset for work that has ended, and has not been merged or cleaned.
	Unfinished bool   `json:"unfinished,omitempty"`
	Workspace  string `json:"workspace"`
}

// AddNode asks for a machine to be enrolled.
type AddNode struct {
	Name     string `json:"name" doc:"Lower-case letters, digits, hyphens and underscores."`
	SSH      string `json:"ssh" doc:"What you would give ssh: a host from your ssh config, user@host or ssh://user@host:port."`
	AuthSock string `json:"auth_sock,omitempty" doc:"The caller's SSH_AUTH_SOCK, which a service does not have."`
}

// ReconnectNode asks for a node to be connected anew, at once.
type ReconnectNode struct {
	AuthSock string `json:"auth_sock,omitempty" doc:"The caller's SSH_AUTH_SOCK. Default: the one last given."`
	Repin    bool   `json:"repin,omitempty" doc:"Pin the host key again, as at enrolment."`
}

// ForgetNode asks for a node to be removed from the fleet.
type ForgetNode struct {
	Force bool `query:"force" json:"force,omitempty" doc:"Give up interrupted jobs, and all the work of a disconnected node."`
}

// UpgradeNode asks for a node to run the controller's version of Firefly.
type UpgradeNode struct {
	AuthSock string `json:"auth_sock,omitempty" doc:"The caller's SSH_AUTH_SOCK. Default: the one last given."`
}
