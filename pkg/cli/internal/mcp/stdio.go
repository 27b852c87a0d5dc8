package mcp

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// lastAnswers is how long calls may still be answered after the input has ended.
	lastAnswers = 2 * time.Second
	// maxMessageBytes is above limits.request_body, so that the daemon refuses a large call and the session goes on.
	maxMessageBytes = 256 << 20
)

// stdio is the SDK's transport, except that the end of the input does not at once
// drop the calls before it. So a script can pipe requests in and read the answers.
type stdio struct {
	in  io.Reader
	out io.Writer
}

func (s *stdio) Connect(ctx context.Context) (mcp.Connection, error) {
	plain := mcp.IOTransport{Reader: io.NopCloser(s.in), Writer: unclosed{s.out}, MaxLineLength: maxMessageBytes}
	connection, err := plain.Connect(ctx)
	return &draining{Connection: connection, answered: make(chan struct{}, 1)}, err
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

type draining struct {
	mcp.Connection
	// owed counts the calls that have been read and not answered.
	owed     atomic.Int64
	answered chan struct{}
}

func (d *draining) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		d.owed.Add(1)
	}
	if errors.Is(err, io.EOF) {
		d.drain()
	}
	return message, err
}

func (d *draining) drain() {
	deadline := time.After(lastAnswers)
	for d.owed.Load() > 0 {
		select {
		case <-d.answered:
		case <-deadline:
			return
		}
	}
}

func (d *draining) Write(ctx context.Context, message jsonrpc.Message) error {
	err := d.Connection.Write(ctx, message)
	if _, ok := message.(*jsonrpc.Response); ok {
		d.owed.Add(-1)
		select {
		case d.answered <- struct{}{}:
		default:
		}
	}
	return err
}
