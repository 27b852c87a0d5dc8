// Package notify wakes goroutines that wait for a change. A waiter takes its
// channel before it looks at the state, and so cannot miss a change in between.
package notify

import "sync"

// Signal announces changes to any number of waiters. The zero value is ready.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that the next call of Notify closes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify wakes every waiter.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Topics announces changes to those who watch one key. The zero value is ready.
type Topics struct {
	mu       sync.Mutex
	watchers map[string]map[chan struct{}]struct{}
}

// Watch returns a channel that receives after key has changed, once for any
// number of changes, and a function that ends the watch.
func (t *Topics) Watch(key string) (changed <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watchers == nil {
		t.watchers = map[string]map[chan struct{}]struct{}{}
	}
	if t.watchers[key] == nil {
		t.watchers[key] = map[chan struct{}]struct{}{}
	}
	t.watchers[key][watcher] = struct{}{}
	return watcher, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.watchers[key], watcher)
		if len(t.watchers[key]) == 0 {
			delete(t.watchers, key)
		}
	}
}

// Notify wakes the watchers of key.
func (t *Topics) Notify(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for watcher := range t.watchers[key] {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}
