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
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

const (
	// interruptTimeout is short because older versions never reply if the turn has just ended.
	interruptTimeout = 2 * time.Second
	interruptPause   = 10 * time.Millisecond
	// callPatience is far longer than a response usually takes to end after its last call.
	callPatience = 3 * time.Second
)

// thread is one conversation. Its seat makes one call at a time, while the
// server's reader delivers events; mu guards what both touch.
type thread struct {
	server *server
	id     string
	key    worker.Key
	schema json.RawMessage
	names  worker.Names
	// asked is the model as the conversation names it, and model the one that answers.
	asked, model string
	overSocket   bool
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
		asked: settings.Model, overSocket: !s.env.Node.WebSocketsBlocked.Load(),
		requests: map[string]codexrpc.RequestID{}, results: map[string]codexrpc.ToolCallResult{},
	}
	params := codexrpc.ThreadStartParams{
		Model:            cmp.Or(settings.Model, s.env.Profile.Model),
		ApprovalPolicy:   "never",
		Sandbox:          "read-only",
		Ephemeral:        true,
		BaseInstructions: &settings.System,
		Config:           map[string]any{},
	}
	if !t.overSocket {
		params.ModelProvider = HTTPSProvider
		DefineHTTPSProvider(params.Config, s.baseURL)
	}
	efforts, known := s.efforts[cmp.Or(params.Model, s.defaultModel)]
	if !known {
		efforts = []string{"low", "medium", "high"}
	}
	if effort := worker.NearestEffort(settings.Effort, efforts); effort != "" {
		params.Config["model_reasoning_effort"] = effort
	}
	if s.native {
		params.Environments, params.RawEvents = []struct{}{}, true
		params.DynamicTools = dynamicTools(settings.Functions, t.names)
	}
	var started codexrpc.ThreadResult
	if err := s.call(ctx, codexrpc.MethodThreadStart, params, &started); err != nil {
		return nil, err
	}
	t.id, t.model = started.Thread.ID, started.Model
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

// isBlocked reports whether the thread's transport has since been found not to work.
func (t *thread) isBlocked() bool { return t.overSocket && t.server.env.Node.WebSocketsBlocked.Load() }

// accepts refuses images among the results, which Codex treats differently from injected ones.
func (t *thread) accepts(next []inference.Message) bool {
	if len(t.pending) == 0 {
		return len(next) > 0
	}
	return worker.Answers(next, t.pending) &&
		!slices.ContainsFunc(next, func(result inference.Message) bool { return !worker.IsAllText(result.Parts) })
}

// ask adds messages to the thread, and returns the model's next response.
func (t *thread) ask(ctx context.Context, messages []inference.Message, emit func(inference.Delta)) (inference.Result, error) {
	a := newAnswer(worker.NewDraft(emit, int64(t.server.env.Limits.AttemptOutput)), t.names, t.schema != nil)
	a.overSocket, t.holding = t.overSocket, false
	if err := t.server.checkOverage(ctx, t.model); err != nil {
		return inference.Result{}, err
	}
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
	if err := t.await(ctx, a); err != nil {
		return inference.Result{}, err
	}

	switch {
	case a.cause != nil && t.overSocket && IsSocketTrouble(*a.cause):
		t.server.env.Node.WebSocketsBlocked.Store(true)
		return inference.Result{}, inference.BrokenOffError{Err: api.Errorf(api.CodeProviderUnreachable,
			"Codex's WebSocket failed (%s); send the request again, and it will go over HTTPS", a.cause.Details)}
	case a.cause != nil:
		return inference.Result{Usage: a.usage}, t.server.classify(ctx, *a.cause, t.model)
	case a.err != nil:
		return inference.Result{Usage: a.usage}, a.err
	}
	result := a.draft.Result(a.finish, a.usage)
	t.holding, t.pending = t.server.native && a.resumable(), result.Calls
	t.server.meter(ctx, t)
	return result, nil
}

func (t *thread) await(ctx context.Context, a *answer) error {
	patience := time.NewTicker(callPatience)
	defer patience.Stop()
	for events := 0; ; {
		select {
		case <-a.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-t.server.life.Done():
			return t.server.failure()
		case <-patience.C:
			events = t.probeSilence(a, events)
		}
	}
}

// probeSilence answers the open calls if no event has come since there were the given number. If
// the stream was cut after a call, Codex says nothing until it has the result. If the model
// is only slow, the answer is unharmed, but the thread cannot go on from it.
func (t *thread) probeSilence(a *answer, before int) (events int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.events == before && !a.isDone() && len(a.draft.Calls()) > 0 {
		a.altered = true
		for id := range t.requests {
			t.results[id] = toolCallResult(inference.Message{Failed: true})
			t.reply(id)
		}
	}
	return a.events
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
