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

// Node is a machine that work can run on. The node "local" always exists.
type Node struct {
	Name  string    `json:"name"`
	State NodeState `json:"state"`
	// Since is when the node entered its state.
	Since time.Time `json:"since"`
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
	Repin    bool   `json:"repin,omitempty" doc:"Pin the host key anew, as at enrolment."`
}

// ForgetNode asks for a node to be removed from the fleet.
type ForgetNode struct {
	Force bool `query:"force" json:"force,omitempty" doc:"Give up interrupted jobs, and all the work of a disconnected node."`
}

// UpgradeNode asks for a node to run the controller's version of Firefly.
type UpgradeNode struct {
	AuthSock string `json:"auth_sock,omitempty" doc:"The caller's SSH_AUTH_SOCK. Default: the one last given."`
}
