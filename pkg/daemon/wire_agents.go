package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

func (d *daemon) wireAgents() {
	d.agents = &agents.Manager{Store: d.store, Events: d.events, Fleet: d.fleet, Bus: d.bus, Limits: d.limits, Log: d.log}
	d.bus.Authority = agents.Authority
	d.bus.OnArchive(d.agents.Archive)
	d.fleet.WhileConnected(d.agents.Watch)
	d.fleet.WhileConnected(d.agents.FollowRuntimes)
	d.fleet.BeforeRelease(agents.CheckVacant)
}

// workRemains reports whether a job or an agent still needs the service.
func workRemains(ctx context.Context, tx *store.Tx) (bool, error) {
	if busy, err := jobs.Outstanding(ctx, tx); busy || err != nil {
		return busy, err
	}
	live, err := agents.Live(ctx, tx, "")
	return len(live) > 0, err
}
