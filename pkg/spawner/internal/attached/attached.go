// Package attached runs workers that talk over a connection. None outlives its
// client's lifeline or the spawner, and nothing of one reaches the disk.
package attached

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/proctree"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/shim"
)

// Workers are the attached workers whose lifelines are open.
type Workers struct {
	pool *cgroup.Pool

	mu    sync.Mutex
	byKey map[spawnerproto.Key]*worker
}

type worker struct {
	shim  *shim.Handle
	pipes *shim.Pipes
	ended chan struct{}
}

// New returns an empty set.
func New(pool *cgroup.Pool) *Workers {
	return &Workers{pool: pool, byKey: map[spawnerproto.Key]*worker{}}
}

// Start serves [spawnerproto.StartStream]. It returns once the worker has ended and
// the client has let go, since until then there may be output left to read.
func (ws *Workers) Start(ctx context.Context, request spawnerproto.StartRequest, upgrade transport.Upgrade) error {
	if err := request.Check(); err != nil {
		return err
	}
	pipes, stdio, err := shim.NewPipes()
	if err != nil {
		return err
	}
	defer pipes.Close()
	place, _ := ws.pool.Place(ctx) // without one, the shim alone tracks descendants
	handle, err := shim.StartAttached(place, request, stdio)
	stdio.Close()
	if err != nil {
		return err
	}
	w := &worker{shim: handle, pipes: pipes, ended: make(chan struct{})}
	defer ws.register(request.Key, w)()

	lifeline, err := upgrade()
	if err != nil {
		handle.Stop()
		handle.Wait()
		return err
	}
	return w.supervise(ctx, lifeline)
}

func (w *worker) supervise(ctx context.Context, lifeline *transport.Conn) error {
	defer context.AfterFunc(ctx, func() { _ = lifeline.Close() })()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		_, _ = io.Copy(io.Discard, lifeline)
		w.shim.Stop()
	})
	exit := w.shim.Wait()
	close(w.ended)
	exit.Stderr = w.pipes.FinalStderr()
	return json.NewEncoder(lifeline).Encode(exit)
}

// Stdio serves [spawnerproto.StdioStream]. When one side stops reading, what the
// other still writes is dropped, so that neither blocks or gets SIGPIPE as it ends.
func (ws *Workers) Stdio(ctx context.Context, key spawnerproto.Key, upgrade transport.Upgrade) error {
	w, err := ws.find(key)
	if err != nil {
		return err
	}
	conn, err := upgrade()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var relays sync.WaitGroup
	relays.Go(func() { pipe(w.pipes.In, conn, w.pipes.In.Close) })
	relays.Go(func() { pipe(conn, w.pipes.Out, conn.CloseWrite) })
	relays.Wait()
	return nil
}

func pipe(to io.Writer, from io.Reader, sendEOF func() error) {
	_, _ = io.Copy(to, from)
	_ = sendEOF()
	_, _ = io.Copy(io.Discard, from)
}

// Usage serves [spawnerproto.UsageMethod].
func (ws *Workers) Usage(_ context.Context, key spawnerproto.Key) (spawnerproto.Usage, error) {
	w, err := ws.find(key)
	if err != nil {
		return spawnerproto.Usage{}, err
	}
	usage := spawnerproto.Usage{Stderr: w.pipes.Stderr()}
	select {
	case <-w.ended: // the shim's number may now be another's
	default:
		for _, process := range proctree.Descendants(w.shim.PID()) {
			usage.Memory += process.Memory
			usage.Processes++
		}
	}
	return usage, nil
}

func (ws *Workers) register(key spawnerproto.Key, w *worker) (unregister func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byKey[key] = w
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		delete(ws.byKey, key)
	}
}

func (ws *Workers) find(key spawnerproto.Key) (*worker, error) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w, ok := ws.byKey[key]
	if !ok {
		return nil, api.Errorf(api.CodeWorkerFailed, "the worker is gone: it was closed, or the spawner has restarted")
	}
	return w, nil
}
