// Package prune deletes the content of old jobs and workflow runs, and gives the
// room back to the file system.
//
// No audit entry changes, so the chain stays checkable, and whatever shares a
// payload with old work keeps it. A pass reads only the work that it prunes, in
// short transactions beside other work; if it is cut off, the next one finishes
// what it left.
package prune

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/prune/internal/db"
)

// Pruner prunes one database.
type Pruner struct {
	store    *store.Store
	fleet    *nodes.Fleet
	profiles *profiles.Registry
	// alone keeps two passes from taking credit for each other's work.
	alone sync.Mutex
}

// New returns the pruner of a database.
func New(database *store.Store, fleet *nodes.Fleet, profiles *profiles.Registry) *Pruner {
	return &Pruner{store: database, fleet: fleet, profiles: profiles}
}

// Prune deletes the content of the work that ended before the given time.
func (p *Pruner) Prune(ctx context.Context, options api.PruneOptions, actor string) (api.PruneReport, error) {
	p.alone.Lock()
	defer p.alone.Unlock()
	options.Before = options.Before.UTC()
	pass := newPass(p.store, options)
	err := pass.in(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if pass.report.Sessions, err = db.New(tx).CountSessions(ctx); err != nil || options.DryRun {
			return err
		}
		return begin(ctx, tx, options, actor)
	})
	if err != nil {
		return api.PruneReport{}, err
	}
	report, err := pass.run(ctx)
	if err != nil || options.DryRun {
		return report, err
	}
	if report.FreedBytes, err = p.store.Shrink(ctx); err != nil {
		return report, err
	}
	report.Sessions, report.Warnings, err = p.deleteSessions(ctx)
	return report, err
}

// begin writes the audit entry before anything is deleted, so that nothing is ever missing without one.
func begin(ctx context.Context, tx *store.Tx, options api.PruneOptions, actor string) error {
	if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "database.prune", Actor: actor, Detail: options}); err != nil {
		return err
	}
	if err := db.New(tx).MakeSessionsDue(ctx); err != nil {
		return err
	}
	return events.Prune(ctx, tx, options.Before)
}
