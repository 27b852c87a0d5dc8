package spawnerproto

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The calls about terminals. A terminal is a worker in a tmux session, on a tmux
// server of its own. It outlives every Firefly program, and each call may be repeated.
const (
	LaunchMethod          transport.Method[LaunchRequest, Worker] = "/v1/terminals/launch"
	TerminalMethod        transport.Method[Key, Terminal]         = "/v1/terminals/inspect"
	AwaitExitMethod       transport.Method[Key, Terminal]         = "/v1/terminals/await-exit"
	StopTerminalMethod    transport.Method[Key, Terminal]         = "/v1/terminals/stop"
	ListTerminalsMethod   transport.Method[ListRequest, []Worker] = "/v1/terminals/list"
	ReleaseTerminalMethod transport.Method[Key, transport.None]   = "/v1/terminals/release"
	// ViewStream carries a JSON [ViewInput] at a time to the spawner, and terminal output back.
	// That is in HTTP's chunked coding, whose last chunk tells a detach from a lost connection.
	ViewStream transport.Stream[ViewRequest] = "/v1/terminals/view"
)

// Size is a terminal's, in characters.
type Size struct {
	Columns int `json:"columns"`
	Rows    int `json:"rows"`
}

// LaunchRequest asks for a terminal.
type LaunchRequest struct {
	StartRequest
	// Size lasts until the first viewer attaches. Zero means 160 by 48.
	Size Size `json:"size,omitzero"`
}

// Terminal is what a terminal shows.
type Terminal struct {
	ID        string    `json:"id"`
	StartedAt time.Time `json:"started_at"`
	// Exit is nil while the worker lives.
	Exit *Exit `json:"exit,omitempty"`
	// Screen is plain text: what is visible now, or what was when the worker ended.
	Screen string `json:"screen,omitempty"`
	// Size is set only while the worker lives.
	Size Size `json:"size,omitzero"`
}

// ViewRequest attaches a viewer.
type ViewRequest struct {
	Key
	// A Size too small to use, such as zero, leaves the terminal's as it is.
	Size Size `json:"size,omitzero"`
	// Term is the viewer's $TERM. One that is empty or unknown here means xterm-256color.
	Term string `json:"term,omitempty"`
}

// ViewInput is what a viewer does.
type ViewInput struct {
	Keys   []byte `json:"keys,omitempty"`
	Resize Size   `json:"resize,omitzero"`
}

// Launch starts a worker in a terminal, with TERM added to its environment. If the
// ID has been launched and not released, it starts nothing and describes that worker.
//
// Like the calls about spooled workers, those about terminals wait out a restart of
// the spawner, and fail with not_found for an ID that never started.
func (c *Client) Launch(ctx context.Context, id string, spec Spec, size Size) (Worker, error) {
	return persist(ctx, c, LaunchMethod, LaunchRequest{StartRequest: StartRequest{Key: c.key(id), Spec: spec}, Size: size})
}

// Terminal only looks.
func (c *Client) Terminal(ctx context.Context, id string) (Terminal, error) {
	return persist(ctx, c, TerminalMethod, c.key(id))
}

// AwaitExit returns once the terminal's worker has ended. It costs nothing meanwhile.
func (c *Client) AwaitExit(ctx context.Context, id string) (Terminal, error) {
	return persist(ctx, c, AwaitExitMethod, c.key(id))
}

// StopTerminal ends the worker and all its descendants, if it lives.
func (c *Client) StopTerminal(ctx context.Context, id string) (Terminal, error) {
	return persist(ctx, c, StopTerminalMethod, c.key(id))
}

// Terminals describes the controller's terminals that have not been released.
func (c *Client) Terminals(ctx context.Context) ([]Worker, error) {
	return persist(ctx, c, ListTerminalsMethod, ListRequest{Controller: c.controller})
}

// ReleaseTerminal ends the worker if it lives, and deletes its record. An unknown ID is no error.
func (c *Client) ReleaseTerminal(ctx context.Context, id string) error {
	_, err := persist(ctx, c, ReleaseTerminalMethod, c.key(id))
	return err
}

// Viewer is attached to a terminal. Write types. Read gives its output, and then
// [io.EOF] if the viewer has detached or the worker has ended, and another error if the
// connection was lost. A slow reader holds up nobody: tmux skips output for it and redraws.
// The output may set the clipboard, and never asks for it.
type Viewer struct {
	conn    *transport.Conn
	output  io.Reader
	writing sync.Mutex
}

// View attaches a viewer. The context bounds only the attaching.
func (c *Client) View(ctx context.Context, id string, size Size, term string) (*Viewer, error) {
	conn, err := ViewStream.Open(ctx, c.rpc, ViewRequest{Key: c.key(id), Size: size, Term: term})
	if err != nil {
		return nil, err
	}
	return &Viewer{conn: conn, output: &clipboardGuard{from: httputil.NewChunkedReader(conn)}}, nil
}

func (v *Viewer) Read(p []byte) (int, error) { return v.output.Read(p) }

func (v *Viewer) Write(keys []byte) (int, error) {
	if err := v.send(ViewInput{Keys: keys}); err != nil {
		return 0, err
	}
	return len(keys), nil
}

// Resize tells the terminal of the viewer's new size.
func (v *Viewer) Resize(size Size) error { return v.send(ViewInput{Resize: size}) }

// Close detaches. The worker goes on.
func (v *Viewer) Close() error { return v.conn.Close() }

func (v *Viewer) send(input ViewInput) error {
	v.writing.Lock()
	defer v.writing.Unlock()
	return json.NewEncoder(v.conn).Encode(input)
}
