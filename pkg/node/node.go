// Package node is firefly-node, the helper that handles files on a machine that
// runs workers: it finds and prepares the CLIs, looks after workspaces, keeps the
// agents' messages and hands them over, and runs ssh for its own daemon.
//
// It holds nothing in memory that it cannot work out again, so it may be restarted
// at any moment.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/logging"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/proctree"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
	"github.com/firefly-bridge/firefly/pkg/node/internal/inbox"
	"github.com/firefly-bridge/firefly/pkg/node/internal/selfinstall"
	"github.com/firefly-bridge/firefly/pkg/node/internal/spool"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

const (
	program = string(transport.Node)
	usage   = "usage: " + program + " [--version | stdio | install]\n\nFirefly starts this program itself; see `firefly serve` and firefly(7)."
	// stopGrace lets a running git command finish. One that does not is repeated.
	stopGrace = 5 * time.Second
)

// Main runs the program and returns its exit status.
func Main() int {
	if dir, name := filepath.Split(os.Args[0]); name == spool.ToolName {
		return inbox.Run(context.Background(), dir, os.Args[1:], os.Stdin, os.Stdout)
	}
	switch args := os.Args[1:]; {
	case len(args) == 0:
	case args[0] == adapter.Command && len(args) == 3:
		return runAdapter(api.Adapter(args[1]), args[2])
	case args[0] == "stdio":
		return overSSH(relayStdio)
	case args[0] == "install":
		return overSSH(selfinstall.Install)
	case args[0] == "--version":
		fmt.Fprintln(os.Stdout, program, buildinfo.Version)
		return 0
	case args[0] == "--help" || args[0] == "-h":
		fmt.Fprintln(os.Stdout, usage)
		return 0
	default:
		fmt.Fprintln(os.Stderr, usage)
		return 2
	}
	log := logging.New(program)
	slog.SetDefault(log)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, log); err != nil {
		log.Error("failed", "error", err)
		return 1
	}
	return 0
}

func run(ctx context.Context, log *slog.Logger) error {
	inherited, err := transport.Inherit()
	if err != nil {
		return err
	}
	where, err := paths.FromEnv()
	if err != nil {
		return err
	}
	if err := where.Create(); err != nil {
		return err
	}
	// The listener comes first, so that a second helper leaves before it touches a file.
	listener, err := inherited.Unix(ctx, transport.NodeListener, where.NodeSocket())
	if err != nil {
		return err
	}
	defer listener.Close()
	s, err := newServer(where, userenv.NewSource(userenv.Parse(os.Environ()), log))
	if err != nil {
		return err
	}
	defer s.Close()
	// Codex's sandbox leaves its process group, and can hang for good if its trial is killed half-way.
	// Under systemd the unit's cgroup would take it along. Elsewhere nothing else does.
	s.prober.TrialMark = "FIREFLY_SANDBOX_TRIAL=" + where.NodeSocket()
	proctree.KillMarked(s.prober.TrialMark)
	defer proctree.KillMarked(s.prober.TrialMark)
	transport.NotifyReady("Serving")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return transport.Serve(ctx, s.handler(ctx), stopGrace, listener) })
	group.Go(func() error { return transport.Watchdog(ctx, nil) })
	return group.Wait()
}
