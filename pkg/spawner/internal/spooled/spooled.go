// Package spooled runs workers that outlive the spawner. It remembers nothing:
// every answer comes from a worker's spool and its shim, so a spawner that has just
// started knows as much as the one before it.
package spooled

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/keylock"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/shim"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
)

const (
	chunkBytes = 1 << 20
	// startTries bounds the shims for one worker, in case each dies at once.
	startTries = 3
)

// Workers are the spooled workers under one folder, as CONTROLLER/ID.
type Workers struct {
	root string
	pool *cgroup.Pool
	// starting keeps a worker that is being started from being started again, or taken for absent.
	starting keylock.Locks
}

// New returns the workers under root.
func New(root string, pool *cgroup.Pool) *Workers { return &Workers{root: root, pool: pool} }

// Dir is the folder of the worker with the key.
func (ws *Workers) Dir(key spawnerproto.Key) (spool.Dir, error) {
	return spool.Dir(filepath.Join(ws.root, key.Controller, key.ID)), key.Check()
}

// Spawn serves [spawnerproto.SpawnMethod].
func (ws *Workers) Spawn(ctx context.Context, request spawnerproto.StartRequest) (spawnerproto.Worker, error) {
	start := func(place cgroup.Place, dir spool.Dir) error {
		// Bound here, the socket answers from before the shim exists until it is gone.
		listener, err := transport.ListenUnix(ctx, dir.Socket())
		if err != nil {
			return err
		}
		defer listener.Close()
		return shim.StartSpooled(place, request, dir, listener)
	}
	// After a shim's death, the next try finds the worker lost, or starts it if nothing had begun.
	for try := 1; ; try++ {
		worker, err := ws.StartOnce(ctx, request, start)
		if _, died := errors.AsType[shim.DiedError](err); !died || try == startTries {
			return worker, err
		}
	}
}

// StartOnce calls start with an empty folder, unless the worker has already been started.
func (ws *Workers) StartOnce(ctx context.Context, request spawnerproto.StartRequest, start func(cgroup.Place, spool.Dir) error) (spawnerproto.Worker, error) {
	if err := request.Check(); err != nil {
		return spawnerproto.Worker{}, err
	}
	dir, unlock, err := ws.lock(ctx, request.Key)
	if err != nil {
		return spawnerproto.Worker{}, err
	}
	defer unlock()
	if worker, err := describe(ctx, dir); !api.HasCode(err, api.CodeNotFound) {
		return worker, err
	}
	if err := errors.Join(dir.Remove(), os.MkdirAll(string(dir), 0o700)); err != nil {
		return spawnerproto.Worker{}, err
	}
	place, _ := ws.pool.Place(ctx) // without one, the shim alone tracks descendants
	if err := start(place, dir); err != nil {
		return spawnerproto.Worker{}, err
	}
	return describe(ctx, dir)
}

// Describe returns a worker and its folder.
func (ws *Workers) Describe(ctx context.Context, key spawnerproto.Key) (spawnerproto.Worker, spool.Dir, error) {
	dir, unlock, err := ws.lock(ctx, key)
	if err != nil {
		return spawnerproto.Worker{}, "", err
	}
	defer unlock()
	worker, err := describe(ctx, dir)
	return worker, dir, err
}

func (ws *Workers) lock(ctx context.Context, key spawnerproto.Key) (dir spool.Dir, unlock func(), err error) {
	if dir, err = ws.Dir(key); err == nil {
		unlock, err = ws.starting.Lock(ctx, string(dir))
	}
	return dir, unlock, err
}

// Send serves [spawnerproto.SendMethod].
func (ws *Workers) Send(ctx context.Context, request spawnerproto.SendRequest) (transport.None, error) {
	dir, err := ws.Dir(request.Key)
	if err == nil {
		_, err = ask(ctx, dir, shim.SendMethod, request.Input)
	}
	return transport.None{}, err
}

// Read serves [spawnerproto.ReadMethod].
func (ws *Workers) Read(ctx context.Context, request spawnerproto.ReadRequest) (spawnerproto.Chunk, error) {
	dir, err := ws.Dir(request.Key)
	if err != nil {
		return spawnerproto.Chunk{}, err
	}
	for {
		// The exit is learned first, so that no output can be written after the read below.
		exit, err := ask(ctx, dir, shim.AwaitMethod, request.Offset)
		if err != nil {
			return spawnerproto.Chunk{}, err
		}
		data, err := dir.ReadOutput(request.Offset, chunkBytes)
		if len(data) == chunkBytes {
			exit = nil
		}
		if err != nil || len(data) > 0 || exit != nil {
			chunk := spawnerproto.Chunk{Data: data, Exit: exit, SinceOutput: dir.SinceOutput()}
			if exit != nil && !exit.EndedAt.IsZero() {
				chunk.SinceExit = time.Since(exit.EndedAt)
			}
			return chunk, err
		}
	}
}

// Stop serves [spawnerproto.StopMethod].
func (ws *Workers) Stop(ctx context.Context, key spawnerproto.Key) (spawnerproto.Exit, error) {
	dir, unlock, err := ws.lock(ctx, key)
	if err != nil {
		return spawnerproto.Exit{}, err
	}
	defer unlock()
	return stop(ctx, dir, spawnerproto.Stopped)
}

// Release serves [spawnerproto.ReleaseMethod].
func (ws *Workers) Release(ctx context.Context, key spawnerproto.Key) (transport.None, error) {
	dir, unlock, err := ws.lock(ctx, key)
	if err != nil {
		return transport.None{}, err
	}
	defer unlock()
	if _, err := stop(ctx, dir, spawnerproto.Stopped); err != nil && !api.HasCode(err, api.CodeNotFound) {
		return transport.None{}, err
	}
	return transport.None{}, dir.Remove()
}

// List serves [spawnerproto.ListMethod].
func (ws *Workers) List(ctx context.Context, request spawnerproto.ListRequest) ([]spawnerproto.Worker, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	dirs, err := ws.dirs(request.Controller)
	var workers []spawnerproto.Worker
	for _, dir := range dirs {
		worker, err := describe(ctx, dir)
		switch {
		case err == nil:
			workers = append(workers, worker)
		case ctx.Err() != nil:
			return nil, err
		case !api.HasCode(err, api.CodeNotFound): // one damaged spool must not hide the rest
			slog.WarnContext(ctx, "skipped an unreadable spool", "spool", dir, "error", err)
		}
	}
	return workers, err
}

// EndAll ends the workers of every controller, and records the cause.
func (ws *Workers) EndAll(ctx context.Context, cause spawnerproto.Cause) error {
	dirs, err := ws.dirs("*")
	var group errgroup.Group
	for _, dir := range dirs {
		group.Go(func() error {
			if _, err := stop(ctx, dir, cause); !api.HasCode(err, api.CodeNotFound) {
				return err
			}
			return nil
		})
	}
	return errors.Join(err, group.Wait())
}

func (ws *Workers) dirs(controllerPattern string) ([]spool.Dir, error) {
	names, err := fs.Glob(os.DirFS(ws.root), controllerPattern+"/*")
	var dirs []spool.Dir
	for _, name := range names {
		dirs = append(dirs, spool.Dir(filepath.Join(ws.root, name)))
	}
	return dirs, err
}
