package shim

import (
	"encoding/json"
	"io"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// The descriptors that [launch] passes: the control socket, then either the
// worker's pipes or the spool's listener.
const (
	controlFD  = 3
	stdinFD    = 4
	stdoutFD   = 5
	stderrFD   = 6
	listenerFD = 4
)

// Main is the shim's program. It returns once its worker has ended.
func Main() error {
	// A worker's death signal is tied to the thread that started it.
	runtime.LockOSThread()
	_ = os.WriteFile("/proc/self/comm", []byte(Name), 0) // or top would show "exe"
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	if slices.Equal(os.Args[1:], []string{terminalFlag}) {
		return runTerminal()
	}
	control := inherit(controlFD)
	var o order
	if err := json.NewDecoder(control).Decode(&o); err != nil {
		return err
	}
	if o.Spool == "" {
		return runAttached(o, control)
	}
	return runSpooled(o, control)
}

func runAttached(o order, control *os.File) error {
	w, err := startWorker(o, Stdio{In: inherit(stdinFD), Out: inherit(stdoutFD), Err: inherit(stderrFD)})
	acknowledge(control, err)
	if err != nil {
		return err
	}
	go func() { // ends with the process
		_, _ = io.Copy(io.Discard, control)
		w.stop(spawnerproto.Stopped)
	}()
	return json.NewEncoder(control).Encode(w.end(w.awaitEnd()))
}

func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "inherited")
}
