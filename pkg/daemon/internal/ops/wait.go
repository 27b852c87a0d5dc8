package ops

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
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
