package daemon

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules"
)

// idleAfter is how long nothing must have been committed for the daemon to be idle.
const idleAfter = 2 * time.Second

// shrinkWhenIdle gives unused memory back after each spell of work. The runtime
// would keep it for minutes, since without allocation it has no cause to collect.
func (d *daemon) shrinkWhenIdle(ctx context.Context) error {
	for committed := d.store.Committed(); ; {
		select {
		case <-time.After(idleAfter):
		case <-ctx.Done():
			return nil
		}
		select {
		case <-committed:
		default:
			debug.FreeOSMemory()
			debug.FreeOSMemory() // pooled buffers last for two collections
			select {
			case <-committed:
			case <-ctx.Done():
				return nil
			}
		}
		committed = d.store.Committed()
	}
}

// workRemains reports whether a job, a schedule or an agent still needs the service.
func workRemains(ctx context.Context, tx *store.Tx) (bool, error) {
	if busy, err := jobs.Outstanding(ctx, tx); busy || err != nil {
		return busy, err
	}
	if queued, err := landing.Count(ctx, tx); queued > 0 || err != nil {
		return queued > 0, err
	}
	if counts, err := schedules.Count(ctx, tx); counts[api.ScheduleActive] > 0 || err != nil {
		return err == nil, err
	}
	live, err := agents.Live(ctx, tx, "")
	return len(live) > 0, err
}

// stopWhenIdle ends a daemon that was started on demand, once nobody needs it.
func (d *daemon) stopWhenIdle(ctx context.Context) error {
	err := d.leases.AwaitIdle(ctx, leases.Work{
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
