package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func (r *rig) coldCodex(ctx context.Context, watch *stopwatch) (*child, error) {
	args := slices.Concat([]string{"exec", "--json", "--ephemeral", "--skip-git-repo-check", "-c", `instructions="Answer."`}, r.workerArgs[1:])
	process, err := startChild(r.suite.Home.Command(ctx, scripted.Codex, args...))
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(process, question); errors.Join(err, process.Close()) != nil {
		return process, errors.New("codex exec did not take its prompt")
	}
	for {
		var line struct {
			Type string
			Item struct{ Text string }
		}
		if err := process.output.Decode(&line); err != nil || line.Type == "turn.completed" {
			return process, err
		}
		watch.add(line.Item.Text)
	}
}

// codexServer is one app-server, shared by all callers.
type codexServer struct {
	conn    *jsonrpc2.Conn
	threads sync.Map // of *codexThread, by ID
}

// codexThread is a caller whose next thread is started beforehand.
type codexThread struct {
	server *codexServer
	id     string
	watch  *stopwatch
	ended  chan struct{}
}

func (r *rig) openCodexFloor(ctx context.Context, callers int) (*entry, error) {
	process, err := startChild(r.suite.Home.Command(ctx, scripted.Codex, r.workerArgs...))
	if err != nil {
		return nil, err
	}
	server := &codexServer{}
	server.conn = jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(process), server)
	e := &entry{processes: r.outside, close: func() { _ = server.conn.Close(); process.stop() }}
	for range callers {
		e.callers = append(e.callers, &codexThread{server: server, ended: make(chan struct{}, 1)})
	}
	hello := suite.Object{"clientInfo": suite.Object{"name": "bench", "version": "0"}, "capabilities": suite.Object{"experimentalApi": true}}
	if err := errors.Join(server.conn.Call(ctx, "initialize", hello, nil), server.conn.Notify(ctx, "initialized", nil)); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (s *codexServer) Handle(_ context.Context, _ *jsonrpc2.Conn, notification *jsonrpc2.Request) {
	var params struct{ ThreadID, Delta string }
	if notification.Params == nil || json.Unmarshal(*notification.Params, &params) != nil {
		return
	}
	found, _ := s.threads.Load(params.ThreadID)
	thread, ok := found.(*codexThread)
	switch {
	case ok && notification.Method == "item/agentMessage/delta":
		thread.watch.add(params.Delta)
	case ok && notification.Method == "turn/completed":
		thread.ended <- struct{}{}
	}
}

func (t *codexThread) prepare(ctx context.Context) error {
	if t.id != "" {
		if err := t.server.conn.Call(ctx, "thread/unsubscribe", suite.Object{"threadId": t.id}, nil); err != nil {
			return err
		}
	}
	var started struct{ Thread struct{ ID string } }
	err := t.server.conn.Call(ctx, "thread/start", suite.Object{
		"ephemeral": true, "baseInstructions": "", "approvalPolicy": "never", "sandbox": "read-only", "environments": []any{},
	}, &started)
	t.id = started.Thread.ID
	return err
}

func (t *codexThread) ask(ctx context.Context) (timing, error) {
	t.watch = startStopwatch()
	t.server.threads.Store(t.id, t)
	defer t.server.threads.Delete(t.id)
	turn := suite.Object{"threadId": t.id, "input": []suite.Object{{"type": "text", "text": question}}}
	if err := t.server.conn.Call(ctx, "turn/start", turn, nil); err != nil {
		return timing{}, err
	}
	select {
	case <-t.ended:
		return t.watch.stop()
	case <-t.server.conn.DisconnectNotify():
		return timing{}, errors.New("the app-server ended")
	}
}
