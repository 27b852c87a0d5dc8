package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/service/internal/supervisor"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

const exitWhenIdleFlag = "exit-when-idle"

type serveOptions struct {
	Listen       []string
	ExitWhenIdle bool
}

// ServeCommand returns "firefly serve".
func ServeCommand(env *command.Env) *cobra.Command {
	var opts serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run Firefly in the foreground",
		Long: `Run Firefly in the foreground, for machines with no systemd user manager. It
holds the sockets, and restarts a program that dies or hangs.

Ctrl-C or SIGTERM lets running inference finish for up to 30 seconds, then ends the
programs and their workers; running agent jobs become interrupted. To leave those
running, use "firefly stop". Agents in terminals carry on either way. SIGHUP reloads
the config file.`,
		Example: `  firefly serve
  firefly serve --listen 127.0.0.1:9000`,
		Args: command.Args(),
		RunE: func(cmd *cobra.Command, _ []string) error { return runServe(cmd.Context(), env, opts) },
	}
	cmd.Flags().StringArrayVar(&opts.Listen, "listen", nil, "serve HTTP on this `ADDR`, not on the config file's; repeatable, and port 0 picks a free one")
	cmd.Flags().BoolVar(&opts.ExitWhenIdle, exitWhenIdleFlag, false, "exit once no MCP host is connected and no work remains")
	return cmd
}

func runServe(ctx context.Context, env *command.Env, opts serveOptions) error {
	for _, address := range opts.Listen {
		if host, _, err := net.SplitHostPort(address); err != nil || host == "" {
			return command.Usagef("--listen %q is not HOST:PORT, such as 127.0.0.1:8766 (or 0.0.0.0:8766, for every interface)", address)
		}
	}
	where, err := paths.FromEnv()
	if err != nil {
		return err
	}
	cfg, err := config.Load(where.Config)
	if err != nil {
		return err
	}
	if len(opts.Listen) == 0 {
		opts.Listen = cfg.Listen
	}
	suite, err := planSuite(opts)
	if err != nil {
		return err
	}
	// From the moment that the socket is bound, "firefly stop" may send its signal.
	parent := supervisor.New()
	lock, err := becomeOnlyServe(ctx, where)
	if err != nil {
		return err
	}
	defer lock.Close()
	urls, err := bindSockets(ctx, where, opts.Listen, suite)
	if err != nil {
		return err
	}

	ready := make(chan struct{})
	suite.Ready, suite.Warnf = ready, env.Warnf
	var announcing sync.WaitGroup
	defer announcing.Wait()
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	announcing.Go(func() {
		if awaitDaemon(waiting, where) == nil {
			close(ready)
			announce(env, urls)
		}
	})
	return parent.Run(suite.Suite)
}

// suite names the parts that a [supervisor.Suite] only lists.
type suite struct {
	supervisor.Suite
	spawner, node *supervisor.Part
}

func planSuite(opts serveOptions) (*suite, error) {
	parts := map[string]*supervisor.Part{}
	// These are the units' WatchdogSec. Only the spawner can end a job, and restarting it loses nothing.
	for name, watchdog := range map[string]time.Duration{daemonProgram: 90 * time.Second, nodeProgram: 30 * time.Second, spawnerProgram: 20 * time.Second} {
		path, err := findProgram(name)
		if err != nil {
			return nil, err
		}
		parts[name] = &supervisor.Part{Argv: []string{path}, Watchdog: watchdog}
	}
	s := &suite{spawner: parts[spawnerProgram], node: parts[nodeProgram]}
	s.Daemon = parts[daemonProgram]
	s.Helpers = []*supervisor.Part{s.spawner, s.node}
	s.EndWorkers = &supervisor.Part{Argv: []string{s.spawner.Argv[0], spawnerproto.EndWorkersCommand}}
	if opts.ExitWhenIdle {
		s.Daemon.Argv = append(s.Daemon.Argv, "--"+exitWhenIdleFlag)
	}
	return s, nil
}

// becomeOnlyServe refuses to run beside a suite that answers, and waits for one
// that is on its way out.
func becomeOnlyServe(ctx context.Context, where paths.Paths) (*flock.Flock, error) {
	if err := where.Create(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, changeTimeout, fmt.Errorf("another `firefly serve` holds %s but does not answer; end it", where.ServeLock()))
	defer cancel()
	lock := flock.New(where.ServeLock())
	for {
		if err := transport.CheckVacant(ctx, where.ControlSocket()); err != nil {
			return nil, err
		}
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// bindSockets gives each part its listeners, and returns the URLs. The ports come
// first, so that a taken one leaves no socket behind.
func bindSockets(ctx context.Context, where paths.Paths, addresses []string, s *suite) ([]string, error) {
	ports, err := transport.ListenTCP(ctx, addresses)
	if err != nil {
		return nil, err
	}
	var urls []string
	for _, port := range ports {
		urls = append(urls, "http://"+port.Addr().String())
		if err := give(s.Daemon, transport.HTTPListener, port); err != nil {
			return nil, err
		}
	}
	for _, socket := range []struct {
		part       *supervisor.Part
		name, path string
	}{
		{s.spawner, transport.SpawnerListener, where.SpawnerSocket()},
		{s.node, transport.NodeListener, where.NodeSocket()},
		{s.Daemon, transport.ControlListener, where.ControlSocket()},
	} {
		listener, err := transport.ListenUnix(ctx, socket.path)
		if err != nil {
			return nil, err
		}
		if err := give(socket.part, socket.name, listener); err != nil {
			return nil, err
		}
	}
	return urls, nil
}

func give(part *supervisor.Part, name string, listener net.Listener) error {
	defer listener.Close()
	socket, ok := listener.(interface{ File() (*os.File, error) })
	if !ok {
		return errors.ErrUnsupported
	}
	file, err := socket.File()
	part.Sockets = append(part.Sockets, supervisor.Socket{Name: name, File: file})
	return err
}

// awaitDaemon outlasts a daemon that dies after accepting the connection.
func awaitDaemon(ctx context.Context, where paths.Paths) error {
	for {
		if err := ping(ctx, where); !api.HasCode(err, api.CodeUnavailable) {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func announce(env *command.Env, urls []string) {
	status := "Firefly is serving its control socket only"
	if len(urls) > 0 {
		status = "Firefly is serving " + strings.Join(urls, " and ")
	}
	transport.NotifyReady(status)
	env.Err.Linef("%s", status)
	env.Hintf(`Point OpenAI SDKs at it with: eval "$(firefly env)"`)
}
