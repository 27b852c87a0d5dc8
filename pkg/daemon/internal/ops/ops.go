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

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/prune"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/terminals"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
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
	Fleet     *nodes.Fleet
	Workflows *workflow.Runner
	Hosts     *hostwork.Desk
	Bus       *bus.Bus
	Agents    *agents.Manager
	Terminals *terminals.Door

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
	// finishing holds the ID of each workspace that is being merged or cleaned.
	finishing keylock.Locks
}

// New returns the operations.
func New(cfg Config) *Ops { return &Ops{deps: cfg, startedAt: time.Now().UTC()} }

// Table lists every management operation.
func (o *Ops) Table() []Operation {
	return slices.Concat(
		o.serviceOperations(),
		o.tokenOperations(),
		o.consoleOperations(),
		o.jobOperations(),
		o.workspaceOperations(),
		o.toolOperations(),
		o.hostOperations(),
		o.templateOperations(),
		o.workflowOperations(),
		o.workflowPlaceOperations(),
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
