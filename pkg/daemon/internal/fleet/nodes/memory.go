package nodes

import (
	"context"
	"encoding/json"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// memory is what stays known of a node while it is not connected. Its JSON form is stored.
type memory struct {
	Layout   nodeproto.Layout `json:"layout,omitzero"`
	Home     string           `json:"home,omitempty"`
	LastSeen time.Time        `json:"last_seen,omitzero"`
}

// remember stores that the node is connected at this moment. If that fails, the next daemon only knows less.
func (r *remote) remember(ctx context.Context, layout nodeproto.Layout) {
	r.mu.Lock()
	if r.memory.LastSeen = time.Now().UTC(); layout != (nodeproto.Layout{}) {
		r.memory.Layout = layout
	}
	r.memory.Home = *r.node.home.Load()
	encoded, _ := json.Marshal(r.memory) // it has only text and a time
	r.mu.Unlock()
	_ = r.fleet.records.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return db.New(tx).SetMemory(ctx, db.SetMemoryParams{Name: r.node.Name, Memory: string(encoded)})
	})
}

// Rehome returns a private folder, or a worktree of one of the controller's checkouts, as a node would
// have it. That is known even while the node is not connected.
func (f *Fleet) Rehome(ctx context.Context, node *Node, ws nodeproto.Workspace) (nodeproto.Workspace, error) {
	layout, err := node.Helper.Layout(ctx)
	if node.IsLocal() {
		return layout.Own(ws), err
	}
	if r, gone := f.remote(node.Name); gone == nil && api.HasCode(err, api.CodeUnavailable) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.memory.Layout != (nodeproto.Layout{}) {
			layout, err = r.memory.Layout, nil
		}
	}
	return layout.Mirrored(ws), err
}
