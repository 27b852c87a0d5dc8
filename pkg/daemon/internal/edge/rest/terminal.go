package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	// Until it has shown a ticket, a connection is a stranger's, and gets little time and room.
	ticketTimeout = 10 * time.Second
	ticketBytes   = 4 << 10
	// pasteBytes bounds one message of keys.
	pasteBytes  = 1 << 20
	outputBytes = 32 << 10
	// reasonBytes is the most that a WebSocket's closing frame holds.
	reasonBytes = 123
)

// WithTerminalSocket serves the terminals' WebSocket, and passes on the rest. A browser
// cannot put a token on a WebSocket, so it lies outside [ByToken]; it must lie inside
// [CheckOrigin].
func WithTerminalSocket(operations *ops.Ops, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != api.TerminalSocketPath {
			next.ServeHTTP(w, r)
			return
		}
		// CheckOrigin has already decided, and knows the origins that the owner allows.
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
		if err != nil {
			return // Accept has answered
		}
		viewer, err := admitViewer(r.Context(), operations, conn)
		if err != nil {
			closeSocket(conn, err)
			return
		}
		defer viewer.Detach()
		(&viewerSession{conn: conn, viewer: viewer, acked: make(chan struct{}, 1)}).run(r.Context())
	})
}

func admitViewer(ctx context.Context, operations *ops.Ops, conn *websocket.Conn) (*ops.TerminalViewer, error) {
	waiting, cancel := context.WithTimeout(ctx, ticketTimeout)
	defer cancel()
	conn.SetReadLimit(ticketBytes)
	var hello api.TerminalControl
	if err := wsjson.Read(waiting, conn, &hello); err != nil {
		return nil, api.Errorf(api.CodeInvalidRequest, `the first message must be {"ticket": "…"}`)
	}
	conn.SetReadLimit(pasteBytes)
	return operations.AttachTerminal(ctx, hello)
}

type viewerSession struct {
	conn   *websocket.Conn
	viewer *ops.TerminalViewer
	// unacked counts the bytes that are on their way, and acked wakes the sender.
	unacked atomic.Int64
	acked   chan struct{}
}

// run passes bytes until any side ends, and tells the viewer why.
func (t *viewerSession) run(ctx context.Context) {
	running, end := context.WithCancelCause(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	// The socket's calls get ctx, since canceling one drops the connection with no reason given.
	tasks.Go(func() { end(t.sendOutput(ctx, running.Done())) })
	tasks.Go(func() { end(t.applyInput(ctx)) })
	tasks.Go(func() { end(t.viewer.Guard(running)) })
	<-running.Done()
	_ = t.viewer.Close() // first, so that no key gets through while the socket closes
	closeSocket(t.conn, context.Cause(running))
}

func (t *viewerSession) sendOutput(ctx context.Context, ended <-chan struct{}) error {
	output := make([]byte, outputBytes)
	for {
		for t.unacked.Load() >= api.TerminalWindow {
			select {
			case <-t.acked:
			case <-ended:
				return nil
			}
		}
		n, readErr := t.viewer.Read(output[:min(outputBytes, api.TerminalWindow-t.unacked.Load())])
		if n > 0 {
			t.unacked.Add(int64(n))
			if err := t.conn.Write(ctx, websocket.MessageBinary, output[:n]); err != nil {
				return err
			}
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (t *viewerSession) applyInput(ctx context.Context) error {
	for {
		kind, message, err := t.conn.Read(ctx)
		if err != nil {
			return err
		}
		if kind == websocket.MessageBinary {
			_, err = t.viewer.Write(message)
		} else {
			err = t.applyControl(message)
		}
		// If the terminal has gone, sendOutput says how, once it has sent the rest.
		if api.HasCode(err, api.CodeInvalidRequest) {
			return err
		}
	}
}

func (t *viewerSession) applyControl(message []byte) error {
	var control api.TerminalControl
	if err := json.Unmarshal(message, &control); err != nil {
		return api.Errorf(api.CodeInvalidRequest, "a text message must be a JSON control; send keys as binary messages")
	}
	if control.Ack > 0 {
		t.unacked.Add(-min(int64(control.Ack), t.unacked.Load()))
		select {
		case t.acked <- struct{}{}:
		default:
		}
	}
	if control.Rows > 0 {
		return t.viewer.Resize(spawnerproto.Size{Columns: control.Columns, Rows: control.Rows})
	}
	return nil
}

func closeSocket(conn *websocket.Conn, cause error) {
	status, reason := websocket.StatusServiceRestart, "the connection to the terminal was lost"
	if known, ok := errors.AsType[*api.Error](cause); ok {
		if reason = known.Message; known.Code != api.CodeUnavailable {
			status = websocket.StatusPolicyViolation
		}
	} else if errors.Is(cause, io.EOF) {
		status, reason = websocket.StatusNormalClosure, "detached, or the agent has ended"
	}
	_ = conn.Close(status, clip.Start(reason, reasonBytes)) // the viewer may have gone
}
