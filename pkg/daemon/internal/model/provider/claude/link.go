package claude

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

// link is the connection to one process. A goroutine reads each line into the
// state under mu, and the session waits for that state to become what it needs.
type link struct {
	process *worker.Process
	observe func(inference.Quota)
	// changed wakes the one waiter, and life ends once the reader has set failure.
	changed chan struct{}
	life    context.Context
	failure *api.Error

	mu       sync.Mutex
	requests int
	replies  map[string]streamjson.ControlResponse
	// running says that a message has been sent whose result has not come.
	running bool
	// takenUp says that the CLI has begun on that message.
	takenUp bool
	// cleared says that a reset of the conversation has been seen since the last message was sent.
	cleared bool
	// offered are the tools that the CLI last said the model has.
	offered []string
	// answer is nil while nobody is waiting for one.
	answer *answer
	// strayed says that the model was asked again after an answer, of the CLI's own accord.
	strayed   bool
	functions functionServer
	// quota is that of the latest response. The CLI reports it only when it changes.
	quota inference.Quota
}

func newLink(process *worker.Process, observe func(inference.Quota)) *link {
	life, end := context.WithCancel(context.Background())
	l := &link{
		process: process, observe: observe,
		changed: make(chan struct{}, 1), life: life,
		replies: map[string]streamjson.ControlResponse{},
	}
	l.functions = newFunctionServer(l.write)
	go func() {
		defer end()
		l.read()
	}()
	return l
}

func (l *link) read() {
	for {
		data, err := l.process.ReadLine()
		if err != nil {
			l.failure = l.process.Failure(err)
			return
		}
		// A field of an unexpected type is left empty, and the others are still read.
		var line streamjson.Line
		_ = json.Unmarshal(data, &line)
		if line.RateLimit != nil {
			quota := Quota(*line.RateLimit)
			l.with(func() { l.quota = quota })
			l.observe(inference.Quota{Windows: quota.Windows})
		}
		l.take(line, len(data))
		select {
		case l.changed <- struct{}{}:
		default:
		}
	}
}

func (l *link) take(line streamjson.Line, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case line.Type == streamjson.TypeControlResponse && line.Response != nil:
		l.replies[line.Response.RequestID] = *line.Response
	case line.Type == streamjson.TypeControlRequest && line.Request != nil && line.Request.Subtype == "hook_callback":
		l.functions.respond(streamjson.ControlResponse{Subtype: "success", RequestID: line.RequestID, Response: json.RawMessage("{}")})
	case line.Type == streamjson.TypeControlRequest && line.Request != nil:
		l.functions.serve(line.RequestID, *line.Request)
	case line.Type == streamjson.TypeSystem && line.Subtype == "init":
		l.offered, l.takenUp = line.Tools, true
	case line.Type == streamjson.TypeReset:
		l.cleared, l.running = true, true // Only a result after the reset is that of the /clear.
	case line.Type == streamjson.TypeResult:
		l.running = false
	}
	switch {
	case l.answer != nil && !l.answer.isDone():
		l.answer.take(line, size)
	case line.Type == streamjson.TypeStreamEvent:
		l.strayed = true
	}
}

// write queues a line. If that fails the process is dead or stuck, which the next wait finds out.
func (l *link) write(line any) { _ = l.process.WriteObject(line) }

// with runs f on the state.
func (l *link) with(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// await waits until ready, which is called on the state, holds.
func (l *link) await(ctx context.Context, ready func() bool) error {
	for ended := false; ; {
		l.mu.Lock()
		ok := ready()
		l.mu.Unlock()
		switch {
		case ok:
			return nil
		case ended:
			return l.failure
		}
		select {
		case <-l.changed:
		case <-l.life.Done():
			ended = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// expect is await for something that takes no model, and ends a process that takes too long.
func (l *link) expect(ctx context.Context, timeout time.Duration, ready func() bool) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := l.await(bounded, ready)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		l.close()
		return l.process.Hung()
	}
	return err
}

// rejectedError is the CLI's error reply to a control request.
type rejectedError struct {
	described *api.Error
	reply     streamjson.ControlResponse
}

func (e rejectedError) Error() string { return e.described.Message }
func (e rejectedError) Unwrap() error { return e.described }

// control makes a control request, and decodes its reply into result unless that is nil.
func (l *link) control(ctx context.Context, timeout time.Duration, request map[string]any, result any) error {
	var id string
	l.with(func() {
		l.requests++
		id = strconv.Itoa(l.requests)
		clear(l.replies) // Any that is left is to a request that was given up.
	})
	l.write(streamjson.ControlRequest(id, request))
	var reply streamjson.ControlResponse
	err := l.expect(ctx, timeout, func() (replied bool) {
		reply, replied = l.replies[id]
		return replied
	})
	switch {
	case err != nil:
		return err
	case reply.Subtype != "success":
		return rejectedError{api.Errorf(api.CodeWorkerFailed, "Claude Code refused %s: %s", request["subtype"], reply.Error), reply}
	case result != nil && len(reply.Response) > 0 && json.Unmarshal(reply.Response, result) != nil:
		return api.Errorf(api.CodeWorkerFailed, "Claude Code's reply to %s is not of the expected form", request["subtype"])
	}
	return nil
}

// send starts the CLI on a user message, and has a, unless it is nil, take what follows.
func (l *link) send(input streamjson.Input, a *answer) {
	l.with(func() { l.running, l.takenUp, l.cleared, l.strayed, l.answer = true, false, false, false, a })
	l.write(input)
}

// settle waits for the result of the last message.
func (l *link) settle(ctx context.Context) error {
	return l.expect(ctx, worker.ReplyTimeout, func() bool { return !l.running })
}

func (l *link) ended() bool { return l.life.Err() != nil }

func (l *link) close() {
	_ = l.process.Close()
	<-l.life.Done()
}
