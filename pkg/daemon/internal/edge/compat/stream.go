package compat

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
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

// stream sends each answer in turn, as it comes.
func (g *Gateway) stream(w http.ResponseWriter, r *http.Request, completions []Waiter, renderer Renderer) error {
	ctx, out := newStreamWriter(w, r, completions[0], renderer)
	defer out.events.abort(nil)
	if hasEffects(completions[0]) {
		// Once an SDK has a 200 it repeats nothing, and the caller has the job's ID.
		out.events.flush()
	}
	for _, completion := range completions {
		out := &streamWriter{completion: completion, events: out.events, encoder: out.encoder}
		result, err := out.wait(ctx, out.pass)
		if err != nil && !out.events.opened {
			return g.failureOf(r, completion, err)
		}
		if g.finish(r, out, result, err); err != nil {
			break
		}
	}
	return nil
}

// StreamWhole opens a stream at once and sends the answer when it is whole, so
// that every stream of one job is the same sequence of events.
func (g *Gateway) StreamWhole(w http.ResponseWriter, r *http.Request, completion Waiter, renderer Renderer) {
	ctx, out := newStreamWriter(w, r, completion, renderer)
	defer out.events.abort(nil)
	out.begin()
	out.events.flush()
	result, err := out.wait(ctx, nil)
	g.finish(r, out, result, err)
}

func (g *Gateway) finish(r *http.Request, out *streamWriter, result inference.Result, err error) {
	out.begin()
	if err != nil {
		out.encoder.Fail(g.failureOf(r, out.completion, err))
	} else {
		out.end(result)
	}
	out.events.flush()
}

// streamWriter feeds an encoder in the order that it expects, and nothing twice.
type streamWriter struct {
	completion Waiter
	events     *Events
	encoder    Encoder
	begun      bool
	// Bytes of the answer that have been sent.
	text, reasoning int
}

// newStreamWriter also returns a context that ends when the caller can no longer be written to.
func newStreamWriter(w http.ResponseWriter, r *http.Request, completion Waiter, renderer Renderer) (context.Context, *streamWriter) {
	ctx, abort := context.WithCancelCause(r.Context())
	events := &Events{w: w, abort: abort}
	return ctx, &streamWriter{completion: completion, events: events, encoder: renderer.Stream(events)}
}

func (s *streamWriter) wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error) {
	defer s.events.keepAlive()()
	return s.completion.Wait(ctx, emit)
}

func (s *streamWriter) begin() {
	if !s.begun {
		s.begun = true
		nameAnswerer(s.events.setHeader, s.completion)
		s.encoder.Begin(headOf(s.completion))
	}
}

// pass sends a live piece. Reasoning that comes amid the text waits for the end.
func (s *streamWriter) pass(delta inference.Delta) {
	s.begin()
	if s.text == 0 {
		s.sendReasoning(delta.Reasoning)
	}
	s.sendText(delta.Text)
	s.events.flush()
}

// end sends whatever of the result was not sent live.
func (s *streamWriter) end(result inference.Result) {
	if s.text == 0 {
		s.sendReasoning(after(result.Reasoning, s.reasoning))
	}
	s.sendText(after(result.Text, s.text))
	s.sendReasoning(after(result.Reasoning, s.reasoning))
	s.encoder.End(headOf(s.completion), result)
}

func (s *streamWriter) sendText(piece string) {
	if piece != "" {
		s.text += len(piece)
		s.encoder.Text(piece)
	}
}

func (s *streamWriter) sendReasoning(piece string) {
	if piece != "" {
		s.reasoning += len(piece)
		s.encoder.Reasoning(piece)
	}
}

func after(whole string, sent int) string { return whole[min(sent, len(whole)):] }
