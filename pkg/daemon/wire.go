package daemon

import (
	"context"
	"net/http"
	"time"

	systemd "github.com/coreos/go-systemd/v22/journal"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/agentwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat/chat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat/messages"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat/responses"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/journal"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/mcp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/metrics"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/prune"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/terminals"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/workflow"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/hostproto"
	"github.com/firefly-bridge/firefly/pkg/internal/logging"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// wire builds the parts, each after those that it uses. It starts nothing.
func (d *daemon) wire() {
	d.routes, d.controlRoutes = http.NewServeMux(), http.NewServeMux()
	d.controlRoutes.Handle("/", d.routes)
	d.wireQueue()
	d.wireInference()
	d.wireMonitoring()
	d.wireAgentWork()
	d.wireWorkflows()
	d.wireHostWork()
	d.wireBus()
	d.wireAgents()
	d.wirePruning()
	d.wireOperations()
	d.wireModelAPIs()
	d.wireMCP()
}

func (d *daemon) wireQueue() {
	d.fleet = nodes.NewFleet(d.paths, d.store.ControllerID())
	d.onClose(func() error { d.fleet.Close(); return nil })
	d.profiles = profiles.NewRegistry(d.fleet.Local())
	d.events = events.NewLog(d.store, d.limits)
	d.gates = gates.New(d.events)
	d.queue = jobs.NewQueue(d.events, d.gates, d.limits)
	d.scheduler = scheduler.New(scheduler.Config{
		Store: d.store, Queue: d.queue, Gates: d.gates, Events: d.events, Log: d.log, Offline: d.fleet.Offline,
		Profile: func(name string) (config.Profile, bool) {
			profile, err := d.profiles.Get(name)
			if err != nil {
				return config.Profile{}, false
			}
			return profile.Config, true
		},
	})
	d.tasks = append(d.tasks, d.scheduler.Run, d.fleet.Run)
}

func (d *daemon) wireInference() {
	var executor *inferwork.Executor
	d.backends = backends.New(backends.Options{
		Limits:  d.limits,
		Observe: func(profile *profiles.Profile, quota inference.Quota) { executor.Observe(profile, quota) },
	})
	d.onClose(func() error { d.backends.Close(); return nil })
	d.feeds = &inferwork.Feeds{}
	executor = inferwork.NewExecutor(inferwork.Config{
		Store: d.store, Queue: d.queue, Gates: d.gates, Feeds: d.feeds,
		Profiles: d.profiles, Backend: d.backends.For, Limits: d.limits,
	})
	d.scheduler.Register(api.ExecutionInference, executor)
}

func (d *daemon) wireMonitoring() {
	sources := metrics.Sources{DB: d.store, Queue: d.queue, Gates: d.gates, Profiles: d.profiles, Nodes: d.fleet.List, Workers: d.backends.Stats}
	if logging.UnderJournal() {
		mirror := journal.New(d.store, d.paths.JournalCursor(), systemd.Send)
		sources.Mirrored = mirror.Sent
		d.tasks = append(d.tasks, mirror.Run)
	}
	d.metrics = metrics.New(sources)
	d.routes.Handle("GET /metrics", rest.WithScope(api.ScopeMetrics, d.metrics.Handler()))
}

func (d *daemon) wireAgentWork() {
	executor := &agentwork.Executor{
		Store: d.store, Queue: d.queue, Gates: d.gates, Events: d.events,
		Profiles: d.profiles, Fleet: d.fleet, Limits: d.limits, Log: d.log,
	}
	d.scheduler.Register(api.ExecutionAgent, executor)
	d.fleet.BeforeRelease(jobs.RequireIdle)
	d.fleet.BeforeForget(jobs.RequireCertain)
	d.fleet.WhileConnected(func(ctx context.Context, node *nodes.Node) {
		d.scheduler.Wake() // for the jobs that waited for the node
		if err := executor.Sweep(ctx, node); err != nil && ctx.Err() == nil {
			d.log.Warn("cannot clear away the workers of ended attempts", "node", node.Name, "error", err)
		}
	})
}

func (d *daemon) wireWorkflows() {
	d.workflows = workflow.NewRunner(workflow.Config{
		Store: d.store, Queue: d.queue, Events: d.events, Limits: d.limits,
		Diff: func(ctx context.Context, name string, request nodeproto.DiffRequest) (api.Diff, error) {
			node, err := d.fleet.Get(name)
			if err != nil {
				return api.Diff{}, err
			}
			return node.Helper.DiffWorkspace(ctx, request)
		},
	})
	d.scheduler.BeforeAttempt(d.workflows.FinishPrompt)
	d.fleet.BeforeRelease(workflow.RequireIdle)
}

func (d *daemon) wireHostWork() {
	d.hosts = hostwork.NewDesk(hostwork.Config{
		Store: d.store, Queue: d.queue, Events: d.events, Fleet: d.fleet, Limits: d.limits,
		AwaitLapse: d.leases.AwaitLapse, Prepare: d.workflows.FinishPrompt,
	})
	d.scheduler.Register(api.ExecutionHost, d.hosts)
}

func (d *daemon) wireBus() {
	d.bus = bus.New(bus.Config{Store: d.store, Events: d.events, Fleet: d.fleet, Limits: d.limits, Log: d.log})
	d.fleet.WhileConnected(func(ctx context.Context, node *nodes.Node) { d.bus.Relay(ctx, node.Name, node.Helper) })
}

func (d *daemon) wireAgents() {
	d.agents = &agents.Manager{Store: d.store, Events: d.events, Fleet: d.fleet, Bus: d.bus, Limits: d.limits, Log: d.log}
	d.bus.Authority = agents.Authority
	d.bus.OnArchive(d.agents.Archive)
	d.fleet.WhileConnected(d.agents.Watch)
	d.fleet.WhileConnected(d.agents.FollowRuntimes)
	d.fleet.BeforeRelease(agents.CheckVacant)
}

func (d *daemon) wirePruning() {
	d.pruner = prune.New(d.store)
	retention := func() time.Duration { return time.Duration(d.settings.Load().Retention) }
	d.tasks = append(d.tasks, func(ctx context.Context) error { return d.pruner.Retain(ctx, retention, d.reloaded.Next, d.log) })
}

func (d *daemon) wireOperations() {
	d.ops = ops.New(ops.Config{
		Store:     d.store,
		Events:    d.events,
		Queue:     d.queue,
		Gates:     d.gates,
		Scheduler: d.scheduler,
		Feeds:     d.feeds,
		Backends:  d.backends,
		Profiles:  d.profiles,
		Fleet:     d.fleet,
		Workflows: d.workflows,
		Hosts:     d.hosts,
		Bus:       d.bus,
		Agents:    d.agents,
		Pruner:    d.pruner,
		Terminals: new(terminals.Door),
		Paths:     d.paths,
		URLs:      urls(d.http),
		Settings:  d.settings.Load,
		Reload:    d.reload,
		Stopping:  d.serving.Done(),
	})
	d.rest = rest.New(d.ops)
	d.routes.Handle(rest.Prefix, d.rest)
}

func (d *daemon) wireModelAPIs() {
	gateway := compat.New(d.metrics.TimeFirstTokens(compat.Over(d.ops)), d.log)
	chat.Register(gateway)
	responses.Register(gateway)
	messages.Register(gateway)
	d.routes.Handle("/", gateway)
}

func (d *daemon) wireMCP() {
	tools := mcp.New(d.ops, d.rest)
	d.routes.Handle("/mcp", tools)
	d.controlRoutes.Handle(hostproto.ToolsPath, mcp.AsHost(&d.leases, tools))
	d.controlRoutes.Handle(hostproto.LeasePath, mcp.AsHost(&d.leases, mcp.StayOpen(d.serving.Done())))
	if d.exitWhenIdle {
		d.tasks = append(d.tasks, d.stopWhenIdle)
	}
}
