package store

import "runtime"

// AwaitWaiting returns once n writes wait for their turn.
func AwaitWaiting(s *Store, n int) {
	for {
		s.mu.Lock()
		waiting := len(s.waiting)
		s.mu.Unlock()
		if waiting >= n {
			return
		}
		runtime.Gosched()
	}
}
