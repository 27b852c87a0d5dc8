package pool

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
)

// state says who may use a slot's worker: a background task while it is starting,
// resetting, overdue or closing, a request while it is busy, and otherwise whoever has the pool's lock.
type state int

const (
	starting state = iota
	resetting
	// overdue is resetting for so long that the worker may be hung, and nobody should count on it.
	overdue
	clean
	busy
	held
	closing
)

// slot is one of the pool's places. Its fields, and the methods here, need the pool's lock.
type slot struct {
	// worker and created do not change once the slot has been offered.
	worker  worker.Worker
	created time.Time
	state   state
	since   time.Time
	// settings and fixed are what the worker last said it is prepared for.
	settings worker.Key
	fixed    bool
	hold     hold
	expiry   *time.Timer
}

// hold is the conversation that a held worker can continue.
type hold struct {
	conversation worker.Key
	// ongoing says that a next turn is likely: there was an earlier one, or calls await their results.
	ongoing bool
}

func isIdle(s *slot) bool    { return s.state == clean || s.state == held }
func isUsable(s *slot) bool  { return s.state != closing }
func isStarted(s *slot) bool { return s.state != starting && s.state != closing }

func isDone(w worker.Worker) bool {
	select {
	case <-w.Done():
		return true
	default:
		return false
	}
}

func (p *Pool) move(s *slot, to state) {
	s.state, s.since = to, time.Now()
	if s.expiry != nil {
		s.expiry.Stop()
	}
	switch {
	case isIdle(s):
		s.expiry = time.AfterFunc(idleTimeout, func() { p.abandon(s) })
	case to == resetting:
		s.expiry = time.AfterFunc(resetPatience, func() { p.giveUpOn(s) })
	}
	p.changed.Notify()
}

func (p *Pool) giveUpOn(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.state == resetting {
		p.move(s, overdue)
		p.balance()
	}
}

// abandon ends an idle worker that has expired or died. It is not replaced before
// the next request, so an idle pool empties, and a CLI that keeps dying is not kept starting.
func (p *Pool) abandon(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isIdle(s) {
		p.wantSpare = false
		p.retire(s)
		p.balance()
	}
}

func (p *Pool) start() {
	s := &slot{state: starting, created: time.Now()}
	p.slots = append(p.slots, s)
	likely := p.likely
	p.tasks.Go(func() {
		w, err := p.startWorker(likely)
		if isUnstarted(err) { // It joined a process that had just died.
			w, err = p.startWorker(likely)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		defer p.balance()
		p.checked, p.failure = err == nil, nil
		if err != nil {
			p.failure, p.wantSpare = newFailure(err, s.created), false
			p.remove(s)
			return
		}
		s.worker = w
		p.offer(s)
		p.watch(s)
	})
}

// failure is that of a start. It is the answer to requests that arrived no later than until.
type failure struct {
	err   error
	until time.Time
}

func newFailure(err error, began time.Time) *failure {
	if api.HasCode(err, api.CodeWorkerFailed) || api.HasCode(err, api.CodeOutOfMemory) {
		return &failure{err, began} // An accident says nothing about the next start.
	}
	return &failure{err, time.Now().Add(failureMemory)}
}

func (p *Pool) startWorker(likely worker.Settings) (worker.Worker, error) {
	w, err := p.opts.Launcher.Start(p.life)
	if err != nil {
		return nil, err
	}
	if err := w.Reset(p.life, likely); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// watch notices the death of an idle worker. That of any other fails what it is doing.
func (p *Pool) watch(s *slot) {
	p.tasks.Go(func() {
		<-s.worker.Done()
		p.abandon(s)
	})
}

func (p *Pool) reset(s *slot) {
	p.move(s, resetting)
	likely := p.likely
	p.tasks.Go(func() {
		err := s.worker.Reset(p.life, likely)
		if err != nil && !errors.Is(err, worker.ErrWorn) && p.life.Err() == nil {
			slog.Warn("replacing an inference worker", "error", err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if err != nil || isDone(s.worker) {
			p.retire(s)
		} else {
			p.offer(s)
		}
		p.balance()
	})
}

func (p *Pool) offer(s *slot) {
	s.settings, s.fixed = s.worker.Prepared()
	p.move(s, clean)
}

func (p *Pool) retire(s *slot) {
	p.move(s, closing)
	p.tasks.Go(func() {
		s.worker.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.remove(s)
		p.balance()
	})
}

func (p *Pool) remove(s *slot) {
	p.slots = slices.DeleteFunc(p.slots, func(other *slot) bool { return other == s })
	p.changed.Notify()
}
