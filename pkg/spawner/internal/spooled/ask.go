package spooled

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/shim"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
)

// ask makes a call on the worker's shim, if that lives. It returns the worker's
// exit, which is nil while the worker runs.
func ask[In any](ctx context.Context, dir spool.Dir, method transport.Method[In, transport.None], in In) (*spawnerproto.Exit, error) {
	client := transport.NewClient(transport.Shim, transport.Unix(dir.Socket()))
	defer client.CloseIdleConnections()
	var backoff retry.Backoff
	for {
		_, err := method.Call(ctx, client, in)
		switch {
		case err == nil:
			return dir.Exit()
		case transport.IsAbsent(err):
			return settle(dir)
		case !api.HasCode(err, api.CodeUnavailable):
			return nil, err
		}
		<-backoff.Next()
	}
}

// settle returns the exit of a worker whose shim is gone, recording it as lost if
// the shim left none.
func settle(dir spool.Dir) (*spawnerproto.Exit, error) {
	record, err := dir.Record()
	if err != nil {
		return nil, err
	}
	if exit, err := dir.Exit(); exit != nil || err != nil {
		return exit, err
	}
	exit := shim.Bury(record.Cgroup, record.Marker)
	if err := dir.End(exit); err != nil {
		// A full disk, which may be why it was lost, must not keep it from being released.
		slog.Warn("could not record a lost worker", "spool", dir, "error", err)
	}
	return &exit, nil
}

func describe(ctx context.Context, dir spool.Dir) (spawnerproto.Worker, error) {
	exit, err := ask(ctx, dir, shim.PingMethod, transport.None{})
	if err != nil {
		return spawnerproto.Worker{}, err
	}
	record, err := dir.Record()
	if err != nil {
		return spawnerproto.Worker{}, err
	}
	size, err := dir.OutputSize()
	return spawnerproto.Worker{ID: filepath.Base(string(dir)), StartedAt: record.StartedAt, Output: size, Exit: exit}, err
}

func stop(ctx context.Context, dir spool.Dir, cause spawnerproto.Cause) (spawnerproto.Exit, error) {
	for {
		// A shim that could not write its exit answers without one, and is gone the next time.
		exit, err := ask(ctx, dir, shim.StopMethod, cause)
		if err != nil {
			return spawnerproto.Exit{}, err
		}
		if exit != nil {
			return *exit, nil
		}
	}
}
