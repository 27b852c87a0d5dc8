package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// run starts the daemon, and serves until ctx ends.
func run(ctx context.Context, opts options, log *slog.Logger) (err error) {
	d := &daemon{options: opts, log: log, reloads: make(chan os.Signal, 1)}
	signal.Notify(d.reloads, syscall.SIGHUP)
	defer signal.Stop(d.reloads)
	d.serving, d.stop = context.WithCancel(ctx)
	defer d.stop()
	defer func() { err = errors.Join(err, d.close()) }()

	inherited, err := transport.Inherit()
	if err != nil {
		return err
	}
	if err := d.start(ctx, inherited); err != nil {
		// Callers already wait in the supervisor's sockets, and would wait for ever.
		if inherited.Supervised() && d.control != nil {
			return errors.Join(err, transport.Excuse(ctx, transport.Daemon, err, append(d.http, d.control)...))
		}
		return err
	}
	return d.serve()
}

func (d *daemon) start(ctx context.Context, inherited transport.Listeners) (err error) {
	if d.paths, err = paths.FromEnv(); err != nil {
		return err
	}
	if err := d.paths.Create(); err != nil {
		return err
	}
	cfg, configErr := config.Load(d.paths.Config)
	if configErr != nil && !inherited.Supervised() {
		return configErr
	}
	if err := errors.Join(d.listen(ctx, inherited, cfg.Listen), configErr); err != nil {
		return err
	}
	d.adopt(cfg)
	if err := d.lock(); err != nil {
		return err
	}
	if d.store, err = store.Open(ctx, d.paths.Database()); err != nil {
		return err
	}
	d.onClose(d.store.Close)
	d.wire()
	if err := d.fleet.Load(ctx, nodes.Records{Store: d.store, Events: d.events, Log: d.log}); err != nil {
		return err
	}
	return d.profiles.Load(ctx, cfg)
}

func (d *daemon) listen(ctx context.Context, inherited transport.Listeners, addresses []string) (err error) {
	if d.control, err = inherited.Unix(ctx, transport.ControlListener, d.paths.ControlSocket()); err != nil {
		return err
	}
	d.listenAtStart = addresses
	d.http, err = inherited.HTTP(ctx, addresses)
	return err
}

func (d *daemon) lock() error {
	lock := flock.New(d.paths.OwnerLock())
	held, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("take the owner lock: %w", err)
	}
	if !held {
		return fmt.Errorf("another fireflyd owns %s; see it with `firefly status`, or end it with `firefly stop`", d.paths.State)
	}
	d.onClose(lock.Close)
	return nil
}

// urls returns where the daemon can be reached from this machine.
func urls(listeners []net.Listener) []string {
	var all []string
	for _, listener := range listeners {
		if address, ok := listener.Addr().(*net.TCPAddr); ok {
			reachable := *address
			if address.IP.IsUnspecified() {
				reachable.IP = net.IPv4(127, 0, 0, 1)
			}
			all = append(all, "http://"+reachable.String())
		}
	}
	return all
}
