package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

const (
	// interruptTimeout is short because older versions never reply if the turn has just ended.
	interruptTimeout = 2 * time.Second
	interruptPause   = 10 * time.Millisecond
)

// thread is one conversation. Its seat makes one call at a time, while the
// server's reader delivers events; mu guards what both touch.
type thread struct {
	server *server
	id     string
	key    worker.Key
	schema json.RawMessage
	names  worker.Names
	// replaced is an unused thread that ends with this one.
	replaced *thread

	// holding says that the thread stands after its last answer, whose calls are pending.
	holding bool
	pending []inference.Call
	// begun is closed once the latest turn has started, or failed to.
	begun chan struct{}

	mu sync.Mutex
	// turn is the ID of the running turn, and ended that of the latest to end.
	turn, ended string
	// answer is nil while nobody is waiting for one.
	answer *answer
	// A call is answered once both Codex's request and the caller's result are here.
	requests map[string]codexrpc.RequestID
	results  map[string]codexrpc.ToolCallResult
}

func (s *server) startThread(ctx context.Context, settings worker.Settings) (*thread, error) {
	t := &thread{
		server: s, key: settings.Key(), schema: settings.Schema, names: worker.NewNames(settings.Functions, isReserved),
		requests: map[string]codexrpc.RequestID{}, results: map[string]codexrpc.ToolCallResult{},
	}
	params := codexrpc.ThreadStartParams{
		Model:            cmp.Or(settings.Model, s.env.Profile.Model),
		ApprovalPolicy:   "never",
		Sandbox:          "read-only",
		Ephemeral:        true,
		BaseInstructions: &settings.System,
	}
	efforts, known := s.efforts[cmp.Or(params.Model, s.defaultModel)]
	if !known {
		efforts = []string{"low", "medium", "high"}
	}
	if effort := worker.NearestEffort(settings.Effort, efforts); effort != "" {
		params.Config = map[string]any{"model_reasoning_effort": effort}
	}
	if s.native {
		params.Environments, params.RawEvents = []struct{}{}, true
		params.DynamicTools = dynamicTools(settings.Functions, t.names)
	}
	var started codexrpc.ThreadResult
	if err := s.call(ctx, codexrpc.MethodThreadStart, params, &started); err != nil {
		return nil, err
	}
	t.id = started.Thread.ID
	s.mu.Lock()
	defer s.mu.Unlock()
	s.threads[t.id] = t
	return t, s.breached
}

// unstarted describes an error from before the model was asked. A refusal is of
// the request's content, which any other server would refuse too.
func (s *server) unstarted(err error) error {
	if refusal, ok := errors.AsType[*codexrpc.Error](err); ok {
		return api.Errorf(api.CodeProviderRefused, "Codex refused the request: %s", refusal.Message)
	}
	if s.ended() {
		return worker.UnstartedError{Err: err}
	}
	return err
}

// accepts refuses images among the results, which Codex treats differently from injected ones.
func (t *thread) accepts(next []inference.Message) bool {
	if len(t.pending) == 0 {
		return len(next) > 0
	}
	return worker.Answers(next, t.pending) &&
		!slices.ContainsFunc(next, func(result inference.Message) bool { return worker.HasImage(result.Parts) })
}

// ask adds messages to the thread, and returns the model's next response.
func (t *thread) ask(ctx context.Context, messages []inference.Message, emit func(inference.Delta)) (inference.Result, error) {
	a := newAnswer(worker.NewDraft(emit, int64(t.server.env.Limits.AttemptOutput)), t.names, t.schema != nil)
	t.holding = false
	t.listen(a)
	defer t.listen(nil)

	var err error
	if len(t.pending) > 0 {
		err = t.submit(ctx, messages, a)
	} else {
		err = t.begin(ctx, messages)
	}
	if err != nil {
		return inference.Result{}, t.server.unstarted(err)
	}
	select {
	case <-a.done:
	case <-ctx.Done():
		return inference.Result{}, ctx.Err()
	case <-t.server.life.Done():
		return inference.Result{}, t.server.failure()
	}

	switch {
	case a.cause != nil:
		return inference.Result{Usage: a.usage}, t.server.classify(ctx, *a.cause)
	case a.err != nil:
		return inference.Result{Usage: a.usage}, a.err
	}
	result := a.draft.Result(a.finish, a.usage)
	t.holding, t.pending = t.server.native && a.resumable(), result.Calls
	return result, nil
}

func (t *thread) listen(a *answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answer = a
}

// begin starts a turn. That goes on if ctx ends, since only its reply says which turn to interrupt.
func (t *thread) begin(ctx context.Context, messages []inference.Message) error {
	begun := make(chan struct{})
	t.begun = begun
	var err error
	t.server.tasks.Go(func() {
		defer close(begun)
		err = t.startTurn(t.server.life, messages)
	})
	select {
	case <-begun:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *thread) startTurn(ctx context.Context, messages []inference.Message) error {
	history, input := splitInput(messages, t.server.native)
	if err := t.inject(ctx, history); err != nil {
		return err
	}
	var started codexrpc.TurnResult
	params := codexrpc.TurnStartParams{ThreadID: t.id, Input: input, OutputSchema: t.schema}
	if err := t.server.call(ctx, codexrpc.MethodTurnStart, params, &started); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if started.Turn.ID != t.ended {
		t.turn = started.Turn.ID
	}
	return nil
}

func (t *thread) inject(ctx context.Context, history []inference.Message) error {
	items := responseItems(history, t.names)
	if len(items) == 0 {
		return nil
	}
	return t.server.call(ctx, codexrpc.MethodThreadInjectItems, codexrpc.InjectItemsParams{ThreadID: t.id, Items: items}, nil)
}

// submit gives the running turn the results that it is waiting for, and waits for it to go on.
func (t *thread) submit(ctx context.Context, results []inference.Message, a *answer) error {
	t.mu.Lock()
	running := t.turn != ""
	for _, result := range results {
		t.results[result.CallID] = toolCallResult(result)
		t.reply(result.CallID)
	}
	t.mu.Unlock()
	if !running {
		return worker.UnstartedError{Err: api.Errorf(api.CodeWorkerFailed, "Codex gave up waiting for the results of its calls")}
	}
	select {
	case <-a.begun:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(worker.ReplyTimeout):
		t.server.abandon()
	case <-t.server.life.Done():
	}
	return t.server.failure()
}

func (t *thread) reply(callID string) {
	request, asked := t.requests[callID]
	result, known := t.results[callID]
	if asked && known {
		delete(t.requests, callID)
		delete(t.results, callID)
		// A reply fails only with the connection, which the turn is watching.
		_ = t.server.conn.Reply(t.server.life, request, result)
	}
}

func (t *thread) handle(message codexrpc.Message, event codexrpc.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case message.Method == codexrpc.MethodToolCall && message.ID != nil:
		t.requests[event.CallID] = *message.ID
		t.reply(event.CallID)
		return
	case message.Method == codexrpc.MethodTurnStarted:
		t.turn = event.Turn.ID
	case t.turn == "", event.TurnID != "" && event.TurnID != t.turn:
		return // Injected history is echoed, as a turn of its own.
	case message.Method == codexrpc.MethodTurnCompleted:
		t.turn, t.ended = "", event.Turn.ID
	}
	if t.answer != nil {
		t.answer.take(message, event)
	}
}

// interrupt insists, because Codex refuses to stop a turn that it has accepted but not yet begun.
func (t *thread) interrupt() {
	ctx, cancel := context.WithTimeout(t.server.life, interruptTimeout)
	defer cancel()
	for ctx.Err() == nil {
		t.mu.Lock()
		turn := codexrpc.TurnParams{ThreadID: t.id, TurnID: t.turn}
		t.mu.Unlock()
		if turn.TurnID == "" || t.server.conn.Call(ctx, codexrpc.MethodTurnInterrupt, turn, nil) == nil {
			return
		}
		time.Sleep(interruptPause)
	}
}

// end stops the thread's turn and frees it. A failure shows in the server's next call.
func (t *thread) end(ctx context.Context) {
	if t.begun != nil {
		select {
		case <-t.begun:
		case <-ctx.Done():
		}
	}
	t.interrupt() // Unsubscribing alone would leave the turn running.
	_ = t.server.call(ctx, codexrpc.MethodThreadUnsubscribe, codexrpc.ThreadParams{ThreadID: t.id}, nil)

	t.server.mu.Lock()
	delete(t.server.threads, t.id)
	t.server.mu.Unlock()
	if t.replaced != nil {
		t.replaced.end(ctx)
	}
}
