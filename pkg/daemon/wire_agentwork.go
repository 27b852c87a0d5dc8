package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agentwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
)

func (d *daemon) wireAgentWork() {
	executor := &agentwork.Executor{
		Store: d.store, Queue: d.queue, Gates: d.gates, Events: d.events,
		Profiles: d.profiles, Fleet: d.fleet, Limits: d.limits, Log: d.log,
	}
	d.scheduler.Register(api.ExecutionAgent, executor)
	d.fleet.BeforeRelease(jobs.RequireIdle)
	d.fleet.WhileConnected(func(ctx context.Context, node *nodes.Node) {
		d.scheduler.Wake() // for the jobs that waited for the node
		if err := executor.Sweep(ctx, node); err != nil && ctx.Err() == nil {
			d.log.Warn("cannot clear away the workers of ended attempts", "node", node.Name, "error", err)
		}
	})
}
