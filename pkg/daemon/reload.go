package daemon

import (
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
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
	if !slices.Equal(cfg.Listen, d.listenAtStart) {
		cfg.Warnings = append(cfg.Warnings, "`listen` has changed, and that needs a restart: under `firefly serve`, run `firefly stop` and start it again; under systemd, run `firefly reload`")
	}
	d.adopt(cfg)
	d.reloaded.Notify()
	d.backends.Keep(d.profiles.All())
	d.fleet.Rescan(ctx)
	d.bus.LimitsChanged()
	defer d.scheduler.Wake()
	return d.store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := audit.Append(ctx, tx, audit.Entry{Kind: "config.reload", Actor: auth.Caller(ctx).ID}); err != nil {
			return err
		}
		stranded, err := d.scheduler.Stranded(ctx, tx)
		if err != nil {
			return err
		}
		for _, warning := range stranded {
			d.log.Warn("the config is probably mistaken", "detail", warning)
		}
		// The owner may have signed in, or changed plan, so each provider is tried afresh.
		return d.gates.Open(ctx, tx, gates.Scope{})
	})
}

// adopt puts a config in force.
func (d *daemon) adopt(cfg config.Config) {
	d.settings.Store(&cfg)
	for _, warning := range cfg.Warnings {
		d.log.Warn("the config is probably mistaken", "detail", warning)
	}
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
