package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (d *daemon) wireWorkflows() {
	d.workflows = workflow.NewRunner(workflow.Config{
		Store: d.store, Queue: d.queue, Events: d.events, Limits: d.limits,
		Diff: func(ctx context.Context, name string, request nodeproto.DiffRequest) (api.Diff, error) {
			node, err := d.fleet.Get(name)
			if err != nil {
				return api.Diff{}, err
			}
			return node.Helper.DiffWorkspace(ctx, request)
		},
	})
	d.scheduler.BeforeAttempt(d.workflows.FinishPrompt)
	d.fleet.BeforeRelease(workflow.RequireIdle)
}

func (d *daemon) wireHostWork() {
	d.hosts = hostwork.NewDesk(hostwork.Config{
		Store: d.store, Queue: d.queue, Events: d.events, Fleet: d.fleet, Limits: d.limits,
		AwaitLapse: d.leases.AwaitLapse, Prepare: d.workflows.FinishPrompt,
	})
	d.scheduler.Register(api.ExecutionHost, d.hosts)
}
