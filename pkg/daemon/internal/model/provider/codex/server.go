package codex

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/pkg/internal/jsonparts"
)

// server is one app-server process. It lives for as long as it has users, the first being whoever made it.
type server struct {
	env     worker.Environment
	process *worker.Process
	conn    *codexrpc.Conn
	native  bool
	// limitsKnown is closed once the first question about them has been answered, or has failed.
	limitsKnown chan struct{}
	// efforts, by model, and the rest do not change after the handshake.
	baseURL      string
	efforts      map[string][]string
	defaultModel string

	// life ends with the connection, and failure then says why.
	life    context.Context
	failure func() *api.Error
	hung    atomic.Bool
	tasks   sync.WaitGroup

	mu      sync.Mutex
	users   int
	worn    bool
	threads map[string]*thread
	limits  Limits
	// limitsAsked is when Codex was last asked for all of them.
	limitsAsked time.Time
	breached    error
}

func newServer(env worker.Environment, process *worker.Process, native bool) *server {
	life, end := context.WithCancel(context.Background())
	s := &server{
		env: env, process: process, native: native, life: life, users: 1,
		efforts: map[string][]string{}, threads: map[string]*thread{}, limitsKnown: make(chan struct{}),
	}
	s.failure = sync.OnceValue(func() *api.Error {
		if s.hung.Load() {
			return process.Hung()
		}
		return process.Failure(s.conn.Err())
	})
	s.conn = codexrpc.Connect(process, s.handle)
	s.tasks.Go(func() {
		<-s.conn.Done()
		end()
	})
	return s
}

// join adds a user, unless the server is on its way out.
func (s *server) join() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 || s.worn || s.breached != nil || s.ended() {
		return false
	}
	s.users++
	return true
}

func (s *server) ended() bool {
	select {
	case <-s.conn.Done():
		return true
	default:
		return false
	}
}

func (s *server) leave() {
	s.mu.Lock()
	s.users--
	last := s.users == 0
	s.mu.Unlock()
	if last {
		_ = s.conn.Close()
		_ = s.process.Close()
		s.tasks.Wait()
	}
}

// wear counts a finished conversation, and reports whether the server should take no more.
func (s *server) wear(ctx context.Context) bool {
	worn := s.process.Worn(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.worn = s.worn || worn
	return s.worn
}

// breach returns the error of a warning about isolation, if there has been one.
func (s *server) breach() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.breached
}

func (s *server) call(ctx context.Context, method string, params, result any) error {
	return s.callWithin(ctx, worker.ReplyTimeout, method, params, result)
}

// callWithin makes a call, and ends a server that does not reply. If the server
// refuses, the error holds a *codexrpc.Error besides the *api.Error.
func (s *server) callWithin(ctx context.Context, timeout time.Duration, method string, params, result any) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := s.conn.Call(bounded, method, params, result)
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*codexrpc.Error](err); ok {
		return callError{api.Errorf(api.CodeWorkerFailed, "Codex refused %s: %s", method, refusal.Message), refusal}
	}
	if ctx.Err() != nil && !s.ended() {
		return ctx.Err()
	}
	if !s.ended() {
		s.abandon()
	}
	return s.failure()
}

// abandon ends a server that has stopped responding.
func (s *server) abandon() {
	s.hung.Store(true)
	_ = s.conn.Close()
}

type callError struct {
	described *api.Error
	refusal   *codexrpc.Error
}

func (e callError) Error() string   { return e.described.Message }
func (e callError) Unwrap() []error { return []error{e.described, e.refusal} }

// handle runs on the goroutine that reads, so it must not wait for the server.
func (s *server) handle(message codexrpc.Message) {
	switch message.Method {
	case codexrpc.MethodConfigWarning, codexrpc.MethodWarning:
		var warning codexrpc.Warning
		_ = json.Unmarshal(message.Params, &warning)
		if err := checkWarning(warning.Message + warning.Summary + warning.Details); err != nil {
			s.mu.Lock()
			s.breached = err
			s.mu.Unlock()
		}
	case codexrpc.MethodRateLimitsUpdated:
		var update codexrpc.RateLimitsResult
		if json.Unmarshal(message.Params, &update) == nil {
			s.noteLimits(update)
		}
	default:
		if isRawMessage(message) {
			return
		}
		// A field of an unexpected type is left empty, and the others are still read.
		var event codexrpc.Event
		_ = json.Unmarshal(message.Params, &event)
		s.mu.Lock()
		t := s.threads[event.ThreadID]
		s.mu.Unlock()
		if t != nil {
			t.handle(message, event)
		}
	}
}

// isRawMessage recognises the raw form of a message, which no answer needs. A whole history is echoed in that form.
func isRawMessage(message codexrpc.Message) bool {
	return message.Method == codexrpc.MethodRawItemCompleted &&
		string(jsonparts.Member(jsonparts.Member(message.Params, "item"), "type")) == strconv.Quote(codexrpc.ResponseMessage)
}
