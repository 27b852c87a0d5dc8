package codex

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/grace"
)

// seat is a [worker.Worker]: a place on a server, with a new thread for each conversation.
type seat struct {
	server *server
	// thread is nil only before the first reset, and after a failed one.
	thread *thread
	done   <-chan struct{}
	close  context.CancelFunc
}

func newSeat(s *server) *seat {
	life, cancel := context.WithCancel(s.life)
	return &seat{server: s, done: life.Done(), close: cancel}
}

func (s *seat) Reset(ctx context.Context, likely worker.Settings) error {
	if s.thread != nil {
		s.thread.end(ctx)
		s.thread = nil
		if s.server.wear(ctx) {
			return worker.ErrWorn
		}
	}
	var err error
	if s.thread, err = s.server.startThread(ctx, likely); err != nil {
		return s.server.unstarted(err)
	}
	return nil
}

func (s *seat) Prepared() (worker.Key, bool) { return s.thread.key, false }

func (s *seat) Run(ctx context.Context, conversation worker.Conversation, emit func(inference.Delta)) (inference.Result, error) {
	if unused := s.thread; unused.key != conversation.Key() || unused.isBlocked() {
		// A thread whose start was given up on would stay loaded, with nobody knowing its ID.
		steady, cancel := grace.Extend(ctx, worker.Linger)
		defer cancel()
		fitting, err := s.server.startThread(steady, conversation.Settings)
		if err != nil {
			return inference.Result{}, s.server.unstarted(err)
		}
		s.thread = fitting
		// Ending the other thread can wait until the answer has gone.
		fitting.replaced = unused
	}
	return s.thread.ask(ctx, conversation.Messages, emit)
}

func (s *seat) Holding() bool { return s.thread.holding }

func (s *seat) Accepts(next []inference.Message) bool {
	return s.thread.accepts(next) && !s.thread.isBlocked()
}

func (s *seat) Continue(ctx context.Context, next []inference.Message, emit func(inference.Delta)) (inference.Result, error) {
	return s.thread.ask(ctx, next, emit)
}

func (s *seat) Done() <-chan struct{} { return s.done }

func (s *seat) Close() {
	if s.thread != nil {
		ctx, cancel := context.WithTimeout(context.Background(), interruptTimeout)
		defer cancel()
		s.thread.end(ctx)
	}
	s.close()
	s.server.leave()
}
