package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/console"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// stopGrace is how long running inference may take to finish. The supervisor
// waits a little longer before it kills the daemon.
const stopGrace = 30 * time.Second

// serve recovers, answers requests until the daemon should stop, and then stops
// from the outside in: listeners, running inference, and last the tasks.
func (d *daemon) serve() error {
	working, stopWork := context.WithCancel(context.WithoutCancel(d.serving))
	defer stopWork()
	if err := d.store.Write(working, d.attention.Recover); err != nil {
		return fmt.Errorf("list what waits for a person: %w", err)
	}
	if err := d.agents.Recover(working); err != nil {
		return fmt.Errorf("recover the agents: %w", err)
	}
	// Last of what can fail, since it starts attempts that only the scheduler's task waits for.
	if err := d.scheduler.Recover(working); err != nil {
		return fmt.Errorf("recover the jobs: %w", err)
	}
	var tasks errgroup.Group
	for _, task := range append(d.tasks, d.reloadOnSignal, d.feedWatchdog, d.shrinkWhenIdle) {
		tasks.Go(func() error {
			err := task(working)
			if err != nil {
				d.stop()
			}
			return err
		})
	}

	edges, serving := errgroup.WithContext(d.serving)
	edges.Go(func() error {
		handler := transport.Identify(transport.Daemon, d.withOpenRoutes(rest.AsOwner(d.controlRoutes)))
		return transport.Serve(serving, d.metrics.Instrument(rest.BoundBodies(d.limits, handler)), stopGrace, d.control)
	})
	edges.Go(func() error {
		handler := rest.CheckOrigin(d.settings.Load, d.withOpenRoutes(rest.ByToken(d.ops.Authenticate, d.routes)))
		return transport.Serve(serving, d.metrics.Instrument(rest.BoundBodies(d.limits, handler)), stopGrace, d.http...)
	})
	d.log.Info("ready", "version", buildinfo.Version, "urls", strings.Join(urls(d.http), " "))
	transport.NotifyReady(d.statusText())

	<-serving.Done()
	d.stop()
	transport.NotifyStopping("Letting running inference finish")
	grace, cancel := context.WithTimeout(working, stopGrace)
	defer cancel()
	d.scheduler.Drain()
	err := edges.Wait()
	d.scheduler.AwaitInference(grace)
	stopWork()
	return errors.Join(err, tasks.Wait())
}

// withOpenRoutes puts the routes that take no token in front of those that do.
func (d *daemon) withOpenRoutes(guarded http.Handler) http.Handler {
	return rest.WithHealth(rest.WithTerminalSocket(d.ops, console.With(d.ops.SignIn, guarded)))
}

func (d *daemon) statusText() string {
	if len(d.http) == 0 {
		return "Serving the control socket only; see `firefly doctor`"
	}
	return "Serving " + strings.Join(urls(d.http), " ")
}

// feedWatchdog shows that the one writer is not stuck.
func (d *daemon) feedWatchdog(ctx context.Context) error {
	return transport.Watchdog(ctx, d.store.CheckWriter)
}
