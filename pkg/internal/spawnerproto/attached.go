package spawnerproto

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// maxExit bounds the spawner's report of an exit.
const maxExit = 1 << 20

// Process is an attached worker. Read is its stdout and Write its stdin. Always
// call Close, also after it has ended.
type Process struct {
	client   *Client
	key      Key
	lifeline *transport.Conn
	stdio    *transport.Conn
	done     chan struct{}
	exit     Exit // set before done is closed
}

// Start starts an attached worker. The context bounds only the start. A missing
// program is an error with the code cli_not_installed.
func (c *Client) Start(ctx context.Context, spec Spec) (*Process, error) {
	key := c.key("attached-" + rand.Text()[:12])
	lifeline, err := StartStream.Open(ctx, c.rpc, StartRequest{Key: key, Spec: spec})
	if err != nil {
		return nil, err
	}
	stdio, err := StdioStream.Open(ctx, c.rpc, key)
	if err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	p := &Process{client: c, key: key, lifeline: lifeline, stdio: stdio, done: make(chan struct{})}
	go p.awaitExit()
	return p, nil
}

func (p *Process) awaitExit() {
	defer close(p.done)
	if json.NewDecoder(io.LimitReader(p.lifeline, maxExit)).Decode(&p.exit) != nil {
		p.exit = Exit{Cause: Lost, Code: -1}
	}
}

func (p *Process) Read(b []byte) (int, error)  { return p.stdio.Read(b) }
func (p *Process) Write(b []byte) (int, error) { return p.stdio.Write(b) }

// CloseWrite closes the worker's stdin.
func (p *Process) CloseWrite() error { return p.stdio.CloseWrite() }

// Done is closed once the worker has ended. Its output may still be unread.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until the worker has ended.
func (p *Process) Wait() Exit {
	<-p.done
	return p.exit
}

// Usage measures the worker. It costs a scan of the process table.
func (p *Process) Usage(ctx context.Context) (Usage, error) {
	return UsageMethod.Call(ctx, p.client.rpc, p.key)
}

// Close interrupts Read and Write, ends the worker, and waits for that: at most
// about its grace period. It may be called repeatedly and concurrently.
func (p *Process) Close() error {
	// Each of these fails only when the connection is already closed.
	_ = p.lifeline.CloseWrite()
	_ = p.stdio.Close()
	<-p.done
	_ = p.lifeline.Close()
	return nil
}

// LentFile is at its path until it is closed.
type LentFile struct {
	Path string
	io.Closer
}

// Lend puts a file in the spawner's memory. The context bounds only that.
func (c *Client) Lend(ctx context.Context, request LendRequest) (LentFile, error) {
	conn, err := LendStream.Open(ctx, c.rpc, request)
	if err != nil {
		return LentFile{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	file := LentFile{Closer: conn}
	if err := json.NewDecoder(conn).Decode(&file.Path); err != nil {
		_ = conn.Close()
		return LentFile{}, err
	}
	return file, nil
}
