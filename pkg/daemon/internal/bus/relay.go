package bus

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const (
	// callTimeout ends a call to a helper that hangs. The call is then made again.
	callTimeout  = 30 * time.Second
	firstBackoff = 20 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// Helper is the part of a node's helper that a relay uses.
type Helper interface {
	Push(ctx context.Context, push nodeproto.Push) (nodeproto.Pushed, error)
	Collect(ctx context.Context, request nodeproto.Collect) ([]nodeproto.Collected, error)
	Settle(ctx context.Context, settlements []nodeproto.Settlement) error
}

// relay moves one node's messages. It keeps nothing that the database and the
// spools do not, so it may be cut off anywhere, and it shares nothing with another node's.
type relay struct {
	*Bus
	node   string
	helper Helper
}

// Relay pushes to a node and collects from it, each by itself, until ctx ends.
func (b *Bus) Relay(ctx context.Context, node string, helper Helper) {
	r := relay{b, node, helper}
	var both sync.WaitGroup
	both.Go(func() { r.keepPushing(ctx) })
	both.Go(func() { r.keepCollecting(ctx) })
	both.Wait()
}

func (r relay) members(ctx context.Context, tx *store.Tx) ([]db.BusMember, error) {
	return db.New(tx).ListMembersOnNode(ctx, r.node)
}

// backoff paces the tries after a failure. The zero value follows a success.
type backoff struct {
	delay  time.Duration
	logged string
}

// after logs what is new and is not a mere outage, and returns when to try again.
func (b *backoff) after(ctx context.Context, r relay, err error) <-chan time.Time {
	if ctx.Err() == nil && !api.HasCode(err, api.CodeUnavailable) && err.Error() != b.logged {
		b.logged = err.Error()
		r.Log.Warn("cannot relay messages, and will try again", "node", r.node, "error", err)
	}
	b.delay = min(max(2*b.delay, firstBackoff), maxBackoff)
	return time.After(b.delay)
}
