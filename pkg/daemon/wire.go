package daemon

import (
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat/chat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat/messages"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat/responses"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/backends"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/terminals"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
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
