package engine

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// stopGrace is how long a turn may go on past the end of its text. Only a turn that
// ends by itself reports its usage.
const stopGrace = 100 * time.Millisecond

// liveText passes on the deltas of a first turn, as far as they are safe to send,
// and remembers them so that the final answer begins with them.
type liveText struct {
	// emit is nil when it only watches for where the text is to end.
	emit     func(inference.Delta)
	holdText bool
	// envelope is nil unless the deltas are an envelope's.
	envelope *envelopeReader
	// value is nil unless they are JSON output.
	value *valueGate

	mu              sync.Mutex
	filter          stopFilter
	text, reasoning strings.Builder
	ending          *time.Timer
}

func (p *Plan) newLiveText(emit func(inference.Delta), wrapped bool) *liveText {
	r := &liveText{emit: emit, holdText: p.output != nil && !p.isEager() || p.mustCall(), filter: p.newStopFilter()}
	if p.isEager() {
		r.value = &valueGate{}
	}
	if wrapped {
		r.envelope = &envelopeReader{}
	}
	return r
}

func (r *liveText) run(ctx context.Context, backend inference.Backend, turn inference.Turn) (inference.Result, error) {
	// A turn that emits cannot survive its CLI's own retry, so held text is not asked for.
	if r.holdText || r.emit == nil && len(r.filter.stops) == 0 && r.filter.limit == 0 {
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

func (r *liveText) pass(delta inference.Delta, end func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ending != nil {
		return
	}
	if r.envelope != nil {
		delta.Text = r.envelope.feed(delta.Text)
	}
	if r.value != nil {
		delta.Text = r.value.feed(delta.Text)
	}
	delta.Text = r.filter.feed(delta.Text)
	r.text.WriteString(delta.Text)
	r.reasoning.WriteString(delta.Reasoning)
	if r.emit != nil && delta != (inference.Delta{}) {
		r.emit(delta)
	}
	if r.filter.ended() {
		r.ending = time.AfterFunc(stopGrace, end)
	}
}

// seen reports whether the caller has been sent anything.
func (r *liveText) seen() bool { return r.emit != nil && r.text.Len()+r.reasoning.Len() > 0 }

// stopped returns the answer, if a stop sequence or the limit on length ended it.
func (r *liveText) stopped(turn inference.Result) (inference.Result, bool) {
	return inference.Result{
		Text: r.text.String(), Reasoning: r.reasoning.String(),
		Finish: r.filter.finish(), StopSequence: r.filter.found, Usage: turn.Usage,
	}, r.filter.ended()
}

// complete returns the first turn's answer, if it agrees with what was sent.
func (r *liveText) complete(answer inference.Result) (inference.Result, error) {
	if r.emit != nil && !strings.HasPrefix(answer.Text, r.text.String()) {
		return inference.Result{Usage: answer.Usage}, api.Errorf(api.CodeInvalidModelOutput,
			`the model took back text that was already sent; try again, or set stream = "buffered"`)
	}
	return answer, nil
}

// completeRepair joins a corrected answer to what the first turn had sent. Text
// that only leads up to the calls has been said once, and is not said again.
func (r *liveText) completeRepair(answer inference.Result) inference.Result {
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

// valueGate passes on JSON output without the space around it, as it will be in the answer. It
// passes nothing of a text that begins otherwise, such as one in a code fence.
type valueGate struct {
	open, shut bool
	space      string
}

func (g *valueGate) feed(delta string) string {
	if !g.open {
		delta = strings.TrimLeftFunc(delta, unicode.IsSpace)
		g.open = !g.shut && strings.IndexAny(delta, "{[") == 0
		if g.shut = !g.open && (g.shut || delta != ""); !g.open {
			return ""
		}
	}
	text := g.space + delta
	value := strings.TrimRightFunc(text, unicode.IsSpace)
	g.space = text[len(value):]
	return value
}
