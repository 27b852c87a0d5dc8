package spooled

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
)

// locks has one lock for each folder, for as long as it is held.
type locks struct{ held sync.Map }

func (l *locks) lock(ctx context.Context, dir spool.Dir) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		holder, taken := l.held.LoadOrStore(dir, released)
		if !taken {
			return func() {
				l.held.Delete(dir)
				close(released)
			}, nil
		}
		select {
		case <-holder.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
