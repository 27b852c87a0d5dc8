// Package ops defines everything that a caller can ask of the daemon. Each
// operation is written once, with its scope check and its transaction; REST,
// MCP, the CLI and the model APIs are views of it, and add no rules of their own.
//
// The caller is the principal in the context.
package ops

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/notifier"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/prune"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/search"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/keylock"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// Config is what the operations work with.
type Config struct {
	Store     *store.Store
	Events    *events.Log
	Queue     *jobs.Queue
	Gates     *gates.Gates
	Scheduler *scheduler.Scheduler
	Feeds     *inferwork.Feeds
	Backends  *backends.Set
	Profiles  *profiles.Registry
	Pruner    *prune.Pruner
	Search    *search.Index
	Fleet     *nodes.Fleet
	Workflows *workflow.Runner
	Schedules *schedules.Timetable
	Landings  *landing.Queues
	Hosts     *hostwork.HostQueue
	Bus       *bus.Bus
	Agents    *agents.Manager
	Terminals *agents.TicketStore
	TakeOvers *agentwork.TakeOvers
	Attention *attention.Tracker
	Notifier  *notifier.Notifier

	Paths paths.Paths
	// URLs are the HTTP addresses that the daemon holds.
	URLs []string
	// Settings returns the present config, and Reload reads it again.
	Settings func() *config.Config
	Reload   func(context.Context) error
	// Stopping is closed when the daemon begins to stop, and ends open-ended waits.
	Stopping <-chan struct{}
}

// Ops runs operations. It is safe for concurrent use.
type Ops struct {
	deps      Config
	startedAt time.Time
	// defaultToken keeps that token's file in step with its row.
	defaultToken sync.Mutex
	links        auth.Links
	rates        auth.Rates
	// overdrawn holds the ID of each token whose last live request found its budget spent.
	overdrawn sync.Map
	// finishing holds the ID of each workspace that is being merged or cleaned.
	finishing keylock.Locks
	// searching lets one search run at a time, so that slow ones never hold all the connections that read.
	searching keylock.Locks
	execs     execSet
}

// New returns the operations.
func New(cfg Config) *Ops { return &Ops{deps: cfg, startedAt: time.Now().UTC()} }

// Table lists every management operation.
func (o *Ops) Table() []Operation {
	return slices.Concat(
		o.serviceOperations(),
		o.tokenOperations(),
		o.usageOperations(),
		o.consoleOperations(),
		o.jobOperations(),
		o.approvalOperations(),
		o.takeOverOperations(),
		o.attentionOperations(),
		o.workspaceOperations(),
		o.projectOperations(),
		o.landingOperations(),
		o.orphanOperations(),
		o.toolOperations(),
		o.execOperations(),
		o.hostOperations(),
		o.templateOperations(),
		o.workflowOperations(),
		o.workflowPlaceOperations(),
		o.scheduleOperations(),
		o.agentProfileOperations(),
		o.agentOperations(),
		o.nodeOperations(),
		o.terminalOperations(),
		o.busOperations(),
		o.auditOperations(),
		o.storageOperations(),
	)
}

// Limits returns the present limits.
func (o *Ops) Limits() config.Limits { return o.deps.Settings().Limits }
