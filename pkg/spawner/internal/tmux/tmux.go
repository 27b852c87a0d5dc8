// Package tmux drives the tmux server of one terminal.
//
// Each terminal has a server to itself, so no command can reach another agent, and
// a server that dies takes only its own. tmux expands formats and splits commands in
// its arguments, so it is given no text of anyone's: only constants and numbers.
package tmux

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
)

// Term is the terminal type inside a pane.
const Term = "tmux-256color"

const (
	socketName = "tmux.sock"
	configName = "tmux.conf"
)

//go:embed tmux.conf
var config []byte

// Server is the folder that holds a server's socket. Commands run there and name
// the socket alone, since a deep folder's path is too long for an address.
type Server string

// Start starts the server in the cgroup, with one pane that runs argv in the
// server's folder. With two arguments or more, tmux uses no shell.
func (s Server) Start(ctx context.Context, group cgroup.Group, size spawnerproto.Size, argv ...string) error {
	if err := os.WriteFile(filepath.Join(string(s), configName), config, 0o600); err != nil {
		return err
	}
	dimensions := []string{"-x", strconv.Itoa(size.Columns), "-y", strconv.Itoa(size.Rows)}
	cmd := s.command(ctx, slices.Concat(
		[]string{"-f", configName, "new-session", "-d"}, dimensions, argv,
		// tmux 3.2a ignores the size of a new session. Resizing fixes the window's size, so that is undone.
		[]string{";", "resize-window"}, dimensions, []string{";", "set-option", "-wu", "window-size"},
	)...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	err := group.Start(cmd)
	if errors.Is(err, exec.ErrNotFound) {
		return api.Errorf(api.CodeCLINotInstalled, "tmux is not installed on this machine; install version 3.2 or later, as with `sudo apt install tmux`")
	}
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return api.Errorf(api.CodeWorkerFailed, "tmux did not start (%v): %s", err, strings.TrimSpace(complaint.String()))
	}
	return nil
}

// Pane is the state of the server's pane.
type Pane struct {
	Size spawnerproto.Size
	// Path is what the pane's program last reported as its folder.
	Path   string
	Screen string
}

// Look returns the pane's state.
func (s Server) Look(ctx context.Context) (Pane, error) {
	output, err := s.command(ctx, "-N",
		"display-message", "-p", "#{pane_width} #{pane_height}", ";",
		"display-message", "-p", "#{pane_path}", ";",
		"capture-pane", "-p").Output()
	if err != nil {
		return Pane{}, fmt.Errorf("ask tmux for the screen: %w", err)
	}
	var pane Pane
	size, rest, _ := strings.Cut(string(output), "\n")
	pane.Path, rest, _ = strings.Cut(rest, "\n")
	pane.Screen = strings.TrimRight(rest, "\n")
	_, err = fmt.Sscan(size, &pane.Size.Columns, &pane.Size.Rows)
	return pane, err
}

// Attach prepares a client, to be started on a pseudo-terminal of the given type.
func (s Server) Attach(ctx context.Context, term string) *exec.Cmd {
	cmd := s.command(ctx, "-N", "attach-session")
	cmd.Env = append(cmd.Env, "TERM="+term)
	return cmd
}

func (s Server) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "tmux", append([]string{"-u", "-S", socketName}, args...)...)
	cmd.Dir = string(s)
	// With no session bus in sight, newer versions leave a pane in the server's cgroup.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "SHELL=/bin/sh", "GOMAXPROCS=1"}
	// A client ends with its caller. The server is forked from one, and so does not.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}
