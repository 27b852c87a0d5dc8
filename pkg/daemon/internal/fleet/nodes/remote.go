package nodes

import (
	"context"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Pauses between tries to connect.
const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 15 * time.Second
	// refusedRetry follows a refused login or key, which more often would get the
	// controller banned by the node.
	refusedRetry = 15 * time.Minute
	// steadyAfter is how long a connection must last for the pauses to start over.
	steadyAfter = 2 * time.Second
)

// connection is a link, and what was learned in making it.
type connection struct {
	nodeproto.Connected
	link *transport.Link
}

// remote is an enrolled node. One goroutine, its keeper, holds its connection.
type remote struct {
	fleet *Fleet
	node  *Node
	// tried is closed once the first try to connect has had its outcome.
	tried     chan struct{}
	markTried func()
	// releasing is set, in the transaction that asked the vetoes, while the node is
	// upgraded, and for good once it is forgotten.
	releasing atomic.Bool

	// changing is held by whoever stops or starts the keeper.
	changing sync.Mutex
	stop     func()

	mu        sync.Mutex
	settings  nodeproto.Remote
	state     api.NodeState
	since     time.Time
	hello     *nodeproto.Hello
	link      *transport.Link
	failure   *api.Error
	forgotten bool
	memory    memory
}

func (f *Fleet) newRemote(settings nodeproto.Remote, known memory) *remote {
	r := &remote{fleet: f, settings: settings, memory: known, state: api.NodeConnecting, since: time.Now().UTC(), tried: make(chan struct{}), stop: func() {}}
	r.markTried = sync.OnceFunc(func() { close(r.tried) })
	// Two names for one account, or a name for this very one, must not share workers.
	controller := f.controller + "-" + settings.Name
	r.node = &Node{
		Name:    settings.Name,
		Spawner: spawnerproto.NewRemoteClient(settings.Name, r.dialer(transport.Spawner), controller),
		Helper:  nodeproto.NewRemoteClient(settings.Name, r.dialer(transport.Node), controller, f.local.Helper),
	}
	r.node.ownHome, _ = os.UserHomeDir()
	if known.Home != "" { // work that is taken up after a restart is planned before the node has connected
		r.node.home.Store(&known.Home)
	}
	return r
}

func (r *remote) dialer(service transport.Service) transport.Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		select { // so that a daemon which has only just started does not call the node down
		case <-r.tried:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		link, err := r.currentLink()
		if err != nil {
			return nil, err
		}
		conn, err := link.Dial(ctx, service)
		if err != nil {
			return nil, api.Errorf(api.CodeUnavailable, "the node %s does not answer (%v); see `firefly node list`", r.node.Name, err)
		}
		return conn, nil
	}
}

func (r *remote) currentLink() (*transport.Link, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.forgotten: // which, unlike an outage, nobody should wait out
		return nil, unknown(r.node.Name)
	case r.link != nil:
		return r.link, nil
	case r.failure != nil:
		return nil, api.Errorf(api.CodeUnavailable, "the node %s is disconnected: %s", r.node.Name, r.failure.Message)
	default:
		return nil, api.Errorf(api.CodeUnavailable, "the node %s is %s; try again", r.node.Name, r.state)
	}
}

func (r *remote) currentSettings() nodeproto.Remote {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.settings
}

// start runs a keeper, which begins with the outcome of a try if one has been made.
// That outcome is the node's state by the time start returns.
func (r *remote) start(conn *connection, failure error) {
	f := r.fleet
	ctx, cancel := context.WithCancel(f.life)
	pause := r.enter(ctx, conn, failure, firstRetry)
	done := make(chan struct{})
	r.stop = func() { cancel(); <-done }

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		close(done)
		if conn != nil {
			conn.link.Close()
		}
		return
	}
	f.keepers.Go(func() {
		defer close(done)
		r.keep(ctx, conn, pause)
	})
}

// keep serves each connection until it fails, and then makes another, until ctx ends.
func (r *remote) keep(ctx context.Context, conn *connection, pause time.Duration) {
	for backoff := firstRetry; ; backoff = min(2*backoff, lastRetry) {
		if conn != nil {
			began := time.Now()
			r.serve(ctx, conn)
			if time.Since(began) > steadyAfter {
				backoff = firstRetry
			}
			pause = backoff
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		var err error
		if conn, err = r.fleet.connect(ctx, r.currentSettings()); ctx.Err() == nil {
			pause = r.enter(ctx, conn, err, backoff)
		}
	}
}

func (f *Fleet) connect(ctx context.Context, settings nodeproto.Remote) (*connection, error) {
	link, connected, err := f.local.Helper.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	return &connection{connected, link}, nil
}

// serve runs the tasks for as long as the connection lasts.
func (r *remote) serve(ctx context.Context, conn *connection) {
	connected, disconnect := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() { r.fleet.runTasks(connected, r.node) })
	tasks.Go(func() {
		layout, _ := r.node.Helper.Layout(connected) // an older node has none to tell
		r.remember(connected, layout)
	})
	select {
	case <-conn.link.Done():
	case <-ctx.Done():
	}
	if r.remember(context.WithoutCancel(ctx), nodeproto.Layout{}); ctx.Err() == nil {
		r.enter(ctx, nil, api.Errorf(api.CodeNodeUnreachable, "the connection was lost"), firstRetry)
	}
	disconnect()
	conn.link.Close()
	tasks.Wait()
	r.node.close()
}

// enter records the outcome of a try, if there is one, and returns the pause before the next.
func (r *remote) enter(ctx context.Context, conn *connection, failure error, backoff time.Duration) (pause time.Duration) {
	switch {
	case conn != nil:
		r.node.home.Store(&conn.Hello.Home)
		r.set(ctx, api.NodeConnected, conn, nil)
	case failure != nil:
		// Nodes that were cut off together should not all come back in the same instant.
		pause = backoff + rand.N(backoff/4) //nolint:gosec // not a secret
		why := *api.AsError(failure)
		if why.Code == api.CodeNodeLoginFailed || why.Code == api.CodeHostKeyChanged {
			pause = refusedRetry
		}
		why.RetryAt = time.Now().Add(pause).UTC()
		r.set(ctx, api.NodeDisconnected, nil, &why)
	}
	return pause
}

// set changes the state, and announces it unless it is the same failure over again.
func (r *remote) set(ctx context.Context, state api.NodeState, conn *connection, failure *api.Error) {
	r.mu.Lock()
	repeat := failure != nil && r.failure != nil && failure.Code == r.failure.Code && failure.Message == r.failure.Message
	if state != r.state {
		r.state, r.since = state, time.Now().UTC()
	}
	if r.link, r.failure = nil, failure; conn != nil {
		r.link, r.hello = conn.link, &conn.Hello
	}
	r.mu.Unlock()
	r.markTried()
	if !repeat {
		r.fleet.changed.Notify()
		r.fleet.announce(ctx, r.describe())
	}
}
