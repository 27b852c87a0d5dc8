// Package nodes knows the machines that work can run on. The daemon reaches a
// worker's machine only through a [Node], its own machine included, so local and
// remote work are the same code.
//
// The controller opens every connection, one to each node, and a node can only
// answer. Nothing here waits for one node while holding anything that another needs.
package nodes

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// Node is one machine. It stays the same through every reconnection; while there is
// no connection, its calls fail with [api.CodeUnavailable].
type Node struct {
	Name string
	// Spawner runs its processes, and Helper handles its files.
	Spawner *spawnerproto.Client
	Helper  *nodeproto.Client
	// WebSocketsBlocked is set once a CLI there has failed to use one, as behind some proxies.
	WebSocketsBlocked atomic.Bool

	// homes are the owner's on the controller and, once it has ever connected, on the node.
	ownHome string
	home    atomic.Pointer[string]
}

// IsLocal reports whether the node is the daemon's own machine.
func (n *Node) IsLocal() bool { return n.Name == api.LocalNode }

// Paths translates paths from the config, where "~" has become the controller's
// home, to the home on the node.
func (n *Node) Paths(configured []string) []string {
	translated := slices.Clone(configured)
	for i, path := range translated {
		rest, ok := strings.CutPrefix(path, n.ownHome)
		if home := n.home.Load(); ok && home != nil && (rest == "" || rest[0] == '/') {
			translated[i] = *home + rest
		}
	}
	return translated
}

// Blame says which machine a complaint about its folders, its programs or its network is about.
func (n *Node) Blame(err error) error {
	ofTheMachine := []api.Code{
		api.CodeInvalidWorkspace, api.CodeWorkspaceMissing, api.CodeCLINotInstalled, api.CodeCLINotSignedIn,
		api.CodeSubscriptionUnusable, api.CodeSandboxUnavailable, api.CodeProviderUnreachable,
	}
	known, ok := errors.AsType[*api.Error](err)
	if prefix := "on the node " + n.Name + ", "; ok && !n.IsLocal() && slices.Contains(ofTheMachine, known.Code) && !strings.HasPrefix(known.Message, prefix) {
		located := *known
		located.Message = prefix + known.Message
		return &located
	}
	return err
}

func (n *Node) close() {
	n.Spawner.Close()
	n.Helper.Close()
}
