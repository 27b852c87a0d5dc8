package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/idle"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/mcp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
)

func (d *daemon) wireMCP() {
	tools := mcp.New(d.ops, d.rest)
	d.routes.Handle("/mcp", tools)
	d.controlRoutes.Handle(hostproto.ToolsPath, mcp.AsHost(&d.leases, tools))
	d.controlRoutes.Handle(hostproto.LeasePath, mcp.AsHost(&d.leases, mcp.StayOpen(d.serving.Done())))
	if d.exitWhenIdle {
		d.tasks = append(d.tasks, d.stopWhenIdle)
	}
}

func (d *daemon) stopWhenIdle(ctx context.Context) error {
	err := idle.Await(ctx, &d.leases, idle.Work{
		Changed:     d.store.Committed,
		Outstanding: func(ctx context.Context) (bool, error) { return store.Get(ctx, d.store, workRemains) },
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the daemon is stopping for another reason
	}
	if err == nil {
		d.log.Info("stopping, since no host is connected and no work remains")
		d.stop()
	}
	return err
}
