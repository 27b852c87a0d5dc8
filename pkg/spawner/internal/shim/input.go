package shim

import (
	"context"
	"io"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// queuedInputs is how far a sender may run ahead of the worker before it has to wait.
const queuedInputs = 64

// inputQueue gives each input to the worker once and in order, however often it is sent.
type inputQueue struct {
	queue chan spawnerproto.Input
	// turn guards last. It is held while waiting for room, so waiting for it must be cancelable.
	turn *semaphore.Weighted
	last int64
}

func newInputQueue() *inputQueue {
	return &inputQueue{queue: make(chan spawnerproto.Input, queuedInputs), turn: semaphore.NewWeighted(1)}
}

func (q *inputQueue) add(ctx context.Context, input spawnerproto.Input) error {
	if err := q.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.turn.Release(1)
	if input.Seq < 1 || input.Seq > q.last+1 {
		return api.Errorf(api.CodeInvalidRequest, "input %d is out of order: the next is %d", input.Seq, q.last+1)
	}
	if input.Seq <= q.last {
		return nil
	}
	select {
	case q.queue <- input:
		q.last++
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// feed writes until ctx ends. Input for a closed stdin is dropped, so no sender waits for ever.
func (q *inputQueue) feed(ctx context.Context, stdin io.WriteCloser, deadline *time.Timer) {
	for {
		select {
		case <-ctx.Done():
			return
		case input := <-q.queue:
			if input.TimeLimit > 0 {
				deadline.Reset(input.TimeLimit)
			}
			if _, err := stdin.Write(input.Data); err != nil || input.Close {
				_ = stdin.Close()
			}
		}
	}
}
