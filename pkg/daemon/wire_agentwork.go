package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agentwork"
)

func (d *daemon) wireAgentWork() {
	executor := &agentwork.Executor{
		Store: d.store, Queue: d.queue, Gates: d.gates, Events: d.events,
		Profiles: d.profiles, Fleet: d.fleet, Limits: d.limits, Log: d.log,
	}
	d.scheduler.Register(api.ExecutionAgent, executor)
	d.tasks = append(d.tasks, func(ctx context.Context) error {
		if err := executor.Sweep(ctx); err != nil && ctx.Err() == nil {
			d.log.Warn("cannot clear away the workers of ended attempts", "error", err)
		}
		return nil
	})
}
