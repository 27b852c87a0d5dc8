package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// handOver gives a text to an agent's runtime.
type handOver func(ctx context.Context, text string) error

type endpoint struct{ Socket, Token string }

// ownInterface returns the shortest way into the runtime, which leaves out the daemon and the helper.
func (a *idleAgent) ownInterface(ctx context.Context) (handOver, error) {
	at, err := a.endpoint()
	if err != nil {
		return nil, err
	}
	session := a.Direct.SessionID
	switch a.Adapter {
	case api.AdapterCodex:
		return codexQueue(ctx, filepath.Join(filepath.Dir(at.Socket), "app"), session)
	case api.AdapterClaude:
		return func(ctx context.Context, text string) error {
			return writeLines(ctx, at.Socket,
				map[string]any{"type": "auth", "token": at.Token},
				map[string]any{"type": "user", "session_id": session, "message": map[string]string{"role": "user", "content": text}})
		}, nil
	default:
		// OMP can be reached only from inside, so this asks the extension, which calls sendMessage.
		return func(ctx context.Context, text string) error {
			return writeLines(ctx, at.Socket, map[string]string{"op": "submit", "session": session, "delivery": "none", "text": text})
		}, nil
	}
}

// endpoint reads where the runtime takes messages from the journal of its launch.
func (a *idleAgent) endpoint() (at endpoint, _ error) {
	journals, _ := filepath.Glob(filepath.Join(a.suite.StateDir(), "node", "*", "launches", a.ID, "journal.jsonl"))
	if len(journals) != 1 {
		return at, fmt.Errorf("found %d journals of %s", len(journals), a.ID)
	}
	journal, err := os.ReadFile(journals[0])
	for line := range bytes.Lines(journal) {
		var entry struct{ Endpoint endpoint }
		if json.Unmarshal(line, &entry) == nil && entry.Endpoint.Socket != "" {
			at = entry.Endpoint
		}
	}
	if err == nil && at.Socket == "" {
		err = errors.New("the runtime has named no socket")
	}
	return at, err
}

func writeLines(ctx context.Context, socket string, lines ...any) error {
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, line := range lines {
		if err := json.NewEncoder(conn).Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// codexQueue connects beforehand, as Firefly does. The connection ends with the agent.
func codexQueue(ctx context.Context, socket, thread string) (handOver, error) {
	client := &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", socket)
	}}}
	conn, _, err := websocket.Dial(ctx, "ws://localhost/", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // The connection owns it.
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	calls := 0
	call := func(ctx context.Context, method string, params map[string]any) error {
		calls++
		err := wsjson.Write(ctx, conn, map[string]any{"id": calls, "method": method, "params": params})
		var reply struct {
			ID    int
			Error json.RawMessage
		}
		for err == nil && reply.ID != calls {
			err = wsjson.Read(ctx, conn, &reply)
		}
		if err == nil && reply.Error != nil {
			err = fmt.Errorf("%s: %s", method, reply.Error)
		}
		return err
	}
	err = call(ctx, "initialize", map[string]any{
		"clientInfo": map[string]string{"name": "bench", "version": "0"}, "capabilities": map[string]bool{"experimentalApi": true},
	})
	return func(ctx context.Context, text string) error {
		return call(ctx, "thread/queue/add", map[string]any{
			"threadId": thread, "clientUserMessageId": fmt.Sprint("bench-", calls), "input": []map[string]string{{"type": "text", "text": text}},
		})
	}, err
}
