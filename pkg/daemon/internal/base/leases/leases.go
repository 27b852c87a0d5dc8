// Package leases knows which MCP hosts are connected.
//
// A host names its own lease and holds it by keeping a request open, so holding
// costs nothing and ends with the host's process. A lease lapses only after
// nobody has held it for a grace period. Nothing is stored: after a restart every
// lease is in its grace period, and its host takes it up again under the same name.
package leases

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Grace is long enough for a host to notice a restarted daemon and reconnect.
const Grace = 10 * time.Second

// Registry counts the holders of each lease. The zero value is ready for concurrent use.
type Registry struct {
	mu      sync.Mutex
	holders map[string]int
	// changed announces that a lease has gained its first holder or lost its last.
	changed notify.Signal
}

// Hold keeps the lease from lapsing until release is called.
func (r *Registry) Hold(id string) (release func()) {
	r.add(id, 1)
	return sync.OnceFunc(func() { r.add(id, -1) })
}

func (r *Registry) add(id string, delta int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders == nil {
		r.holders = map[string]int{}
	}
	before := r.holders[id]
	if r.holders[id] += delta; r.holders[id] == 0 {
		delete(r.holders, id)
	}
	if before == 0 || before+delta == 0 {
		r.changed.Notify()
	}
}

// Any reports whether any lease is held, with a channel that is closed when that may have changed.
func (r *Registry) Any() (held bool, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.holders) > 0, r.changed.Next()
}

func (r *Registry) held(id string) (held bool, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holders[id] > 0, r.changed.Next()
}

// AwaitLapse returns nil once the lease has had no holder for [Grace], counted from this call at the earliest.
func (r *Registry) AwaitLapse(ctx context.Context, id string) error {
	var lapse <-chan time.Time
	for {
		held, changed := r.held(id)
		if held {
			lapse = nil
		} else if lapse == nil {
			lapse = time.After(Grace)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-lapse:
			return nil
		case <-changed:
		}
	}
}

type contextKey struct{}

// NewContext marks ctx as a request of the host that holds the lease.
func NewContext(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, contextKey{}, id)
}

// FromContext returns the lease of the host that made the request, if a host did.
func FromContext(ctx context.Context) (id string, ok bool) {
	id, ok = ctx.Value(contextKey{}).(string)
	return id, ok
}
