package claude

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/internal/grace"
)

// session is one process, and what it is set to.
type session struct {
	driver *Launcher
	link   *link
	native bool

	initialized bool
	models      []streamjson.Model
	// settings are as the CLI has them, and key identifies them as they were asked for.
	settings worker.Settings
	key      worker.Key
	offer    offer
	// asked is the model as the conversation names it.
	asked string
	// doubtful says that the process may not be as recorded here, so that it cannot be used again.
	doubtful bool

	// used says that there is a conversation to forget, and hasRecord that it follows the record of a /clear.
	used, hasRecord bool
	// sent is nil unless the conversation can be rewound.
	sent *span
	// holding says that the conversation stands after its last answer, whose calls are pending.
	holding bool
	pending []inference.Call
}

func (s *session) Reset(ctx context.Context, likely worker.Settings) error {
	if !s.holding || len(s.pending) > 0 {
		s.sent = nil // Only a turn that ended with an answer is known to leave nothing.
	}
	s.holding, s.pending = false, nil
	if s.doubtful {
		return worker.ErrWorn
	}
	if s.used {
		if err := s.interrupt(ctx); err != nil {
			return err
		}
		if s.link.process.Worn(ctx) {
			return worker.ErrWorn
		}
		if err := s.forget(ctx); err != nil {
			return err
		}
	}
	if !s.native {
		return nil
	}
	// If the guess is refused, the request that really has those settings will hear why.
	if err := s.configure(ctx, likely); s.doubtful {
		return err
	}
	return nil
}

// interrupt stops the turn, if one is running, and waits for its end. A turn that
// the CLI has yet to take up would miss it. Withdrawing that one would need an ID
// on every message, and only those that can be rewound have one.
func (s *session) interrupt(ctx context.Context) error {
	var running bool
	err := s.link.expect(ctx, worker.ReplyTimeout, func() bool {
		running = s.link.running
		return !running || s.link.takenUp
	})
	if err != nil || !running {
		return err
	}
	if err := s.control(ctx, object{"subtype": "interrupt"}); err != nil {
		return err
	}
	return s.link.settle(ctx)
}

func (s *session) Prepared() (worker.Key, bool) { return s.key, s.initialized && !s.native }

// setUp gives the process the settings of the conversation that comes next.
func (s *session) setUp(ctx context.Context, settings worker.Settings) error {
	// Setting up takes milliseconds, and a process left halfway through it would have to be replaced.
	steady, cancel := grace.Extend(ctx, worker.Linger)
	defer cancel()
	s.asked = settings.Model
	switch {
	case !s.initialized:
		return s.initialize(steady, settings)
	case s.key != settings.Key():
		return s.configure(steady, settings)
	}
	return nil
}

// answerTo replays all but the last turn, and returns the model's response to that one.
func (s *session) answerTo(ctx context.Context, history []streamjson.Input, emit func(inference.Delta)) (inference.Result, error) {
	switch {
	case s.used: // It has read the earlier turns from a file.
	case s.canRewind(history):
		s.sent = new(span)
	case s.native && !s.hasRecord:
		// The record will open every later conversation. With it in this one too, they share a cached prefix.
		steady, cancel := grace.Extend(ctx, worker.Linger)
		defer cancel()
		if err := s.clear(steady); err != nil {
			s.doubtful = true
			return inference.Result{}, s.unstarted(ctx, err)
		}
	}
	last := len(history) - 1
	if err := s.replay(ctx, history[:last]); err != nil {
		return inference.Result{}, s.unstarted(ctx, err)
	}
	return s.ask(ctx, emit, func(a *answer) { s.send(history[last], a) })
}

// replay waits for each user message to be taken in, or the assistant's would all land before it.
func (s *session) replay(ctx context.Context, history []streamjson.Input) error {
	for _, input := range history {
		if input.Type == streamjson.TypeAssistant {
			s.used = true
			s.link.write(input)
			continue
		}
		input.ShouldQuery = new(false)
		s.send(input, nil)
		if err := s.link.settle(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *session) send(input streamjson.Input, a *answer) {
	s.used = true
	if s.sent != nil {
		input.UUID = uuid.NewString()
		s.sent.first, s.sent.last = cmp.Or(s.sent.first, input.UUID), input.UUID
	}
	s.link.send(input, a)
}

func (s *session) Holding() bool { return s.holding }

func (s *session) Accepts(next []inference.Message) bool {
	if len(s.pending) > 0 {
		return worker.Answers(next, s.pending) && fitsInPlace(next)
	}
	return len(next) > 0 && !slices.ContainsFunc(next, func(m inference.Message) bool { return m.Role != inference.RoleUser || !worker.IsAllText(m.Parts) })
}

func (s *session) Continue(ctx context.Context, next []inference.Message, emit func(inference.Delta)) (inference.Result, error) {
	s.holding = false
	waiting := len(s.pending) > 0
	if !waiting {
		if err := s.link.settle(ctx); err != nil {
			return inference.Result{}, s.unstarted(ctx, err)
		}
	}
	var intact bool
	s.link.with(func() { intact = !s.link.strayed && s.link.running == waiting })
	if !intact {
		return inference.Result{}, worker.UnstartedError{Err: api.Errorf(api.CodeWorkerFailed, "Claude Code went on with the conversation by itself")}
	}
	return s.ask(ctx, emit, func(a *answer) {
		if !waiting {
			s.send(transcript(next, s.offer)[0], a)
			return
		}
		s.link.with(func() {
			s.link.answer = a
			s.link.functions.submit(next)
		})
	})
}

// ask returns the model's next response, which begin sets off.
func (s *session) ask(ctx context.Context, emit func(inference.Delta), begin func(*answer)) (inference.Result, error) {
	a := newAnswer(worker.NewDraft(emit, int64(s.driver.env.Limits.AttemptOutput)), s.offer)
	begin(a)
	defer s.link.with(func() { s.link.answer = nil })
	if err := s.link.expect(ctx, worker.ReplyTimeout, func() bool { return a.begun || a.isDone() }); err != nil {
		return inference.Result{}, s.unstarted(ctx, err)
	}
	if err := s.link.await(ctx, a.isDone); err != nil {
		return inference.Result{}, err
	}
	if a.err != nil {
		s.doubtful = api.HasCode(a.err, api.CodeIsolationFailed)
		return inference.Result{Usage: Usage(a.usage)}, a.err
	}
	result := a.result()
	s.holding, s.pending = s.native && a.resumable(), result.Calls
	s.catchUp(ctx)
	var quota inference.Quota
	if s.link.with(func() { quota = s.link.quota }); quota.Overage {
		quota.Model = s.asked
		s.driver.env.Observe(quota)
	}
	return result, nil
}

// catchUp waits for what the CLI says just after a response: above all that it was
// paid overage, which must be known before the next request. A result line ends
// that, unless calls are pending, and then a reply does. If the CLI might ask the
// model again by itself, the request is one that stops it.
func (s *session) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// The answer is whole, whatever becomes of the process.
	switch {
	case !s.holding:
		_ = s.control(ctx, object{"subtype": "interrupt"})
	case len(s.pending) > 0:
		_ = s.control(ctx, object{"subtype": "mcp_status"})
	default:
		_ = s.link.settle(ctx)
	}
}

// unstarted describes an error from before the model was asked.
func (s *session) unstarted(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.link.ended():
		return worker.UnstartedError{Err: err}
	default:
		return err
	}
}
