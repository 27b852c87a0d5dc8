package direct

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

// retryDelay follows a failure to read or write a file, as on a full disk.
const retryDelay = 2 * time.Second

// route is a courier, and the goroutine that keeps it going. A slow runtime holds up only its own.
type route struct {
	*courier
	wake chan struct{}
	end  context.CancelFunc
}

func (o *Office) route(agent string) *route {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.routes[agent]
}

// follow gives a launch its route, unless it has one.
func (o *Office) follow(launch adapter.Launch) error {
	agent := launch.AgentID
	d, known := driverOf(launch.Adapter)
	if !known {
		return fmt.Errorf("there is no adapter %q", launch.Adapter)
	}
	err := errors.Join(o.watcher.Add(agent, spool.InboxOf(launch.SpoolDir())), o.watcher.AddFile(agent, string(launch.Journal())))
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.routes[agent] != nil {
		return nil
	}
	files, err := spool.Open(launch.SpoolDir())
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(context.Background())
	r := &route{
		courier: &courier{launch: launch, exchange: d.exchange, spool: files, publish: o.publish, binding: newBinding(), handedAt: time.Now()},
		wake:    make(chan struct{}, 1), end: end,
	}
	o.routes[agent] = r
	o.tasks.Go(func() {
		defer files.Close()
		r.run(ctx)
	})
	return nil
}

func (r *route) run(ctx context.Context) {
	for {
		var retry <-chan time.Time
		if err := r.deliver(ctx); err != nil && ctx.Err() == nil {
			slog.Error("cannot deliver to an agent", "agent_id", r.launch.AgentID, "error", err)
			retry = time.After(retryDelay)
		}
		select {
		case <-r.wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (o *Office) wake(agent string) {
	if r := o.route(agent); r != nil {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

func (o *Office) publish(runtime nodeproto.Runtime) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.routes[runtime.AgentID] != nil && o.runtimes[runtime.AgentID] != runtime {
		o.runtimes[runtime.AgentID], o.revision = runtime, rand.Text()
		o.changed.Notify()
	}
}
