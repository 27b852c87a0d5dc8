package direct

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
)

// route is a courier, and the goroutine that keeps it going. A slow runtime holds up only its own.
type route struct {
	*courier
	wake chan struct{}
	end  context.CancelFunc
}

func (o *Dispatcher) route(agent string) *route {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.routes[agent]
}

// follow gives a launch its route, unless it has one.
func (o *Dispatcher) follow(launch adapter.Launch) error {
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
	var backoff retry.Backoff
	for {
		again := backoff.After(ctx, slog.With("agent_id", r.launch.AgentID), "deliver to an agent", r.deliver(ctx))
		select {
		case <-r.wake:
		case <-again:
		case <-ctx.Done():
			return
		}
	}
}

func (o *Dispatcher) wake(agent string) {
	if r := o.route(agent); r != nil {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

func (o *Dispatcher) publish(runtime nodeproto.Runtime) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.routes[runtime.AgentID] != nil && o.runtimes[runtime.AgentID] != runtime {
		o.runtimes[runtime.AgentID], o.revision = runtime, rand.Text()
		o.changed.Notify()
	}
}
