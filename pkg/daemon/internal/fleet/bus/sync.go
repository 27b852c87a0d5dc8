package bus

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// callTimeout ends a call to a helper that hangs. The call is then made again.
const callTimeout = 30 * time.Second

// Helper is the part of a node's helper that the bus uses.
type Helper interface {
	Push(ctx context.Context, push nodeproto.Push) (nodeproto.Pushed, error)
	Collect(ctx context.Context, request nodeproto.Collect) ([]nodeproto.Collected, error)
	Settle(ctx context.Context, settlements []nodeproto.Settlement) error
}

// nodeSync moves one node's messages. It keeps nothing that the database and the
// spools do not, so it may be cut off anywhere, and it shares nothing with another node's.
type nodeSync struct {
	*Bus
	node   string
	helper Helper
}

// SyncNode pushes to a node and collects from it, each by itself, until ctx ends.
func (b *Bus) SyncNode(ctx context.Context, node string, helper Helper) {
	r := nodeSync{b, node, helper}
	var both sync.WaitGroup
	both.Go(func() { r.keepPushing(ctx) })
	both.Go(func() { r.keepCollecting(ctx) })
	both.Wait()
}

func (r nodeSync) members(ctx context.Context, tx *store.Tx) ([]db.BusMember, error) {
	return db.New(tx).ListMembersOnNode(ctx, r.node)
}
