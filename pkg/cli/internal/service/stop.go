package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/service/internal/supervisor"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

type stopOptions struct {
	All bool
}

// StopCommand returns "firefly stop".
func StopCommand(env *command.Env) *cobra.Command {
	var opts stopOptions
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Stop the service and its sockets",
		Long: `Stop the service and its sockets, whether systemd or "firefly serve" runs them,
so that no connection starts it again. Running inference first gets up to 30
seconds to finish.

Running agent jobs and agents in terminals carry on, and the next start picks them
up. With --all, those on this machine are ended: jobs become interrupted, and agents
stopped. Queued jobs stay queued.`,
		Example: `  firefly stop
  firefly stop --all`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runStop(cmd.Context(), env, opts) },
	}
	cmd.Flags().BoolVar(&opts.All, "all", false, "also end the jobs and agents that are running on this machine")
	return cmd
}

func runStop(ctx context.Context, env *command.Env, opts stopOptions) error {
	where, err := paths.FromEnv()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, changeTimeout, fmt.Errorf("the service has not stopped after %s; see its log", changeTimeout))
	defer cancel()
	stoppedUnits, err := stopUnits(ctx)
	if err != nil {
		return err
	}
	stoppedServe, err := stopHolder(ctx, where, where.ServeLock(), supervisor.SpareJobsSignal)
	if err != nil {
		return err
	}
	stoppedLoneDaemon, err := stopHolder(ctx, where, where.OwnerLock(), syscall.SIGTERM)
	if err != nil {
		return err
	}
	switch {
	case opts.All:
		return endAll(ctx)
	case stoppedUnits || stoppedServe || stoppedLoneDaemon:
		env.Hintf("Stopped. Any running jobs and agents carry on; `firefly stop --all` ends them.")
	default:
		env.Err.Linef("Firefly is not running.")
	}
	return nil
}

// stopUnits takes the daemon's sockets first, so that no client starts it again,
// and the helpers last, since the daemon needs them to finish its work.
func stopUnits(ctx context.Context) (stopped bool, err error) {
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return false, nil // with no manager there are no units
	}
	defer manager.Close()
	for _, unit := range []string{
		usermanager.HTTPSocketUnit, usermanager.ControlSocketUnit, usermanager.DaemonUnit,
		usermanager.NodeSocketUnit, usermanager.NodeUnit, usermanager.SpawnerSocketUnit, usermanager.SpawnerUnit,
	} {
		if !manager.Running(ctx, unit) {
			continue
		}
		if err := manager.Stop(ctx, unit); err != nil {
			return stopped, err
		}
		stopped = true
	}
	return stopped, nil
}

// stopHolder signals the process that holds the lock, and waits until the lock is free.
func stopHolder(ctx context.Context, where paths.Paths, lock string, signal syscall.Signal) (stopped bool, err error) {
	for signaled := false; ; stopped = true {
		if held, err := isHeld(lock); !held || err != nil {
			return stopped, err
		}
		if !signaled { // one that is still starting has no socket yet
			if signaled, err = signalListener(ctx, where, signal); err != nil {
				return false, err
			}
		}
		if err := pause(ctx); err != nil {
			return false, err
		}
	}
}

func isHeld(path string) (bool, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

// signalListener signals the process that bound the control socket, if any has.
func signalListener(ctx context.Context, where paths.Paths, signal syscall.Signal) (signaled bool, err error) {
	conn, err := transport.Unix(where.ControlSocket())(ctx)
	if transport.IsAbsent(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer conn.Close()
	peer, err := transport.Peer(conn)
	if err != nil {
		return false, err
	}
	// To systemd, which binds the socket for its units, SIGTERM would mean logging out.
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", peer.Pid))
	if !strings.HasPrefix(string(name), "firefly") {
		return false, errors.New("the service is run from outside this session; stop it there, or with `systemctl --user stop 'firefly*'`")
	}
	return true, syscall.Kill(int(peer.Pid), signal)
}

func endAll(ctx context.Context) error {
	spawner, err := findProgram(spawnerProgram)
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, spawner, spawnerproto.EndAllCommand).CombinedOutput(); err != nil {
		return fmt.Errorf("end the jobs and agents: %w: %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
