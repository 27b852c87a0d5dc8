package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// planSpread lets the forks of a run that names no node go to the nodes of their profiles. Those are
// checked now, since the forks' jobs are admitted with no caller at hand.
func (d *runDrafter) planSpread(ctx context.Context) {
	if d.request.Node != "" || !d.node.IsLocal() && !d.Place.IsMirrored() {
		return
	}
	d.Elsewhere, d.ForkNodes = map[string]nodeproto.Workspace{}, map[string][]string{}
	for _, step := range d.Steps {
		if step.Flow == nil || step.Flow.Fork == "" || !jobs.KindOf(step.Execution).RunsOnNode {
			continue
		}
		for _, name := range append(slices.Sorted(maps.Keys(step.Profiles)), step.Profile) {
			if profile, err := d.deps.Profiles.Get(name); err == nil && d.ForkNodes[name] == nil {
				d.ForkNodes[name] = slices.DeleteFunc(slices.Clone(profile.Config.Nodes), func(node string) bool { return !d.mayFork(ctx, profile, node) })
			}
		}
	}
}

// mayFork notes the run's place on a node that can take a profile's forks, and warns of one that cannot.
func (d *runDrafter) mayFork(ctx context.Context, profile *profiles.Profile, name string) bool {
	if auth.Caller(ctx).RequireNode(name) != nil {
		return false
	}
	node, err := d.deps.Fleet.Reach(name)
	if err == nil {
		err = profile.CheckOn(ctx, node)
	}
	if _, known := d.Elsewhere[name]; err == nil && !known && name != d.Node {
		var place nodeproto.Workspace
		if place, err = d.rehome(ctx, node, d.Place); err == nil {
			d.Elsewhere[name] = place
		}
	}
	if err != nil {
		d.Warnings = append(d.Warnings, fmt.Sprintf("no fork of the profile %s runs on %s: %v", profile.Name, name, err))
	}
	return err == nil
}

// cleanFarForks removes what a run has left on other nodes. Its own node sees to the forks there.
func (o *Ops) cleanFarForks(ctx context.Context, runID string, force bool) error {
	forks, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) ([]jobs.Job, error) {
		run, err := workflow.Get(ctx, tx, runID)
		if err != nil {
			return nil, err
		}
		return run.FarForks(ctx, tx)
	})
	for _, fork := range forks {
		if _, gone := o.deps.Fleet.Get(fork.Node); gone == nil && err == nil {
			_, err = o.cleanWorkspace(findJobPlace(hasWorkspace))(ctx, cleanInput{Ref{ID: fork.ID}, &api.CleanOptions{Force: force}})
		}
	}
	return err
}
