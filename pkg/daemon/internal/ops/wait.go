package ops

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

const defaultWait = 30 * time.Second

// Wait is the input of an operation that waits for one thing.
type Wait struct {
	Ref
	TimeoutSeconds int `query:"timeout_seconds" json:"timeout_seconds,omitempty" minimum:"0" maximum:"600" doc:"Longest wait; 30 by default."`
}

func (w Wait) timeout() time.Duration {
	if w.TimeoutSeconds <= 0 {
		return defaultWait
	}
	return time.Duration(w.TimeoutSeconds) * time.Second
}

// await returns what look sees once that is settled, or once the wait is over.
func await[T any](ctx context.Context, o *Ops, wait Wait, changed <-chan struct{},
	look func(context.Context, *store.Tx) (view T, settled bool, err error),
) (T, error) {
	caller, timeout := auth.Caller(ctx), time.After(wait.timeout())
	for over := false; ; {
		view, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (none T, _ error) {
			if err := auth.Recheck(ctx, tx, caller); err != nil {
				return none, err
			}
			view, settled, err := look(ctx, tx)
			over = over || settled
			return view, err
		})
		if err != nil || over {
			return view, err
		}
		select {
		case <-changed:
		case <-timeout:
			over = true
		case <-o.deps.Stopping:
			over = true
		case <-ctx.Done():
			return view, ctx.Err()
		}
	}
}

// awaitJob returns a job once it passes a test, or once the limit has passed.
func (o *Ops) awaitJob(ctx context.Context, id string, limit time.Duration, done func(jobs.Job) bool) (jobs.Job, error) {
	changed, unwatch := o.deps.Queue.Watch(id)
	defer unwatch()
	return await(ctx, o, Wait{TimeoutSeconds: int(limit.Seconds())}, changed, func(ctx context.Context, tx *store.Tx) (jobs.Job, bool, error) {
		job, err := jobs.Get(ctx, tx, id)
		return job, done(job), err
	})
}
