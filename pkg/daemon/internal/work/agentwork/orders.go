package agentwork

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// orders are what people have for a turn that is under way: a decision, and messages. The job's record holds
// them until the commit that acts on them, so a worker that is taken over finds them again.
type orders struct {
	changed <-chan struct{}
	// current is unset while the job may hold an order that has not been read.
	current  bool
	messages []driver.Message
}

// obey passes the orders to the driver, which takes a message only once the CLI is ready for it.
func (w *worker) obey(ctx context.Context) error {
	var (
		step    driver.Step
		decided *jobs.Approval
		retimed bool
	)
	if !w.orders.current {
		err := w.Store.Read(ctx, func(ctx context.Context, tx *store.Tx) error {
			job, err := jobs.Held(ctx, tx, w.Job.Claim())
			if err != nil {
				return err
			}
			if retimed = w.keepTime(job); job.Approval != nil && job.Approval.State != api.ApprovalWaiting {
				decided = job.Approval
			}
			w.orders.messages, err = jobs.Steering(ctx, tx, job)
			return err
		})
		if err != nil {
			return err
		}
		w.orders.current = true
	}
	for _, message := range w.orders.messages {
		w.driver.Steer(&step, message)
	}
	// After the messages, so that the CLI has them before the tool that they are to follow has run.
	if decided != nil {
		w.driver.Decide(&step, decided.Key, driver.Decision{Allow: decided.State == api.ApprovalApproved, Reason: decided.Answer})
	}
	if len(step.Inputs) == 0 && !retimed {
		return nil
	}
	return w.commit(ctx, step)
}

// untilOrder waits for output, and gives up with none when there may be a new order.
func (w *worker) untilOrder(ctx context.Context, read func(context.Context) (spawnerproto.Chunk, error)) (spawnerproto.Chunk, error) {
	reading, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-w.orders.changed:
			w.orders.current = false
			cancel()
		case <-reading.Done():
		}
	})
	chunk, err := read(reading)
	cancel()
	if watcher.Wait(); err != nil && !w.orders.current && ctx.Err() == nil {
		return spawnerproto.Chunk{}, nil
	}
	return chunk, err
}
