package daemon

import (
	"context"
	"net/http"
	"time"

	systemd "github.com/coreos/go-systemd/v22/journal"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/chat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/messages"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat/responses"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/journal"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/mcp"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/metrics"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/agents"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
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
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/search"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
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
	d.wireLandings()
	d.wirePruning()
	d.wireAttention()
	d.wireSchedules()
	d.wireOperations()
	d.wireModelAPIs()
	d.wireMCP()

	// This is all that follows a job's transition, in order, inside its transaction.
	d.queue.SetHooks(
		d.scheduler.OnTransition,
		d.metrics.OnTransition,
		d.workflows.OnTransition,
		d.landings.OnTransition,
		hostwork.ReleaseClaim,
	)
	d.events.SetHooks(d.attention.OnEvent, d.schedules.OnEvent)
}

func (d *daemon) wireQueue() {
	d.fleet = nodes.NewFleet(d.paths, d.store.ControllerID())
	d.onClose(func() error { d.fleet.Close(); return nil })
	d.profiles = profiles.NewRegistry(d.fleet.Local(), urls(d.http)...)
	d.events = events.NewLog(d.store, d.limits)
	d.gates = gates.New(d.events)
	d.queue = jobs.NewQueue(d.events, d.gates, d.limits)
	d.scheduler = scheduler.New(scheduler.Config{
		Store: d.store, Queue: d.queue, Gates: d.gates, Events: d.events, Log: d.log, Fleet: d.fleet,
		Slots:   func(node string) int { return d.settings.Load().Nodes[node].Slots },
		Profile: d.profiles.Get, Limits: d.limits,
		MayEnter: func(profile *profiles.Profile, job jobs.Job) error { return d.ops.MayEnter(profile, job) },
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
	sources := metrics.Sources{DB: d.store, Gates: d.gates, Profiles: d.profiles, Nodes: d.fleet.List, Workers: d.backends.Stats}
	if logging.UnderJournal() {
		mirror := journal.New(d.store, d.paths.JournalCursor(), systemd.Send)
		sources.Mirrored = mirror.Sent
		d.tasks = append(d.tasks, mirror.Run)
	}
	d.metrics = metrics.New(sources)
	d.routes.Handle("GET /metrics", rest.WithScope(api.ScopeMetrics, d.metrics.Handler()))
}

func (d *daemon) wireAgentWork() {
	d.checks = &checks.Runner{Profiles: d.profiles, Limits: d.limits, Observe: d.metrics.ObserveCheck}
	executor := &agentwork.Executor{
		Store: d.store, Queue: d.queue, Gates: d.gates, Events: d.events,
		Profiles: d.profiles, Fleet: d.fleet, Checks: d.checks, Successor: d.scheduler.Successor, Limits: d.limits, Log: d.log,
	}
	d.scheduler.Register(api.ExecutionAgent, executor)
	d.scheduler.Register(api.ExecutionCommand, executor)
	d.takeOvers = &agentwork.TakeOvers{Executor: executor, Wake: d.scheduler.Wake}
	d.tasks = append(d.tasks, d.takeOvers.Run)
	d.fleet.BeforeRelease(jobs.RequireIdle)
	d.fleet.BeforeForget(jobs.RequireCertain)
	d.fleet.WhileConnected(func(ctx context.Context, node *nodes.Node) {
		d.scheduler.Wake() // for the jobs that waited for the node
		if err := executor.Sweep(ctx, node, landing.Trials); err != nil && ctx.Err() == nil {
			d.log.Warn("cannot clear away the workers of ended attempts", "node", node.Name, "error", err)
		}
	})
}

func (d *daemon) wireWorkflows() {
	d.workflows = &workflow.Runner{Config: workflow.Config{
		Store: d.store, Queue: d.queue, Events: d.events, Limits: d.limits, Spread: d.scheduler.Spread,
		Diff: func(ctx context.Context, name string, request nodeproto.DiffRequest) (api.Diff, error) {
			node, err := d.fleet.Get(name)
			if err != nil {
				return api.Diff{}, err
			}
			return node.Helper.DiffWorkspace(ctx, request)
		},
	}}
	d.queue.SetSharedBudget(workflow.Charge)
	d.scheduler.BeforeAttempt(d.workflows.FinishPrompt)
	d.fleet.BeforeRelease(workflow.RequireIdle)
}

func (d *daemon) wireHostWork() {
	d.hosts = &hostwork.HostQueue{Config: hostwork.Config{
		Store: d.store, Queue: d.queue, Events: d.events, Fleet: d.fleet,
		AwaitLapse: d.leases.AwaitLapse, Prepare: d.workflows.FinishPrompt,
	}}
	d.scheduler.Register(api.ExecutionHost, d.hosts)
}

func (d *daemon) wireBus() {
	d.bus = bus.New(bus.Config{Store: d.store, Events: d.events, Fleet: d.fleet, Limits: d.limits, Log: d.log})
	d.fleet.WhileConnected(func(ctx context.Context, node *nodes.Node) { d.bus.SyncNode(ctx, node.Name, node.Helper) })
}

func (d *daemon) wireAgents() {
	d.agents = &agents.Manager{Store: d.store, Events: d.events, Fleet: d.fleet, Bus: d.bus, Limits: d.limits, Log: d.log}
	d.bus.Authority = agents.Authority
	d.bus.OnArchive(d.agents.Archive)
	d.fleet.WhileConnected(d.agents.Watch)
	d.fleet.WhileConnected(d.agents.FollowRuntimes)
	d.fleet.BeforeRelease(agents.CheckVacant)
}

func (d *daemon) wireLandings() {
	d.landings = &landing.Queues{Config: landing.Config{
		Store: d.store, Events: d.events, Jobs: d.queue, Workflows: d.workflows, Agents: d.agents, Fleet: d.fleet, Checks: d.checks, Log: d.log,
		RequireVacant: ops.RequireNoGuest, Observe: d.metrics.ObserveLanding,
	}}
	d.agents.OnEnd = d.landings.OnAgentEnd
	d.fleet.BeforeRelease(landing.RequireIdle)
	d.tasks = append(d.tasks, d.landings.Run)
}

func (d *daemon) wirePruning() {
	d.pruner = prune.New(d.store, d.fleet, d.profiles)
	retention := func() time.Duration { return time.Duration(d.settings.Load().Retention) }
	d.tasks = append(d.tasks, func(ctx context.Context) error { return d.pruner.Retain(ctx, retention, d.reloaded.Next, d.log) })
}

func (d *daemon) wireAttention() {
	d.notifier = &notifier.Notifier{Config: notifier.Config{
		Store: d.store, Local: d.fleet.Local(), SecretFile: d.paths.WebhookSecret(), Observe: d.metrics.ObserveNotification, Log: d.log,
		Receivers: func() []config.Receiver { return d.settings.Load().Notify }, Reloaded: d.reloaded.Next,
	}}
	d.attention = &attention.Tracker{Events: d.events, Notifier: d.notifier}
	d.tasks = append(d.tasks, d.notifier.Run)
}

func (d *daemon) wireSchedules() {
	d.schedules = &schedules.Timetable{Config: schedules.Config{
		Store: d.store, Events: d.events, Limits: d.limits, Log: d.log, Observe: d.metrics.ObserveStart,
		Draft: func(ctx context.Context, work schedules.Work) (schedules.Admission, error) {
			return d.ops.DraftScheduled(ctx, work)
		},
	}}
	d.tasks = append(d.tasks, d.schedules.Run)
}

func (d *daemon) wireOperations() {
	index := search.New(d.store)
	d.tasks = append(d.tasks, func(ctx context.Context) error { return index.Run(ctx, d.log) })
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
		Schedules: d.schedules,
		Landings:  d.landings,
		Hosts:     d.hosts,
		Bus:       d.bus,
		Agents:    d.agents,
		Pruner:    d.pruner,
		Search:    index,
		TakeOvers: d.takeOvers,
		Attention: d.attention,
		Notifier:  d.notifier,
		Terminals: new(agents.TicketStore),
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
