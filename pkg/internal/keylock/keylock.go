// Package keylock gives each key a mutex whose waiters can give up. A key takes
// no memory unless it is held.
package keylock

import (
	"context"
	"sync"
)

// Locks is a set of such mutexes. The zero value is ready.
type Locks struct {
	// held maps each key to a channel that is closed on release.
	held sync.Map
}

// Lock waits until it holds the key, or ctx ends.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	released := make(chan struct{})
	for {
		holder, taken := l.held.LoadOrStore(key, released)
		if !taken {
			return func() {
				l.held.Delete(key)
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

// Held reports whether somebody holds the key now.
func (l *Locks) Held(key string) bool {
	_, held := l.held.Load(key)
	return held
}
