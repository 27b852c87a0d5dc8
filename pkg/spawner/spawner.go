// Package spawner is firefly-spawner, which starts and ends every worker on its
// machine. It knows no provider, and holds no state that a restart would lose.
package spawner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/logging"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/attached"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/shim"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spooled"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/terminals"
)

const usage = `Usage: firefly-spawner [end-workers | end-all | --version]

Starts and ends Firefly's workers. It is run by systemd or by "firefly serve".
"end-workers" ends the agent jobs that are running. "end-all" ends the agents in
terminals too, as "firefly stop --all" does.
`

// Main runs the program with the process's arguments, and returns its exit status.
func Main() int {
	var err error
	switch args := os.Args[1:]; {
	case filepath.Base(os.Args[0]) == shim.Name:
		err = shim.Main()
	case len(args) == 0:
		err = run((*spawner).serve)
	case slices.Equal(args, []string{spawnerproto.EndWorkersCommand}):
		err = run((*spawner).endWorkers)
	case slices.Equal(args, []string{spawnerproto.EndAllCommand}):
		err = run((*spawner).endAll)
	case slices.Equal(args, []string{"--version"}):
		_, err = fmt.Fprintln(os.Stdout, transport.Spawner, buildinfo.Version)
	case slices.Equal(args, []string{"--help"}), slices.Equal(args, []string{"-h"}):
		_, err = fmt.Fprint(os.Stdout, usage)
	default:
		fmt.Fprint(os.Stderr, usage)
		return 2
	}
	if err != nil {
		slog.Error(err.Error())
		return 1
	}
	return 0
}

type spawner struct {
	paths     paths.Paths
	pool      *cgroup.Pool
	attached  *attached.Workers
	lender    attached.Lender
	spooled   *spooled.Workers
	terminals *terminals.Terminals
}

func run(task func(*spawner, context.Context) error) error {
	slog.SetDefault(logging.New(string(transport.Spawner)))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	where, err := paths.FromEnv()
	if err != nil {
		return err
	}
	pool := new(cgroup.Pool)
	return task(&spawner{
		paths:     where,
		pool:      pool,
		attached:  attached.New(pool),
		lender:    attached.Lender(where.LentFiles()),
		spooled:   spooled.New(where.Spools(), pool),
		terminals: terminals.New(where.Terminals(), pool),
	}, ctx)
}

func (s *spawner) serve(ctx context.Context) error {
	transport.WithholdDescriptors()
	listeners, err := transport.Inherit()
	if err := errors.Join(err, s.paths.Create()); err != nil {
		return err
	}
	listener, err := listeners.Unix(ctx, transport.SpawnerListener, s.paths.SpawnerSocket())
	if err != nil {
		return err
	}
	if err := s.lender.Clear(); err != nil {
		return err
	}
	if _, err := s.pool.Place(ctx); err != nil {
		transport.NotifyReady("Workers get no cgroups: " + err.Error())
	} else {
		transport.NotifyReady("Each worker gets its own cgroup")
	}

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return transport.Watchdog(running, nil) })
	// No call needs a grace period: clients repeat those about spooled workers.
	group.Go(func() error { return transport.Serve(running, s.handler(), 0, listener) })
	return errors.Join(group.Wait(), cgroup.StopPoolIfEmpty(context.WithoutCancel(ctx)))
}

func (s *spawner) endAll(ctx context.Context) error {
	return errors.Join(s.terminals.EndAll(ctx, spawnerproto.Stopped), s.endWorkers(ctx))
}

// endWorkers works from the spools alone, so it needs no running spawner.
func (s *spawner) endWorkers(ctx context.Context) error {
	if err := s.spooled.EndAll(ctx, spawnerproto.Lost); err != nil {
		return err
	}
	return cgroup.StopPoolIfEmpty(ctx)
}

func (s *spawner) handler() http.Handler {
	mux := http.NewServeMux()
	spawnerproto.StatusMethod.Handle(mux, s.status)
	spawnerproto.StartStream.Handle(mux, s.attached.Start)
	spawnerproto.StdioStream.Handle(mux, s.attached.Stdio)
	spawnerproto.UsageMethod.Handle(mux, s.attached.Usage)
	spawnerproto.LendStream.Handle(mux, s.lender.Lend)
	spawnerproto.SpawnMethod.Handle(mux, s.spooled.Spawn)
	spawnerproto.SendMethod.Handle(mux, s.spooled.Send)
	spawnerproto.ReadMethod.Handle(mux, s.spooled.Read)
	spawnerproto.StopMethod.Handle(mux, s.spooled.Stop)
	spawnerproto.ListMethod.Handle(mux, s.spooled.List)
	spawnerproto.ReleaseMethod.Handle(mux, s.spooled.Release)
	spawnerproto.LaunchMethod.Handle(mux, s.terminals.Launch)
	spawnerproto.TerminalMethod.Handle(mux, s.terminals.Inspect)
	spawnerproto.AwaitExitMethod.Handle(mux, s.terminals.AwaitExit)
	spawnerproto.StopTerminalMethod.Handle(mux, s.terminals.StopTerminal)
	spawnerproto.ListTerminalsMethod.Handle(mux, s.terminals.List)
	spawnerproto.ReleaseTerminalMethod.Handle(mux, s.terminals.Release)
	spawnerproto.ViewStream.Handle(mux, s.terminals.View)
	return transport.Identify(transport.Spawner, mux)
}

func (s *spawner) status(ctx context.Context, _ transport.None) (spawnerproto.Status, error) {
	place, err := s.pool.Place(ctx)
	status := spawnerproto.Status{Version: buildinfo.Version, PID: os.Getpid(), Cgroup: string(place.Root), Controllers: place.Controllers()}
	if err != nil {
		status.NoCgroup = err.Error()
	}
	return status, nil
}
