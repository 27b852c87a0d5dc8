package transport

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// firstDoubt is how long a call waits before its service is asked for a sign of life.
	firstDoubt = 2 * time.Second
	// stuckAfter is how long the service then has to give one.
	stuckAfter = 8 * time.Second
	// lastChance allows for this process having been the one that stood still.
	lastChance = 200 * time.Millisecond
)

// Pulse is an [http.RoundTripper] that tells a slow answer from a stuck service, whose
// socket stays open since its supervisor holds that. A call waits for as long as the
// service answers a trivial request beside it, and fails once it does not.
//
// It asks ever more seldom, so a call that waits for hours costs next to nothing.
type Pulse struct {
	pool *http.Transport
	// stuck is the error of a call that is given up. It is nil for a shim, which nothing
	// would restart.
	stuck error

	mu sync.Mutex
	// asking is the request that has yet to be answered. Until then every call shares its verdict.
	asking *question
	// answers counts the requests that have been answered.
	answers atomic.Uint64
}

type question struct {
	overdue  time.Time
	answered chan struct{}
	withdraw context.CancelFunc
}

// NewPulse returns the transport to a service. Node is empty for one on this machine.
func NewPulse(service Service, node string, dial Dialer) *Pulse {
	pool := &http.Transport{
		DialContext:         func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		MaxIdleConnsPerHost: idleConnections,
		DisableCompression:  true,
	}
	if service == Shim {
		return &Pulse{pool: pool}
	}
	part := map[Service]string{Daemon: "the daemon, fireflyd,", Spawner: "the spawner, firefly-spawner,", Node: "the helper, firefly-node,"}[service]
	if node != "" {
		part = "on the node " + node + ", " + part
	}
	return &Pulse{pool: pool, stuck: api.Errorf(api.CodeUnavailable,
		"%s has not answered for %s, so it is stuck or still starting; its watchdog restarts a stuck one, so try again in a minute", part, stuckAfter)}
}

// RoundTrip watches the service until the answer's headers have come.
func (p *Pulse) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer p.guard(ctx, cancel)()
	response, err := p.pool.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(err)
		return nil, context.Cause(ctx)
	}
	// After an upgrade the body is the connection, and must stay writable.
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = cancelOnClose{response.Body, cancel}
	}
	return response, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// guard calls giveUp if the service is stuck, or gets stuck before stop is called.
func (p *Pulse) guard(ctx context.Context, giveUp context.CancelCauseFunc) (stop func()) {
	if p.stuck == nil {
		return func() {}
	}
	if p.isStuck() {
		giveUp(p.stuck)
	}
	waiting, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(firstDoubt, func() { p.watch(waiting, giveUp) })
	return func() {
		timer.Stop()
		cancel()
	}
}

func (p *Pulse) watch(waiting context.Context, giveUp context.CancelCauseFunc) {
	seen := p.answers.Load()
	for pause := firstDoubt; ; pause *= 2 {
		// An answer to another call's question serves this one too.
		if p.answers.Load() == seen {
			if err := p.Check(waiting); err != nil {
				if waiting.Err() == nil {
					giveUp(err)
				}
				return
			}
		}
		seen = p.answers.Load()
		select {
		case <-waiting.Done():
			return
		case <-time.After(pause):
		}
	}
}

// Check fails if the service is stuck. One that is not running is not stuck.
func (p *Pulse) Check(ctx context.Context) error {
	q := p.ask()
	select {
	case <-q.answered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(q.overdue)):
	}
	select {
	case <-q.answered:
		return nil
	case <-time.After(lastChance):
		return p.stuck
	}
}

func (p *Pulse) isStuck() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asking != nil && time.Since(p.asking.overdue) > lastChance
}

func (p *Pulse) ask() *question {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asking != nil {
		return p.asking
	}
	ctx, withdraw := context.WithCancel(context.Background())
	q := &question{overdue: time.Now().Add(stuckAfter), answered: make(chan struct{}), withdraw: withdraw}
	p.asking = q
	go func() { // ends with any answer, a refusal too, or when the service is restarted
		defer withdraw()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, BaseURL+"/healthz", http.NoBody) // the URL is well formed
		if response, err := p.pool.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.asking = nil
		p.answers.Add(1)
		close(q.answered)
	}()
	return q
}

// CloseIdleConnections also closes the one on which a sign of life is awaited.
func (p *Pulse) CloseIdleConnections() {
	p.mu.Lock()
	if p.asking != nil {
		p.asking.withdraw()
	}
	p.mu.Unlock()
	p.pool.CloseIdleConnections()
}
