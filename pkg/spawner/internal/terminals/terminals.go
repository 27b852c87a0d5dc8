// Package terminals runs workers in tmux. A terminal is a spooled worker whose shim
// is the command of a pane, so it is started once, ended and lost just as those are.
// Nothing that a viewer does, or fails to do, ends it.
package terminals

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/shim"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spooled"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/tmux"
)

// hangupTimeout is how long a shim may take to end its worker once tmux has gone.
const hangupTimeout = 30 * time.Second

// Terminals are those under one folder.
type Terminals struct{ *spooled.Workers }

// New returns the terminals under root.
func New(root string, pool *cgroup.Pool) *Terminals { return &Terminals{spooled.New(root, pool)} }

// Launch serves [spawnerproto.LaunchMethod].
func (ts *Terminals) Launch(ctx context.Context, request spawnerproto.LaunchRequest) (spawnerproto.Worker, error) {
	request.Size = usable(request.Size, spawnerproto.Size{Columns: 160, Rows: 48})
	return ts.StartOnce(ctx, request.StartRequest, func(place cgroup.Place, dir spool.Dir) error {
		return shim.StartTerminal(ctx, place, request, dir)
	})
}

// Inspect serves [spawnerproto.TerminalMethod].
func (ts *Terminals) Inspect(ctx context.Context, key spawnerproto.Key) (spawnerproto.Terminal, error) {
	worker, dir, err := ts.Describe(ctx, key)
	if err != nil {
		return spawnerproto.Terminal{}, err
	}
	terminal := spawnerproto.Terminal{ID: worker.ID, StartedAt: worker.StartedAt, Exit: worker.Exit}
	if worker.Exit != nil {
		screen, err := dir.ReadOutput(0, worker.Output)
		terminal.Screen = string(screen)
		return terminal, err
	}
	pane, err := tmux.Server(dir).Look(ctx)
	if err != nil {
		// Most likely the server has just gone, and the worker is about to follow.
		ctx, cancel := context.WithTimeout(ctx, hangupTimeout)
		defer cancel()
		if ended, waitErr := ts.AwaitExit(ctx, key); waitErr == nil {
			return ended, nil
		}
	}
	terminal.Screen, terminal.Size = pane.Screen, pane.Size
	return terminal, err
}

// AwaitExit serves [spawnerproto.AwaitExitMethod].
func (ts *Terminals) AwaitExit(ctx context.Context, key spawnerproto.Key) (spawnerproto.Terminal, error) {
	for request := (spawnerproto.ReadRequest{Key: key}); ; {
		chunk, err := ts.Read(ctx, request)
		if err != nil {
			return spawnerproto.Terminal{}, err
		}
		if chunk.Exit != nil {
			return ts.Inspect(ctx, key)
		}
		request.Offset += int64(len(chunk.Data))
	}
}

// StopTerminal serves [spawnerproto.StopTerminalMethod].
func (ts *Terminals) StopTerminal(ctx context.Context, key spawnerproto.Key) (spawnerproto.Terminal, error) {
	if _, err := ts.Stop(ctx, key); err != nil {
		return spawnerproto.Terminal{}, err
	}
	return ts.Inspect(ctx, key)
}

// server is for a key that has been checked.
func (ts *Terminals) server(key spawnerproto.Key) tmux.Server {
	dir, _ := ts.Dir(key)
	return tmux.Server(dir)
}

// usable keeps a terminal from collapsing, as when a hidden browser tab reports
// no size, and from taking memory without bound.
func usable(size, otherwise spawnerproto.Size) spawnerproto.Size {
	const leastColumns, leastRows, most = 20, 5, 1000
	if size.Columns < leastColumns || size.Rows < leastRows {
		return otherwise
	}
	return spawnerproto.Size{Columns: min(size.Columns, most), Rows: min(size.Rows, most)}
}
