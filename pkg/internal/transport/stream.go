package transport

import (
	"bufio"
	"context"
	"net"
	"net/http"
)

const upgradeProtocol = "firefly-stream"

// Stream is the path of a call that turns its connection into a two-way byte stream.
type Stream[In any] string

// Conn is an upgraded connection.
type Conn struct {
	net.Conn
	// buffered may hold bytes that arrived together with the handshake.
	buffered *bufio.Reader
}

func (c *Conn) Read(p []byte) (int, error) { return c.buffered.Read(p) }

// CloseWrite gives the other end an EOF, and leaves reading open.
func (c *Conn) CloseWrite() error { return closeWrite(c.Conn) }

// Open makes the call. The context bounds only the handshake.
func (s Stream[In]) Open(ctx context.Context, client *Client, in In) (*Conn, error) {
	request, err := newRequest(ctx, string(s), in)
	if err != nil {
		return nil, err
	}
	client.service.stamp(request.Header)
	markUpgrade(request.Header)
	watched, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer client.pool.guard(watched, giveUp)()
	raw, err := client.dial(ctx)
	if err != nil {
		return nil, client.unreachable(ctx, err)
	}
	conn := &Conn{Conn: raw, buffered: bufio.NewReader(raw)}
	keepOpen := context.AfterFunc(watched, func() { _ = raw.Close() })
	err = client.handshake(conn, request)
	if !keepOpen() {
		return nil, client.unreachable(ctx, context.Cause(watched))
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

func (c *Client) handshake(conn *Conn, request *http.Request) error {
	if err := request.Write(conn); err != nil {
		return c.unreachable(request.Context(), err)
	}
	response, err := http.ReadResponse(conn.buffered, request)
	if err != nil {
		return c.unreachable(request.Context(), err)
	}
	defer response.Body.Close()
	if err := c.service.check(response.Header); err != nil {
		return err
	}
	if response.StatusCode != http.StatusSwitchingProtocols {
		return c.refusal(request, response)
	}
	return nil
}

// Upgrade accepts a stream. The connection is closed when the handler returns.
type Upgrade func() (*Conn, error)

// Handle serves the stream. An error that serve returns before it calls upgrade
// goes to the caller. From then on ctx ends only when the service stops, and serve
// must return soon after.
func (s Stream[In]) Handle(mux *http.ServeMux, serve func(ctx context.Context, in In, upgrade Upgrade) error) {
	mux.HandleFunc("POST "+string(s), func(w http.ResponseWriter, r *http.Request) {
		in, err := readArgument[In](w, r)
		if err != nil {
			writeError(w, err)
			return
		}
		var conn *Conn
		err = serve(r.Context(), in, func() (*Conn, error) {
			raw, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				return nil, err
			}
			// The caller sends nothing until it has the answer, so the server's buffer is
			// empty. Reading through that buffer would cancel ctx at the first EOF.
			conn = &Conn{Conn: raw, buffered: bufio.NewReader(raw)}
			markUpgrade(w.Header())
			answer := http.Response{StatusCode: http.StatusSwitchingProtocols, ProtoMajor: 1, ProtoMinor: 1, Header: w.Header()}
			return conn, answer.Write(raw)
		})
		if conn != nil {
			_ = conn.Close()
		} else if err != nil {
			writeError(w, err)
		}
	})
}

func markUpgrade(header http.Header) {
	header.Set("Connection", "Upgrade")
	header.Set("Upgrade", upgradeProtocol)
}
