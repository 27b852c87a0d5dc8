package engine

import (
	"crypto/sha256"
	"sync"
)

// A conversation resends its schemas and images with every turn. These remember
// pure functions of them, so they change no result and are safe to share.
//
//nolint:gochecknoglobals // see above
var (
	// The schemas are weighed in bytes of source, and take some 20 times that.
	functionSchemas = memo[parameters]{capacity: 512 << 10}
	outputSchemas   = memo[*output]{capacity: 256 << 10}
	mediaTypes      = memo[string]{capacity: 1024}
)

// memo remembers results by the hash of their input. When full it forgets at
// random, which, unlike forgetting the oldest, still serves a cycle too big for it.
type memo[V any] struct {
	capacity int

	mu      sync.Mutex
	entries map[[sha256.Size]byte]memoEntry[V]
	weight  int
}

type memoEntry[V any] struct {
	value  V
	weight int
}

func (m *memo[V]) get(input []byte, weight int, compute func([]byte) (V, error)) (V, error) {
	key := sha256.Sum256(input)
	m.mu.Lock()
	entry, ok := m.entries[key]
	m.mu.Unlock()
	if ok {
		return entry.value, nil
	}
	value, err := compute(input)
	if err == nil && weight <= m.capacity {
		m.put(key, memoEntry[V]{value, weight})
	}
	return value, err
}

func (m *memo[V]) put(key [sha256.Size]byte, entry memoEntry[V]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[[sha256.Size]byte]memoEntry[V]{}
	}
	if _, raced := m.entries[key]; raced {
		return
	}
	m.weight += entry.weight
	for old, forgotten := range m.entries {
		if m.weight <= m.capacity {
			break
		}
		m.weight -= forgotten.weight
		delete(m.entries, old)
	}
	m.entries[key] = entry
}
