package engine

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// stopGrace is how long a turn may go on past a stop sequence. Only a turn that
// ends by itself reports its usage.
const stopGrace = 100 * time.Millisecond

// relay passes on the deltas of a first turn, as far as they are safe to send,
// and remembers them so that the final answer begins with them.
type relay struct {
	// emit is nil when the relay only watches for a stop sequence.
	emit     func(inference.Delta)
	holdText bool
	// envelope is nil unless the deltas are an envelope's.
	envelope *envelopeReader

	mu              sync.Mutex
	filter          stopFilter
	text, reasoning strings.Builder
	ending          *time.Timer
}

func (p *Plan) newRelay(emit func(inference.Delta), wrapped bool) *relay {
	r := &relay{emit: emit, holdText: p.output != nil || p.mustCall(), filter: stopFilter{stops: p.request.Stop}}
	if wrapped {
		r.envelope = &envelopeReader{}
	}
	return r
}

func (r *relay) run(ctx context.Context, backend inference.Backend, turn inference.Turn) (inference.Result, error) {
	// A turn that emits cannot survive its CLI's own retry, so held text is not asked for.
	if r.holdText || r.emit == nil && len(r.filter.stops) == 0 {
		return backend.Run(ctx, turn)
	}
	turnCtx, end := context.WithCancel(ctx)
	defer end()
	turn.Emit = func(delta inference.Delta) { r.pass(delta, end) }
	result, err := backend.Run(turnCtx, turn)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending != nil {
		r.ending.Stop()
		return result, nil
	}
	return result, err
}

func (r *relay) pass(delta inference.Delta, end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending != nil {
		return
	}
	if r.envelope != nil {
		delta.Text = r.envelope.feed(delta.Text)
	}
	delta.Text = r.filter.feed(delta.Text)
	r.text.WriteString(delta.Text)
	r.reasoning.WriteString(delta.Reasoning)
	if r.emit != nil && delta != (inference.Delta{}) {
		r.emit(delta)
	}
	if r.filter.found != "" {
		r.ending = time.AfterFunc(stopGrace, end)
	}
}

// stopped returns the answer, if a stop sequence ended it.
func (r *relay) stopped(turn inference.Result) (inference.Result, bool) {
	return inference.Result{
		Text: r.text.String(), Reasoning: r.reasoning.String(),
		Finish: inference.FinishStopSequence, StopSequence: r.filter.found, Usage: turn.Usage,
	}, r.filter.found != ""
}

// complete returns the first turn's answer, if it agrees with what was sent.
func (r *relay) complete(answer inference.Result) (inference.Result, error) {
	if r.emit != nil && !strings.HasPrefix(answer.Text, r.text.String()) {
		return inference.Result{Usage: answer.Usage}, api.Errorf(api.CodeInvalidModelOutput,
			`the model took back text that was already sent; try again, or set stream = "buffered"`)
	}
	return answer, nil
}

// completeRepair joins a corrected answer to what the first turn had sent. Text
// that only leads up to the calls has been said once, and is not said again.
func (r *relay) completeRepair(answer inference.Result) inference.Result {
	if r.emit == nil {
		return answer
	}
	if r.reasoning.Len() > 0 {
		answer.Reasoning = r.reasoning.String()
	}
	switch sent := r.text.String(); {
	case sent != "" && len(answer.Calls) > 0:
		answer.Text = sent + r.filter.held
	case !strings.HasPrefix(answer.Text, sent):
		answer.Text = paragraphs(sent+r.filter.held, answer.Text)
	}
	return answer
}
