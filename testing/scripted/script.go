package scripted

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience bounds a wait for something that should already be on its way.
const patience = 2 * time.Minute

var markerPattern = regexp.MustCompile(`zqmark[a-z2-7]{10}`)

// Markers returns the script markers that a text holds, in order.
func Markers(text string) []string { return markerPattern.FindAllString(text, -1) }

// Script answers the requests that hold its marker. Of several markers in a
// request, the one latest in the conversation decides.
type Script struct {
	// Marker is a unique word for a prompt, a system prompt or a function's name.
	Marker string

	answer   func(*Request) Reply
	reported atomic.Int64

	mu       sync.Mutex
	taken    int
	requests []*Request
	arrived  chan struct{} // closed and replaced on each request
}

// Script answers successive requests with the given replies, and any further
// ones with the last.
func (m *Model) Script(first Reply, rest ...Reply) *Script {
	replies := append([]Reply{first}, rest...)
	return m.ScriptFunc(func(req *Request) Reply { return replies[min(req.Index, len(replies)-1)] })
}

// ScriptFunc computes each reply. Calls of answer may be concurrent.
func (m *Model) ScriptFunc(answer func(*Request) Reply) *Script {
	s := &Script{
		Marker:  "zqmark" + strings.ToLower(rand.Text()[:10]),
		answer:  answer,
		arrived: make(chan struct{}),
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scripts[s.Marker] = s
	return s
}

// Requests returns the requests that the script has taken so far.
func (s *Script) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Request waits for the script's request with the given index, counted from 0.
func (s *Script) Request(tb testing.TB, index int) *Request {
	tb.Helper()
	deadline := time.After(patience)
	for {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		if index < len(requests) {
			return requests[index]
		}
		select {
		case <-arrived:
		case <-deadline:
			tb.Fatalf("the model got %d requests with %s in %v, want at least %d", len(requests), s.Marker, patience, index+1)
		}
	}
}

func (s *Script) take(req *Request, keep bool) Reply {
	s.mu.Lock()
	req.Index, req.script = s.taken, s
	s.taken++
	if keep {
		s.requests = append(s.requests, req)
	}
	close(s.arrived)
	s.arrived = make(chan struct{})
	s.mu.Unlock()
	return s.answer(req)
}

// Reported sums the input and output tokens of the replies that have come to their end, for a script's marker.
func (m *Model) Reported(marker string) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.scripts[marker].reported.Load()
}
