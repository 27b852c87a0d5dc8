package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// keysPerMessage keeps a long paste under the service's bound on one message.
const keysPerMessage = 32 << 10

// Terminals yields the agents' terminals, newest first.
func (c *Client) Terminals(ctx context.Context) iter.Seq2[api.Terminal, error] {
	return all[api.Terminal](ctx, c, route("terminals"), nil)
}

// Terminal returns a terminal with its screen. An agent's ID or name will do for the ID.
func (c *Client) Terminal(ctx context.Context, id string) (api.Terminal, error) {
	return get[api.Terminal](ctx, c, route("terminals", id), nil)
}

// Display describes a viewer's own terminal.
type Display struct {
	Columns, Rows int
	// Term is its $TERM; by default xterm-256color.
	Term string
}

// Viewer is attached to a terminal. One goroutine may read while others write or resize.
//
// Read returns [io.EOF] once the viewer has detached or the agent has ended. After
// an error with [api.CodeUnavailable], attaching again may succeed.
type Viewer struct {
	ctx    context.Context
	conn   *websocket.Conn
	unread []byte
}

// AttachTerminal attaches a viewer, until ctx ends or it is closed. Neither stops the agent.
func (c *Client) AttachTerminal(ctx context.Context, id string, display Display) (*Viewer, error) {
	ticket, err := post[api.TerminalTicket](ctx, c, route("terminals", id, "tickets"), nil)
	if err != nil {
		return nil, err
	}
	conn, _, err := websocket.Dial(ctx, c.base+api.TerminalSocketPath, &websocket.DialOptions{HTTPClient: c.http}) //nolint:bodyclose // Dial owns it
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	conn.SetReadLimit(api.TerminalWindow)
	v := &Viewer{ctx: ctx, conn: conn}
	err = v.control(api.TerminalControl{Ticket: ticket.Ticket, Term: display.Term, Columns: display.Columns, Rows: display.Rows})
	if err == nil {
		err = v.receive() // a terminal draws itself at once, so this finds any refusal
	}
	if err != nil {
		_ = conn.CloseNow()
		return nil, err
	}
	return v, nil
}

// Read gives the terminal's output, escape sequences included.
func (v *Viewer) Read(p []byte) (int, error) {
	for len(v.unread) == 0 {
		if err := v.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(p, v.unread)
	v.unread = v.unread[n:]
	return n, nil
}

func (v *Viewer) receive() (err error) {
	if _, v.unread, err = v.conn.Read(v.ctx); err != nil {
		return v.explain(err)
	}
	_ = v.control(api.TerminalControl{Ack: len(v.unread)}) // the next read says why, if this fails
	return nil
}

// Write types keys into the terminal.
func (v *Viewer) Write(keys []byte) (int, error) {
	for message := range slices.Chunk(keys, keysPerMessage) {
		if err := v.conn.Write(v.ctx, websocket.MessageBinary, message); err != nil {
			return 0, v.explain(err)
		}
	}
	return len(keys), nil
}

// Resize tells the terminal of the viewer's new size.
func (v *Viewer) Resize(columns, rows int) error {
	return v.control(api.TerminalControl{Columns: columns, Rows: rows})
}

// Close detaches.
func (v *Viewer) Close() error { return v.conn.Close(websocket.StatusNormalClosure, "") }

func (v *Viewer) control(message api.TerminalControl) error {
	if err := wsjson.Write(v.ctx, v.conn, message); err != nil {
		return v.explain(err)
	}
	return nil
}

func (v *Viewer) explain(err error) error {
	closed, told := errors.AsType[websocket.CloseError](err)
	switch {
	case v.ctx.Err() != nil:
		return v.ctx.Err()
	case !told:
		return api.Errorf(api.CodeUnavailable, "the connection to the service was lost")
	case closed.Code == websocket.StatusNormalClosure:
		return io.EOF
	case closed.Code == websocket.StatusServiceRestart:
		return api.Errorf(api.CodeUnavailable, "%s", closed.Reason)
	}
	return api.Errorf(api.CodeForbidden, "%s", closed.Reason)
}
