// Package nodes knows the machines that work can run on. The daemon reaches a
// worker's machine only through a [Node], its own machine included, so local and
// remote work are the same code.
package nodes

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// LocalName names the daemon's own machine, which is always a node.
const LocalName = "local"

// Node is one machine.
type Node struct {
	Name string
	// Spawner runs its processes, and Helper handles its files.
	Spawner *spawnerproto.Client
	Helper  *nodeproto.Client
}

// Fleet is the nodes of one controller. It is safe for concurrent use.
type Fleet struct {
	local  *Node
	tasks  []Task
	vetoes []Veto
}

// NewFleet returns the fleet of the daemon with the given lasting ID. It connects
// on first use.
func NewFleet(where paths.Paths, controller string) *Fleet {
	return &Fleet{local: &Node{
		Name:    LocalName,
		Spawner: spawnerproto.NewClient(transport.Unix(where.SpawnerSocket()), controller),
		Helper:  nodeproto.NewClient(transport.Unix(where.NodeSocket()), controller),
	}}
}

// Local returns the daemon's own machine.
func (f *Fleet) Local() *Node { return f.local }

// Get returns the named node, or the local one for an empty name.
func (f *Fleet) Get(name string) (*Node, error) {
	if name == "" || name == LocalName {
		return f.local, nil
	}
	return nil, api.Errorf(api.CodeNotFound, "there is no node %q; the only node is %q", name, LocalName).WithParam("node")
}

// Close drops idle connections. It ends no worker.
func (f *Fleet) Close() {
	f.local.Spawner.Close()
	f.local.Helper.Close()
}
