package daemon

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/prune"
)

func (d *daemon) wirePruning() {
	d.pruner = prune.New(d.store)
	retention := func() time.Duration { return time.Duration(d.settings.Load().Retention) }
	d.tasks = append(d.tasks, func(ctx context.Context) error { return d.pruner.Retain(ctx, retention, d.reloaded.Next, d.log) })
}
