package shim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/tmux"
)

const (
	// terminalFlag starts a shim that is the command of a tmux pane.
	terminalFlag = "--terminal"
	// orderSocket is where such a shim fetches its order, as tmux passes on no descriptor.
	orderSocket = "order.sock"
	// screenTimeout bounds the wait for the last screen.
	screenTimeout = 5 * time.Second
)

// StartTerminal starts a tmux server whose one pane runs a shim, and below that the
// worker. The spool's output is the last screen, written when the worker ends.
func StartTerminal(ctx context.Context, place cgroup.Place, request spawnerproto.LaunchRequest, dir spool.Dir) error {
	// Stopping half-way would leave a launch that may or may not happen.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	listener, err := transport.ListenUnix(ctx, filepath.Join(string(dir), orderSocket))
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	// The link gives the shim its name, and this very version after an upgrade.
	if err := os.Symlink(fmt.Sprintf("/proc/%d/exe", os.Getpid()), filepath.Join(string(dir), Name)); err != nil {
		return err
	}
	if err := tmux.Server(dir).Start(ctx, place.Shims(), request.Size, "./"+Name, terminalFlag); err != nil {
		return err
	}
	control, err := transport.SameUser(listener).Accept()
	if err != nil {
		return api.Errorf(api.CodeWorkerFailed, "tmux did not start the shim of %s: %v", request.Spec.Argv[0], err)
	}
	defer control.Close()
	request.Spec.Env = slices.Concat(request.Spec.Env, []string{"TERM=" + tmux.Term, "COLORTERM=truecolor"})
	return newOrder(place, request.StartRequest, dir).send(control, json.NewDecoder(control))
}

// runTerminal binds the spool's socket before it asks for its order, so that no
// worker ever starts behind a dead socket.
func runTerminal() error {
	ctx := context.Background()
	listener, err := transport.ListenUnix(ctx, spool.Dir(".").Socket())
	if err != nil {
		return err
	}
	control, err := transport.Unix(orderSocket)(ctx)
	if err != nil {
		return err
	}
	defer control.Close()
	var o order
	if err := json.NewDecoder(control).Decode(&o); err != nil {
		return err
	}
	return runTerminalOrder(o, control, listener)
}

func runTerminalOrder(o order, control net.Conn, listener net.Listener) error {
	s, err := beginSpooled(o)
	if err == nil {
		s.worker, err = startWorker(o, Stdio{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, isTerminal: true})
	}
	if err != nil {
		acknowledge(control, errors.Join(err, o.Spool.Remove()))
		return err
	}
	acknowledge(control, nil)
	// The shim is now in the background, where a write to the terminal could stop it.
	signal.Ignore(syscall.SIGTTOU)
	return s.serve(listener, func(context.Context) spawnerproto.Exit {
		cause := s.awaitEnd()
		// Before the worker is signaled, since a full-screen program clears up as it goes.
		var screen string
		s.aside(func() { screen = lastScreen(tmux.Server(o.Spool), o.Marker) })
		exit := s.end(cause)
		_, _ = s.output.Write([]byte(screen)) // an exit is worth recording even without it
		_ = s.output.file.Sync()
		return exit
	})
}

// lastScreen waits until tmux has read all that was written so far: it writes a
// mark, as a report of the current folder, and looks until that has arrived.
func lastScreen(server tmux.Server, mark string) string {
	ctx, cancel := context.WithTimeout(context.Background(), screenTimeout)
	defer cancel()
	const cancelSequence = "\x18"                                      // in case the worker ended in the middle of one
	go fmt.Fprintf(os.Stdout, "%s\x1b]7;%s\x07", cancelSequence, mark) // blocks while Ctrl-S holds the terminal
	var last tmux.Pane
	for last.Path != mark {
		pane, err := server.Look(ctx)
		if err != nil {
			break
		}
		last = pane
	}
	return last.Screen
}
