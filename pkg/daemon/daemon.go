package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/metrics"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/prune"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// daemon holds the parts. Its fields are set during start-up, and only read afterwards.
type daemon struct {
	options
	log     *slog.Logger
	paths   paths.Paths
	control net.Listener
	http    []net.Listener
	// listenAtStart is that key of the config, which the daemon cannot apply later.
	listenAtStart []string

	settings  atomic.Pointer[config.Config]
	reloads   chan os.Signal
	reloading sync.Mutex
	reloaded  notify.Signal

	// serving ends when the daemon begins to stop, which stop makes it do.
	serving context.Context //nolint:containedctx // the process's own lifetime
	stop    context.CancelFunc

	store     *store.Store
	events    *events.Log
	gates     *gates.Gates
	queue     *jobs.Queue
	scheduler *scheduler.Scheduler
	fleet     *nodes.Fleet
	profiles  *profiles.Registry
	backends  *backends.Set
	feeds     *inferwork.Feeds
	leases    leases.Registry
	takeOvers *agentwork.TakeOvers
	attention *attention.Tracker
	notifier  *notifier.Notifier
	pruner    *prune.Pruner
	workflows *workflow.Runner
	schedules *schedules.Timetable
	checks    *checks.Runner
	landings  *landing.Queues
	hosts     *hostwork.HostQueue
	bus       *bus.Bus
	agents    *agents.Manager
	ops       *ops.Ops
	rest      *rest.API
	metrics   *metrics.Metrics

	// routes are served on every listener, to callers whose principal is known.
	routes *http.ServeMux
	// controlRoutes are those, and more that only the control socket serves.
	controlRoutes *http.ServeMux
	// tasks start after recovery. Their context ends once the last request has
	// been answered, and an error from one stops the daemon.
	tasks   []func(context.Context) error
	closers []func() error
}

func (d *daemon) limits() config.Limits { return d.settings.Load().Limits }

// onClose has fn called at the very end, before those added earlier.
func (d *daemon) onClose(fn func() error) { d.closers = append(d.closers, fn) }

func (d *daemon) close() error {
	var errs []error
	for _, fn := range slices.Backward(d.closers) {
		errs = append(errs, fn())
	}
	return errors.Join(errs...)
}
