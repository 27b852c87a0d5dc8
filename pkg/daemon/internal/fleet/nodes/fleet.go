package nodes

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// Task is work that lasts as long as a connection to a node.
type Task func(ctx context.Context, node *Node)

// Veto returns an error that names any active or uncertain work on a node.
type Veto func(ctx context.Context, tx *store.Tx, node string) error

// Records are where a fleet keeps its nodes, and tells of them.
type Records struct {
	Store  *store.Store
	Events *events.Log
	Log    *slog.Logger
}

// Fleet is the nodes of one controller. It is safe for concurrent use.
type Fleet struct {
	records    Records
	controller string
	local      *Node
	startedAt  time.Time
	tasks      []Task
	vetoes     []Veto
	doubts     []Veto
	changed    notify.Signal

	// running is closed once life is set, which lasts as long as [Fleet.Run].
	running chan struct{}
	life    context.Context //nolint:containedctx // nodes are added by requests, which Run does not call
	keepers sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	remotes map[string]*remote
	// adding holds the names whose enrolment is under way.
	adding map[string]bool
}

// NewFleet returns the fleet of the daemon with the given lasting ID. Until
// [Fleet.Load] it has only the local node.
func NewFleet(where paths.Paths, controller string) *Fleet {
	return &Fleet{
		controller: controller, startedAt: time.Now().UTC(),
		running: make(chan struct{}), remotes: map[string]*remote{}, adding: map[string]bool{},
		local: &Node{
			Name:    api.LocalNode,
			Spawner: spawnerproto.NewClient(transport.Unix(where.SpawnerSocket()), controller),
			Helper:  nodeproto.NewClient(transport.Unix(where.NodeSocket()), controller),
		},
	}
}

// WhileConnected has task run for each node, on a goroutine of its own, whenever
// that node connects. Its context ends with the connection, and the node's next
// run waits for it to return. The local node is connected for as long as the daemon
// runs. A node's helper or spawner may restart within one connection, so a task
// repeats its own failed calls. It is for wiring, before [Fleet.Run].
func (f *Fleet) WhileConnected(task Task) { f.tasks = append(f.tasks, task) }

// BeforeRelease lets veto refuse to have a node forgotten or upgraded. It is for
// wiring, before [Fleet.Run].
func (f *Fleet) BeforeRelease(veto Veto) { f.vetoes = append(f.vetoes, veto) }

// BeforeForget adds a check that can refuse to forget a node without force, because of
// work whose outcome is unknown. It is for wiring, before [Fleet.Run].
func (f *Fleet) BeforeForget(doubt Veto) { f.doubts = append(f.doubts, doubt) }

// Run keeps the nodes connected until ctx ends.
func (f *Fleet) Run(ctx context.Context) error {
	f.life = ctx
	for _, r := range f.enrolled() {
		r.start(nil, nil)
	}
	close(f.running)
	f.runTasks(ctx, f.local)
	<-ctx.Done()
	f.mu.Lock()
	f.stopped = true
	f.mu.Unlock()
	f.keepers.Wait()
	return nil
}

func (f *Fleet) runTasks(ctx context.Context, node *Node) {
	var tasks sync.WaitGroup
	for _, task := range f.tasks {
		tasks.Go(func() { task(ctx, node) })
	}
	tasks.Wait()
}

// Local returns the daemon's own machine.
func (f *Fleet) Local() *Node { return f.local }

// Get returns the named node, or the local one for an empty name.
func (f *Fleet) Get(name string) (*Node, error) {
	if name == "" || name == api.LocalNode {
		return f.local, nil
	}
	r, err := f.remote(name)
	if err != nil {
		return nil, err
	}
	return r.node, nil
}

// Admit refuses new work for a node that is not enrolled or is being upgraded. Call
// it in the transaction that records the work, which orders it with the vetoes.
func (f *Fleet) Admit(_ context.Context, _ *store.Tx, name string) error {
	if name == "" || name == api.LocalNode {
		return nil
	}
	r, err := f.remote(name)
	if err == nil && r.releasing.Load() {
		return api.Errorf(api.CodeNodeBusy, "the node %s is being upgraded or forgotten; see `firefly node list`, then try again", name)
	}
	return err
}

// Reach is [Fleet.Get] for a caller who waits. It refuses at once while the node is known to be down.
func (f *Fleet) Reach(name string) (*Node, error) {
	if state := f.Link(name).State; state == api.NodeDisconnected || state == api.NodeUpgrading {
		if r, err := f.remote(name); err == nil {
			if _, err := r.currentLink(); err != nil {
				return nil, err
			}
		}
	}
	return f.Get(name)
}

// Link is how a node's connection stands. It is zero for a node that is not enrolled.
type Link struct {
	State api.NodeState
	// Since is when the state began, and LastSeen is set while the node is down.
	Since, LastSeen time.Time
}

// IsDown reports whether the node is enrolled, and has no connection now.
func (l Link) IsDown() bool { return l.State != "" && l.State != api.NodeConnected }

// Link asks the node nothing. An empty name is the local node's.
func (f *Fleet) Link(name string) Link {
	if name == "" || name == api.LocalNode {
		return Link{State: api.NodeConnected, Since: f.startedAt}
	}
	r, err := f.remote(name)
	if err != nil {
		return Link{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	link := Link{State: r.state, Since: r.since}
	if link.IsDown() {
		link.LastSeen = cmp.Or(r.memory.LastSeen, r.since)
	}
	return link
}

// Changed returns a channel that is closed when a node's link next changes.
func (f *Fleet) Changed() <-chan struct{} { return f.changed.Next() }

// List describes the nodes: the local one, then the others by name.
func (f *Fleet) List() []api.Node {
	host, _ := os.Hostname()
	list := []api.Node{{
		Name: api.LocalNode, State: api.NodeConnected, Since: f.startedAt,
		Account: usermanager.UserName() + "@" + host, Version: buildinfo.Version,
	}}
	for _, r := range f.enrolled() {
		list = append(list, r.describe())
	}
	return list
}

// Close drops idle connections. It ends no worker.
func (f *Fleet) Close() { f.local.close() }

func (f *Fleet) enrolled() []*remote {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.remotes), func(a, b *remote) int { return strings.Compare(a.node.Name, b.node.Name) })
}

func (f *Fleet) remote(name string) (*remote, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r, ok := f.remotes[name]; ok {
		return r, nil
	}
	if name == api.LocalNode {
		return nil, api.Errorf(api.CodeInvalidRequest, "%q is this machine, which is always a node and needs no SSH", name)
	}
	return nil, unknown(name)
}

func unknown(name string) error {
	return api.Errorf(api.CodeNotFound,
		"there is no node %.100q; see `firefly node list`, or enroll it with `firefly node add NAME --ssh DESTINATION`", name).WithParam("node")
}

// Rescan has each connected remote node look for its CLIs again. One that is slow or
// fails keeps what it knew, and does not fail the others.
func (f *Fleet) Rescan(ctx context.Context) {
	const patience = 5 * time.Second // the node finishes by itself afterwards
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var asking sync.WaitGroup
	for _, r := range f.enrolled() {
		if r.describe().State == api.NodeConnected {
			asking.Go(func() { _, _ = r.node.Helper.FindCLIs(ctx) })
		}
	}
	asking.Wait()
}
