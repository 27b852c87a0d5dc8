package compat

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// Encoder turns an answer into a format's events. Begin is called first, and End
// or Fail last. Between them the text is one unbroken run, with reasoning before
// it and, rarely, after it. No piece is empty.
type Encoder interface {
	Begin(head Head)
	Reasoning(piece string)
	Text(piece string)
	// End sends the result's function calls and closes the reply.
	End(head Head, result inference.Result)
	Fail(failure *api.Error)
}

// stream sends an answer as it comes.
func (g *Gateway) stream(w http.ResponseWriter, r *http.Request, completion Completion, renderer Renderer) error {
	ctx, relay := newRelay(w, r, completion, renderer)
	defer relay.events.abort(nil)
	if hasEffects(completion) {
		// Once an SDK has a 200 it repeats nothing, and the caller has the job's ID.
		relay.events.flush()
	}
	result, err := relay.wait(ctx, relay.pass)
	if err != nil && !relay.events.opened {
		return g.failureOf(r, completion, err)
	}
	g.finish(r, relay, result, err)
	return nil
}

// StreamWhole opens a stream at once and sends the answer when it is whole, so
// that every stream of one job is the same sequence of events.
func (g *Gateway) StreamWhole(w http.ResponseWriter, r *http.Request, completion Completion, renderer Renderer) {
	ctx, relay := newRelay(w, r, completion, renderer)
	defer relay.events.abort(nil)
	relay.begin()
	relay.events.flush()
	result, err := relay.wait(ctx, nil)
	g.finish(r, relay, result, err)
}

func (g *Gateway) finish(r *http.Request, relay *relay, result inference.Result, err error) {
	relay.begin()
	if err != nil {
		relay.encoder.Fail(g.failureOf(r, relay.completion, err))
	} else {
		relay.end(result)
	}
	relay.events.flush()
}

// relay feeds an encoder in the order that it expects, and nothing twice.
type relay struct {
	completion Completion
	events     *Events
	encoder    Encoder
	begun      bool
	// Bytes of the answer that have been sent.
	text, reasoning int
}

// newRelay also returns a context that ends when the caller can no longer be written to.
func newRelay(w http.ResponseWriter, r *http.Request, completion Completion, renderer Renderer) (context.Context, *relay) {
	ctx, abort := context.WithCancelCause(r.Context())
	events := &Events{w: w, abort: abort}
	return ctx, &relay{completion: completion, events: events, encoder: renderer.Stream(events)}
}

func (s *relay) wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error) {
	defer s.events.keepAlive()()
	return s.completion.Wait(ctx, emit)
}

func (s *relay) begin() {
	if !s.begun {
		s.begun = true
		s.events.setHeader(api.HeaderProfile, s.completion.Profile())
		s.encoder.Begin(headOf(s.completion))
	}
}

// pass sends a live piece. Reasoning that comes amid the text waits for the end.
func (s *relay) pass(delta inference.Delta) {
	s.begin()
	if s.text == 0 {
		s.sendReasoning(delta.Reasoning)
	}
	s.sendText(delta.Text)
	s.events.flush()
}

// end sends whatever of the result was not sent live.
func (s *relay) end(result inference.Result) {
	if s.text == 0 {
		s.sendReasoning(after(result.Reasoning, s.reasoning))
	}
	s.sendText(after(result.Text, s.text))
	s.sendReasoning(after(result.Reasoning, s.reasoning))
	s.encoder.End(headOf(s.completion), result)
}

func (s *relay) sendText(piece string) {
	if piece != "" {
		s.text += len(piece)
		s.encoder.Text(piece)
	}
}

func (s *relay) sendReasoning(piece string) {
	if piece != "" {
		s.reasoning += len(piece)
		s.encoder.Reasoning(piece)
	}
}

func after(whole string, sent int) string { return whole[min(sent, len(whole)):] }
