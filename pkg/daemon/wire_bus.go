package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
)

func (d *daemon) wireBus() {
	d.bus = bus.New(bus.Config{Store: d.store, Events: d.events, Fleet: d.fleet, Limits: d.limits, Log: d.log})
	d.fleet.WhileConnected(func(ctx context.Context, node *nodes.Node) { d.bus.Relay(ctx, node.Name, node.Helper) })
}
