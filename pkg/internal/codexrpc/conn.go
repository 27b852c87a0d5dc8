package codexrpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"sync"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"
)

// ErrClosed is the error of a call on a connection that has ended. [Conn.Err] says why it did.
var ErrClosed = jsonrpc2.ErrClosed

// Error is the server's refusal of a request.
type Error = jsonrpc2.Error

// RequestID identifies a request from the server.
type RequestID = jsonrpc2.ID

// Message is a notification, or a request from the server.
type Message struct {
	Method string
	Params json.RawMessage
	// ID is nil for a notification.
	ID *RequestID
}

// Conn is a client's connection to an app-server. It is safe for concurrent use.
type Conn struct {
	rpc    *jsonrpc2.Conn
	stream *watchedStream
	// sending is held around each write, since the stream has the params of the one under way.
	sending sync.Mutex
}

// Connect speaks the protocol on stream until [Conn.Close]. It calls handle for
// each message in order, on the goroutine that reads, so handle must not make a call.
func Connect(stream jsonrpc2.ObjectStream, handle func(Message)) *Conn {
	watched := &watchedStream{ObjectStream: stream, handle: handle}
	// The library logs each answer that comes after its caller gave up, which is routine here.
	quiet := jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
	return &Conn{stream: watched, rpc: jsonrpc2.NewConn(context.Background(), watched, handler(handle), quiet)}
}

// Call sends a request and decodes its answer into result, unless that is nil.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	c.sending.Lock()
	c.stream.params = params
	answer, err := c.rpc.DispatchCall(ctx, method, nil)
	c.stream.params = nil
	c.sending.Unlock()
	if err != nil {
		return err
	}
	return answer.Wait(ctx, result)
}

// Notify sends a notification.
func (c *Conn) Notify(ctx context.Context, method string) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.rpc.Notify(ctx, method, nil)
}

// Reply answers a request from the server.
func (c *Conn) Reply(ctx context.Context, id RequestID, result any) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.rpc.Reply(ctx, id, result)
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.rpc.DisconnectNotify() }

// Err returns what ended the reading, or nil while it goes on.
func (c *Conn) Err() error {
	if err := c.stream.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Close ends the connection and closes its stream.
func (c *Conn) Close() error {
	if err := c.rpc.Close(); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

type handler func(Message)

func (h handler) Handle(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) {
	message := Message{Method: request.Method}
	if request.Params != nil {
		message.Params = *request.Params
	}
	if !request.Notif {
		message.ID = &request.ID
	}
	h(message)
}

// watchedStream keeps the read error, which the library only logs. It also hands
// notifications over itself: they are nearly all of the traffic, and the library
// would decode each one into maps and encode it again.
type watchedStream struct {
	jsonrpc2.ObjectStream
	handle  func(Message)
	failure atomic.Pointer[error]
	// params are those of the request that is being written. The library would encode them four times.
	params any
}

func (s *watchedStream) WriteObject(v any) error {
	if s.params == nil {
		return s.ObjectStream.WriteObject(v)
	}
	var request map[string]any
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &request)
	}
	if err != nil {
		return err
	}
	request["params"] = s.params
	return s.ObjectStream.WriteObject(request)
}

func (s *watchedStream) ReadObject(v any) error {
	err := s.readUpToCall(v)
	if err != nil {
		s.failure.Store(&err)
	}
	return err
}

// readUpToCall decodes the next request or response into v.
func (s *watchedStream) readUpToCall(v any) error {
	for {
		var frame struct {
			ID     json.RawMessage `json:"id,omitempty"`
			Method string          `json:"method,omitempty"`
			Params json.RawMessage `json:"params,omitempty"`
			Result json.RawMessage `json:"result,omitempty"`
			Error  json.RawMessage `json:"error,omitempty"`
		}
		if err := s.ObjectStream.ReadObject(&frame); err != nil {
			return err
		}
		if frame.ID == nil && frame.Method != "" {
			s.handle(Message{Method: frame.Method, Params: frame.Params})
			continue
		}
		data, err := json.Marshal(frame)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, v)
	}
}
