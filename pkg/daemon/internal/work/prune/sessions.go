package prune

import (
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/prune/internal/db"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// sessionBatch is how many sessions one call to a node deletes. Codex is run once for each.
const sessionBatch = 20

// deleteSessions has the nodes delete the CLIs' sessions of pruned jobs. It returns how
// many they did, and a warning for each group that stays on record for the next prune.
func (p *Pruner) deleteSessions(ctx context.Context) (deleted int64, warnings []string, _ error) {
	homes, err := store.Get(ctx, p.store, func(ctx context.Context, tx *store.Tx) ([]db.ListSessionHomesRow, error) {
		return db.New(tx).ListSessionHomes(ctx)
	})
	for _, home := range homes {
		done, err := p.deleteSessionsIn(ctx, home)
		if deleted += done; err != nil {
			warnings = append(warnings, fmt.Sprintf("the profile %s still has sessions of pruned jobs on %s (%d), which the next prune deletes: %v",
				home.Profile, home.Node, home.Sessions-done, err))
		}
	}
	return deleted, warnings, err
}

func (p *Pruner) deleteSessionsIn(ctx context.Context, home db.ListSessionHomesRow) (deleted int64, _ error) {
	node, err := p.fleet.Get(home.Node)
	if api.HasCode(err, api.CodeNotFound) { // the node has been forgotten, and all that is on it
		return 0, p.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return db.New(tx).DeleteSessionsOfNode(ctx, home.Node) })
	} else if err != nil {
		return 0, err
	}
	// The profile may have been removed or changed since, and its sessions are still where they were.
	cli := nodeproto.CLISpec{Profile: home.Profile, Provider: config.Provider(home.Provider)}
	if profile, err := p.profiles.Get(home.Profile); err == nil && profile.Config.Provider == cli.Provider {
		cli = profile.SpecOn(node)
	}
	for {
		rows, err := store.Get(ctx, p.store, func(ctx context.Context, tx *store.Tx) ([]db.ListSessionsRow, error) {
			return db.New(tx).ListSessions(ctx, db.ListSessionsParams{Node: home.Node, Provider: home.Provider, Profile: home.Profile, MaxRows: sessionBatch})
		})
		if err != nil || len(rows) == 0 {
			return deleted, err
		}
		request := nodeproto.DeleteSessionsRequest{CLI: cli}
		for _, row := range rows {
			request.Sessions = append(request.Sessions, nodeproto.Session{ID: row.SessionID, EndedAt: store.Time(row.EndedAt)})
		}
		if err := node.Helper.DeleteSessions(ctx, request); err != nil {
			return deleted, err
		}
		err = p.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
			return db.New(tx).DeleteSessions(ctx, db.DeleteSessionsParams{
				Node: home.Node, Provider: home.Provider, Profile: home.Profile, Last: rows[len(rows)-1].SessionID,
			})
		})
		if err != nil {
			return deleted, err
		}
		deleted += int64(len(rows))
	}
}
