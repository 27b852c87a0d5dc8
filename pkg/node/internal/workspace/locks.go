package workspace

import (
	"context"
	"sync"
)

// locks is a mutex for each key. The zero value is ready for use.
type locks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on release
}

func (l *locks) acquire(ctx context.Context, key string) (release func(), err error) {
	for {
		released, mine := l.try(key)
		if mine {
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				delete(l.held, key)
				close(released)
			}, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *locks) try(key string) (released chan struct{}, mine bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if released, taken := l.held[key]; taken {
		return released, false
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[key] = make(chan struct{})
	return l.held[key], true
}
