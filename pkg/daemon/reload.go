package daemon

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// reload reads the config and finds the CLIs again. If either fails, nothing changes.
func (d *daemon) reload(ctx context.Context) error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	transport.NotifyReloading()
	defer transport.NotifyReady(d.statusText())

	cfg, err := config.Load(d.paths.Config)
	if err != nil {
		return err
	}
	if err := d.profiles.Load(ctx, cfg); err != nil {
		return err
	}
	d.settings.Store(&cfg)
	d.reloaded.Notify()
	d.backends.Keep(d.profiles.All())
	d.fleet.Rescan(ctx)
	d.bus.LimitsChanged()
	defer d.scheduler.Wake()
	return d.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "config.reload", Actor: auth.Caller(ctx).ID}); err != nil {
			return err
		}
		// The owner may have signed in, or changed plan, so each provider is tried afresh.
		return d.gates.OpenAll(ctx, tx)
	})
}

func (d *daemon) reloadOnSignal(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-d.reloads:
			if err := d.reload(ctx); err != nil {
				d.log.Error("cannot reload, and keeps the old config", "error", err)
			}
		}
	}
}
