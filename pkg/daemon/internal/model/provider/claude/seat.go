package claude

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
)

// seat is a [worker.Worker]: a place for one process, which a long history replaces with another.
type seat struct {
	*session
	// life ends with the present process, until unwatch is called.
	life    context.Context
	end     context.CancelFunc
	unwatch func() bool
	closing sync.WaitGroup
}

func newSeat(first *session) *seat {
	life, end := context.WithCancel(context.Background())
	return &seat{session: first, life: life, end: end, unwatch: context.AfterFunc(first.link.life, end)}
}

func (s *seat) Run(ctx context.Context, conversation worker.Conversation, emit func(inference.Delta)) (inference.Result, error) {
	if err := checkImages(conversation.Messages); err != nil {
		return inference.Result{}, err
	}
	if err := s.setUp(ctx, conversation.Settings); err != nil {
		return inference.Result{}, s.unstarted(ctx, err)
	}
	history := transcript(conversation.Messages, s.offer)
	if resumed, turns := s.driver.resume(ctx, conversation.Settings, history); resumed != nil {
		s.replace(resumed)
		history = history[turns:]
	}
	return s.answerTo(ctx, history, emit)
}

func (s *seat) replace(next *session) {
	s.unwatch()
	s.closing.Go(s.link.close)
	s.session, s.unwatch = next, context.AfterFunc(next.link.life, s.end)
}

func (s *seat) Done() <-chan struct{} { return s.life.Done() }

func (s *seat) Close() {
	s.link.close()
	s.closing.Wait()
	s.end()
}
