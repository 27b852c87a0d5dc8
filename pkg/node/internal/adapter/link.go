package adapter

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"time"
)

const (
	// linkTimeout bounds one use of a link.
	linkTimeout = 20 * time.Second
	maxExchange = 16 << 20
)

// Op is what is asked of a runtime.
type Op string

// The operations.
const (
	// OpSubmit hands Text to Session.
	OpSubmit Op = "submit"
	// OpHolds asks whether Delivery may yet enter Session. Before the answer is no,
	// any evidence that it already has is in the journal.
	OpHolds Op = "holds"
	// OpBind checks that Session is the runtime's.
	OpBind Op = "bind"
)

// Request is one operation.
type Request struct {
	Op       Op     `json:"op"`
	Session  string `json:"session"`
	Delivery string `json:"delivery,omitempty"`
	Text     string `json:"text,omitempty"`
	// Idle is whether the journal last showed the runtime so.
	Idle bool `json:"idle,omitempty"`
}

// Reply is a runtime's answer.
type Reply struct {
	// Refusal says why the operation certainly had no effect.
	Refusal string `json:"refusal,omitempty"`
	Holds   bool   `json:"holds,omitempty"`
}

// Exchange makes one request on a new connection to an endpoint. After an error its effect is unknown.
type Exchange func(conn net.Conn, endpoint Endpoint, request Request) (Reply, error)

// Dial connects to an endpoint, which is sent nothing until an [Exchange].
func Dial(ctx context.Context, endpoint Endpoint) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: linkTimeout}).DialContext(ctx, "unix", endpoint.Socket)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(linkTimeout)) // It fails only on a closed connection.
	return conn, nil
}

// Ask is the [Exchange] of an endpoint that is Firefly's own: a line of JSON each way.
func Ask(conn net.Conn, _ Endpoint, request Request) (reply Reply, err error) {
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return Reply{}, err
	}
	err = json.NewDecoder(io.LimitReader(conn, maxExchange)).Decode(&reply)
	return reply, err
}

// Serve answers [Ask] until the listener is closed. It takes one request at a time,
// so a question is never answered before an earlier submission has had its effect.
// If answer fails, the asker gets no reply.
func Serve(listener net.Listener, answer func(context.Context, Request) (Reply, error)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), linkTimeout)
		_ = conn.SetDeadline(time.Now().Add(linkTimeout))
		var request Request
		if json.NewDecoder(io.LimitReader(conn, maxExchange)).Decode(&request) == nil {
			if reply, err := answer(ctx, request); err == nil {
				_ = json.NewEncoder(conn).Encode(reply)
			}
		}
		cancel()
		_ = conn.Close()
	}
}
