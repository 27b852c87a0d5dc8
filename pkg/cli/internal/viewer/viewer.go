// Package viewer shows one of the service's terminals in the user's own.
package viewer

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/client"
)

const (
	// reattachFor is long enough for an upgrade, or for a node to come back.
	reattachFor      = 2 * time.Minute
	reattachInterval = 250 * time.Millisecond
	// leaveScreen undoes what a tmux that was cut off has left switched on: mouse and
	// focus reports, bracketed paste, extended and application keys, colours, a hidden
	// cursor, and the alternate screen.
	leaveScreen = "\x1b[?1000;1002;1003;1004;1006;2004;1l\x1b[>4m\x1b>\x1b[m\x1b[r\x1b[?25h\x1b[?1049l"
)

// console is the user's own terminal.
type console struct {
	fd      int
	out     io.Writer
	keys    chan []byte
	resized chan os.Signal
}

// Require refuses unless both standard input and standard output are a terminal.
func Require(env *command.Env) error {
	if in, isFile := env.In.(*os.File); !isFile || !term.IsTerminal(int(in.Fd())) || !env.Out.IsTerminal() {
		return command.Usagef("attaching needs a terminal for both input and output; over ssh, add -t")
	}
	return nil
}

// Show returns once the user has detached, or the terminal's program has ended. [Require] comes first.
func Show(ctx context.Context, env *command.Env, c *client.Client, id string) error {
	in := env.In.(*os.File)
	screen := &console{fd: int(in.Fd()), out: env.Out, keys: make(chan []byte), resized: make(chan os.Signal, 1)}
	signal.Notify(screen.resized, syscall.SIGWINCH)
	defer signal.Stop(screen.resized)
	viewer, err := c.AttachTerminal(ctx, id, screen.display())
	if err != nil {
		return err
	}
	go screen.readKeys(in) // a read of a terminal cannot be interrupted, so this ends with the process

	for err == nil {
		if err = screen.show(viewer); api.HasCode(err, api.CodeUnavailable) {
			env.Warnf("%v; attaching again (Ctrl-C gives up)", err)
			viewer, err = screen.reattach(ctx, c, id)
		}
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil // a signal only detaches
	}
	return err
}

func (c *console) display() client.Display {
	columns, rows, _ := term.GetSize(c.fd) // no size leaves the terminal's as it is
	return client.Display{Columns: columns, Rows: rows, Term: os.Getenv("TERM")}
}

func (c *console) readKeys(in io.Reader) {
	defer close(c.keys)
	for {
		keys := make([]byte, 4096)
		n, err := in.Read(keys)
		if err != nil {
			return
		}
		c.keys <- keys[:n]
	}
}

// show hands the console to the viewer, and returns why that ended.
func (c *console) show(viewer *client.Viewer) error {
	cooked, err := term.MakeRaw(c.fd)
	if err != nil {
		return errors.Join(err, viewer.Close())
	}
	defer func() { _ = term.Restore(c.fd, cooked) }()
	ended := make(chan struct{})
	var typing sync.WaitGroup
	typing.Go(func() { c.forward(viewer, ended) })
	_, err = io.Copy(c.out, viewer)
	close(ended)
	_ = viewer.Close()
	typing.Wait()
	if err == nil {
		return io.EOF
	}
	_, _ = io.WriteString(c.out, leaveScreen)
	return err
}

// forward drops the viewer's errors, since its output reports them too.
func (c *console) forward(viewer *client.Viewer, ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-c.resized:
			display := c.display()
			_ = viewer.Resize(display.Columns, display.Rows)
		case keys, open := <-c.keys:
			if !open {
				_ = viewer.Close()
				return
			}
			_, _ = viewer.Write(keys)
		}
	}
}

// reattach drops what is typed meanwhile, which would reach a screen that the user has not seen.
func (c *console) reattach(ctx context.Context, service *client.Client, id string) (*client.Viewer, error) {
	retry := time.NewTicker(reattachInterval)
	defer retry.Stop()
	for deadline := time.Now().Add(reattachFor); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case _, open := <-c.keys:
			if !open {
				return nil, io.EOF
			}
		case <-retry.C:
			viewer, err := service.AttachTerminal(ctx, id, c.display())
			if !api.HasCode(err, api.CodeUnavailable) || time.Now().After(deadline) {
				return viewer, err
			}
		}
	}
}
