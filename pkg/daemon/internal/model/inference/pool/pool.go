// Package pool keeps one profile's workers warm, and chooses one for each turn.
//
// A pool never has more workers than its size. A worker serves a conversation
// other than its own only after a reset, and one that holds a conversation gives
// it up whenever a request would otherwise wait. Starts and resets happen in the
// background, and an idle pool empties.
package pool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
)

const (
	// idleTimeout ends an unused worker. Both CLIs keep a function call open for longer.
	idleTimeout = 10 * time.Minute
	// resetPatience is many times what a reset takes.
	resetPatience = time.Second
	// failureMemory is how long a CLI's refusal to start answers for further starts,
	// so that a burst of requests to a signed-out CLI does not start it for each.
	failureMemory = 2 * time.Second
	// deliveryTime is ample for an answer to be committed and sent.
	deliveryTime = 10 * time.Millisecond
	// After this many first turns running, a second is too unlikely to hold a worker
	// for. One worker then takes them all, and a CLI gets quicker with use.
	singlesBeforeReuse = 8
)

// Options describe a pool.
type Options struct {
	Launcher worker.Launcher
	Size     int
	// SystemInPlace says that the CLI takes a system message in mid-conversation.
	SystemInPlace bool
	Counters      *Counters
}

// Counters count turns by the worker that they got. Successive pools may share them.
type Counters struct {
	// Continued turns ran in place, Warm ones found a worker ready, and Cold ones waited for one.
	Continued, Warm, Cold atomic.Uint64
}

// Pool is safe for concurrent use. It starts nothing until it is asked for a worker.
type Pool struct {
	opts Options
	// life bounds the background work, which tasks waits for.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu    sync.Mutex
	slots []*slot
	// changed is notified whenever a slot changes state.
	changed notify.Signal
	waiting int
	// wantSpare asks for one clean worker beyond those that are waited for.
	wantSpare bool
	draining  bool
	// checked says that the latest start succeeded. Otherwise failure says why not.
	checked bool
	failure *failure
	// likely are the settings that clean workers are prepared for, and latest those of the latest turn.
	likely worker.Settings
	latest worker.Key
	// singles counts the turns since one last continued a conversation.
	singles int
}

// New returns an empty pool, which must be closed.
func New(opts Options) *Pool {
	life, end := context.WithCancel(context.Background())
	return &Pool{opts: opts, life: life, end: end}
}

// Run makes one model call: in place if a worker holds the conversation, and otherwise by replay.
func (p *Pool) Run(ctx context.Context, turn inference.Turn) (inference.Result, error) {
	conversation := worker.NewConversation(turn.Request, p.opts.SystemInPlace)
	want, digest := describe(turn.Principal, conversation)
	for arrived := time.Now(); ; {
		s, inPlace, err := p.acquire(ctx, want)
		if err != nil {
			return inference.Result{}, err
		}
		var result inference.Result
		switch {
		case inPlace:
			result, err = s.worker.Continue(ctx, want.next, turn.Emit)
		case len(turn.Functions) > 0 && !p.opts.Launcher.Report().Native:
			err = api.Errorf(api.CodeUnavailable, "the CLI has just been replaced by one that needs the envelope; send the request again")
		default:
			result, err = s.worker.Run(ctx, conversation, turn.Emit)
		}
		var kept *hold
		if err == nil && !turn.Envelope && s.worker.Holding() {
			digest.AddAnswer(result)
			kept = &hold{conversation: digest.Key(), ongoing: want.ongoing || len(result.Calls) > 0}
		}
		p.release(s, kept, err == nil, conversation.Settings, want.settings)

		// An older worker may have died unnoticed. If one started since has failed too, so would the next.
		if !isUnstarted(err) || s.created.After(arrived) || ctx.Err() != nil {
			return result, err
		}
	}
}

func isUnstarted(err error) bool {
	_, unstarted := errors.AsType[worker.UnstartedError](err)
	return unstarted
}

// demand is what a turn asks of the pool.
type demand struct {
	settings worker.Key
	// ongoing says that the conversation has an answer already. Then conversation
	// identifies it up to its last answer, and next is the rest.
	ongoing      bool
	conversation worker.Key
	next         []inference.Message
}

// describe returns a conversation's demand, and a digest of all its messages.
func describe(principal string, conversation worker.Conversation) (demand, worker.Digest) {
	messages := conversation.Messages
	answered := len(messages)
	for answered > 0 && messages[answered-1].Role != inference.RoleAssistant {
		answered--
	}
	want := demand{settings: conversation.Key(), ongoing: answered > 0, next: messages[answered:]}
	digest := worker.NewDigest(principal, want.settings)
	digest.Add(messages[:answered]...)
	want.conversation = digest.Key()
	digest.Add(want.next...)
	return want, digest
}

// Check returns what the CLI's handshake showed, with an error if it cannot be
// used. It starts a worker only if there is none, and the last start, if any, failed.
func (p *Pool) Check(ctx context.Context) (worker.Report, error) {
	p.mu.Lock()
	err := p.await(ctx, func() bool { return p.checked || p.count(isStarted) > 0 })
	p.mu.Unlock()
	return p.opts.Launcher.Report(), err
}

func (p *Pool) acquire(ctx context.Context, want demand) (s *slot, inPlace bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.wantSpare = true
	if p.singles++; want.ongoing {
		p.singles = 0
	}
	counter := &p.opts.Counters.Warm
	err = p.await(ctx, func() bool {
		if s = p.choose(want); s == nil {
			counter = &p.opts.Counters.Cold
		}
		return s != nil
	})
	if err != nil {
		return nil, false, err
	}
	if inPlace = s.state == held; inPlace {
		counter = &p.opts.Counters.Continued
	}
	counter.Add(1)
	p.move(s, busy)
	p.balance()
	return s, inPlace, nil
}

// await counts as a waiting request until ready holds. It is called with the
// lock held, and fails when no worker is left to wait for.
func (p *Pool) await(ctx context.Context, ready func() bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	arrived := time.Now()
	p.waiting++
	defer func() { p.waiting-- }()
	for !ready() {
		if p.life.Err() != nil {
			return api.Errorf(api.CodeUnavailable, "Firefly is stopping; send the request again")
		}
		if p.failure != nil && arrived.After(p.failure.until) {
			p.failure = nil
		}
		p.balance()
		if p.failure != nil && p.count(isUsable) == 0 {
			return p.failure.err
		}
		changed := p.changed.Next()
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pool) release(s *slot, kept *hold, answered bool, settings worker.Settings, key worker.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Settings that came twice running will probably come again.
	p.likely = worker.Settings{}
	if answered && key == p.latest {
		p.likely = settings
	}
	p.latest = key

	s.settings, s.fixed = s.worker.Prepared()
	switch {
	case p.life.Err() != nil, p.draining && p.waiting == 0:
		p.retire(s)
	case kept != nil && !isDone(s.worker):
		s.hold = *kept
		p.move(s, held)
		if p.waiting == 0 && !p.draining {
			p.balanceAfterDelivery(s)
			return
		}
	default:
		p.reset(s)
	}
	p.balance()
}

// balanceAfterDelivery lets an answer be committed and sent before a reset
// competes with that for the processor. A request that comes sooner does not wait for it.
func (p *Pool) balanceAfterDelivery(s *slot) {
	time.AfterFunc(deliveryTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if isOneOff(s) && p.singles > singlesBeforeReuse {
			p.reset(s)
		}
		p.balance()
	})
}

// Drain ends each worker as soon as no request needs it. Running work is not cut.
func (p *Pool) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draining = true
	p.balance()
}

// Failed reports whether the pool is refusing turns because of a start that failed.
func (p *Pool) Failed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failure != nil
}

// Empty reports whether the pool has no worker.
func (p *Pool) Empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.slots) == 0
}

// Close refuses further turns, waits for the running ones, and ends every worker.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end()
	p.draining = true
	p.changed.Notify()
	for len(p.slots) > 0 {
		p.balance()
		changed := p.changed.Next()
		p.mu.Unlock()
		<-changed
		p.mu.Lock()
	}
	p.mu.Unlock()
	p.tasks.Wait()
}
