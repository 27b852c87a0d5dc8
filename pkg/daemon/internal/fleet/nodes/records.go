package nodes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Load reads the enrolled nodes. It comes before [Fleet.Run], and before any work is recovered.
func (f *Fleet) Load(ctx context.Context, records Records) error {
	f.records = records
	rows, err := store.Get(ctx, records.Store, func(ctx context.Context, tx *store.Tx) ([]db.ListNodesRow, error) {
		return db.New(tx).ListNodes(ctx)
	})
	for _, row := range rows {
		var (
			settings nodeproto.Remote
			known    memory
		)
		if err := errors.Join(json.Unmarshal([]byte(row.Remote), &settings), json.Unmarshal([]byte(row.Memory), &known)); err != nil {
			return fmt.Errorf("decode a node: %w", err)
		}
		f.remotes[settings.Name] = f.newRemote(settings, known)
	}
	return err
}

// save stores a node's settings, with the audit entry that says who chose them.
func (f *Fleet) save(ctx context.Context, kind, actor string, settings nodeproto.Remote) error {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return f.records.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := db.New(tx).PutNode(ctx, db.PutNodeParams{Name: settings.Name, Remote: string(encoded)}); err != nil {
			return err
		}
		return record(ctx, tx, kind, actor, settings)
	})
}

func record(ctx context.Context, tx *store.Tx, kind, actor string, settings nodeproto.Remote) error {
	_, err := audit.Append(ctx, tx, audit.Entry{Kind: kind, Actor: actor, Detail: map[string]any{
		"node": settings.Name, "ssh": settings.Destination, "host_keys": fingerprints(settings.HostKeys),
	}})
	return err
}

func (f *Fleet) publish(ctx context.Context, tx *store.Tx, name string, data any) error {
	return f.records.Events.Publish(ctx, tx, events.Event{
		Type: api.EventNodeState, Subject: name, Audience: events.Audience{Scope: api.ScopeAgentsRead, Node: name}, Data: data,
	})
}

// announce only logs its own failure, since a full disk must not keep a node disconnected.
func (f *Fleet) announce(ctx context.Context, node api.Node) {
	log := f.records.Log.With("node", node.Name)
	if node.Error != nil {
		log.WarnContext(ctx, "a node is disconnected", "error", node.Error)
	} else {
		log.InfoContext(ctx, "a node changed state", "state", node.State)
	}
	err := f.records.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return f.publish(ctx, tx, node.Name, node) })
	if err != nil && ctx.Err() == nil {
		log.WarnContext(ctx, "cannot announce a node's state", "error", err)
	}
}
