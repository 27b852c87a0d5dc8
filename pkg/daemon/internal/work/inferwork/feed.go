package inferwork

import (
	"strings"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

// Feeds joins jobs to the callers who wait for them. The zero value is ready.
type Feeds struct {
	mu    sync.Mutex
	byJob map[string]*Feed
}

// Feed is what a job's waiters share. It keeps all the live text, so that the
// worker never waits for a slow reader, and a late one misses nothing.
type Feed struct {
	// plan spares the executor from reading back what was just stored. It may be nil.
	plan *engine.Plan
	live bool
	// waiters is guarded by the mutex of Feeds.
	waiters int

	changed         notify.Signal
	mu              sync.Mutex
	text, reasoning strings.Builder
	unrecorded      *unrecorded
}

// Join adds a waiter to the job's feed. The first waiter gives the checked
// request, if it has one, and says whether text may be sent before it is whole.
func (f *Feeds) Join(jobID string, plan *engine.Plan, live bool) *Feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byJob == nil {
		f.byJob = map[string]*Feed{}
	}
	if f.byJob[jobID] == nil {
		f.byJob[jobID] = &Feed{plan: plan, live: live}
	}
	f.byJob[jobID].waiters++
	return f.byJob[jobID]
}

// Leave removes a waiter, and reports whether it was the last.
func (f *Feeds) Leave(jobID string) (last bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	feed := f.byJob[jobID]
	if feed.waiters--; feed.waiters == 0 {
		delete(f.byJob, jobID)
	}
	return feed.waiters == 0
}

// Awaited reports whether anybody waits for the job.
func (f *Feeds) Awaited(jobID string) bool { return f.find(jobID) != nil }

func (f *Feeds) find(jobID string) *Feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byJob[jobID]
}

// Changed returns a channel that is closed once there is more text.
func (f *Feed) Changed() <-chan struct{} { return f.changed.Next() }

// Sent returns all the text and reasoning so far.
func (f *Feed) Sent() inference.Delta {
	f.mu.Lock()
	defer f.mu.Unlock()
	return inference.Delta{Text: f.text.String(), Reasoning: f.reasoning.String()}
}

func (f *Feed) emit(delta inference.Delta) {
	f.mu.Lock()
	f.text.WriteString(delta.Text)
	f.reasoning.WriteString(delta.Reasoning)
	f.mu.Unlock()
	f.changed.Notify()
}

func (f *Feed) hasSent() bool { return f.Sent() != inference.Delta{} }
