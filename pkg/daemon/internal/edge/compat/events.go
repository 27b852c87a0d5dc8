package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"
)

// keepaliveInterval is also how long the headers are held back in the hope of
// giving an early failure its own status.
const keepaliveInterval = 5 * time.Second

// Events writes server-sent events. What is added goes out at the next flush.
//
// One goroutine adds and flushes, while another sends keepalives. The mutex
// covers what both touch, which is the response.
type Events struct {
	pending bytes.Buffer
	// abort ends the wait for the answer, once nobody can receive it.
	abort context.CancelCauseFunc

	mu     sync.Mutex
	w      http.ResponseWriter
	opened bool
	// broken is set by a failed write, after which none is tried.
	broken bool
}

// Add adds an event with data as JSON. An empty name is left out.
func (e *Events) Add(name string, data any) {
	encoded, err := json.Marshal(data)
	if err != nil {
		e.abort(err)
		return
	}
	if name != "" {
		e.pending.WriteString("event: " + name + "\n")
	}
	e.AddLine(encoded)
}

// AddLine adds an event whose data is one line of text.
func (e *Events) AddLine(line []byte) {
	e.pending.WriteString("data: ")
	e.pending.Write(line)
	e.pending.WriteString("\n\n")
}

// setHeader has no effect once a keepalive has sent the headers.
func (e *Events) setHeader(name, value string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.w.Header().Set(name, value)
}

func (e *Events) flush() {
	e.write(e.pending.Bytes())
	e.pending.Reset()
}

func (e *Events) write(data []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.broken {
		return
	}
	if !e.opened {
		e.opened = true
		e.w.Header().Set("Content-Type", "text/event-stream")
		e.w.Header().Set("Cache-Control", "no-cache")
		e.w.Header().Set("X-Accel-Buffering", "no")
		e.w.WriteHeader(http.StatusOK)
	}
	if err := Send(e.w, data); err != nil {
		e.broken = true
		e.abort(err)
	}
}

// keepAlive sends comments, which every client skips, until stop is called.
func (e *Events) keepAlive() (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(keepaliveInterval)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				e.write([]byte(": keepalive\n\n"))
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}
