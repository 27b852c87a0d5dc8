package daemon

import (
	systemd "github.com/coreos/go-systemd/v22/journal"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/journal"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/metrics"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/rest"
	"github.com/firefly-bridge/firefly/pkg/internal/logging"
)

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
