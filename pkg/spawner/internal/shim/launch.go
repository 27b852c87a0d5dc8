// Package shim is the small process that stands over each worker: the spawner's
// own binary, run under the name firefly-shim.
//
// A shim is its worker's subreaper. Every descendant therefore stays below it
// however it detaches, and once the shim has no child left, none exists. Only then
// does it report an exit.
package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/spool"
)

// Name is the first argument that makes the spawner's binary a shim.
const Name = "firefly-shim"

// Handle is the spawner's hold on a shim that it started.
type Handle struct {
	order   order
	cmd     *exec.Cmd
	control *net.UnixConn
	replies *json.Decoder
}

// Stdio are the worker's ends of its pipes.
type Stdio struct {
	In, Out, Err *os.File
	// isTerminal says that they are the shim's own terminal, of which the worker takes the foreground.
	isTerminal bool
}

// StartAttached starts a worker that ends when its Handle is stopped or the spawner
// dies. The caller must call [Handle.Wait], and close its own copies of stdio.
func StartAttached(place cgroup.Place, request spawnerproto.StartRequest, stdio Stdio) (*Handle, error) {
	return launch(place, request, "", stdio.In, stdio.Out, stdio.Err)
}

// StartSpooled starts a worker that needs the spawner no further. Its shim serves
// the methods of this package on the listener.
func StartSpooled(place cgroup.Place, request spawnerproto.StartRequest, dir spool.Dir, listener *net.UnixListener) error {
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	h, err := launch(place, request, dir, socket)
	if err != nil {
		return err
	}
	// Nothing waits for this goroutine, since the shim is meant to outlive the process.
	go func() { _ = h.cmd.Wait() }()
	return h.control.Close()
}

func launch(place cgroup.Place, request spawnerproto.StartRequest, dir spool.Dir, files ...*os.File) (*Handle, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	h := &Handle{
		order:   newOrder(place, request, dir),
		control: control,
		replies: json.NewDecoder(control),
		cmd: &exec.Cmd{
			Path:        "/proc/self/exe", // still this version after an upgrade has replaced the file
			Args:        []string{Name, request.ID},
			Env:         []string{"GOMAXPROCS=1"},
			Dir:         "/",
			ExtraFiles:  append([]*os.File{theirs}, files...),
			SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		},
	}
	err = place.Shims().Start(h.cmd)
	_ = theirs.Close()
	if err != nil {
		_ = control.Close()
		return nil, api.Errorf(api.CodeWorkerFailed, "start a shim: %v", err)
	}
	if err := h.order.send(control, h.replies); err != nil {
		_ = h.cmd.Process.Kill()
		h.Wait()
		return nil, err
	}
	return h, nil
}

// PID is the shim's.
func (h *Handle) PID() int { return h.cmd.Process.Pid }

// Stop asks the shim to end its worker.
func (h *Handle) Stop() { _ = h.control.CloseWrite() }

// Wait blocks until the worker and its shim are gone.
func (h *Handle) Wait() spawnerproto.Exit {
	defer h.control.Close()
	var exit spawnerproto.Exit
	err := h.replies.Decode(&exit)
	_ = h.cmd.Wait()
	if err != nil {
		return Bury(h.order.Cgroup, h.order.Marker)
	}
	return exit
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("make a socket for a shim: %w", err)
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}
