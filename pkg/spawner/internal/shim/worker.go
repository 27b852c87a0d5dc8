package shim

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/internal/proctree"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
)

const (
	// killInterval separates rounds of killing. Without a cgroup a process can fork
	// between being found and being killed, so one round may not do.
	killInterval = 20 * time.Millisecond
	// killTimeout gives up on a process that is stuck in the kernel or runs as root.
	killTimeout = 10 * time.Second
	// settleTime lets the last processes follow a leader that has exited, as they nearly always
	// do. Finding them would take a read of every process on the machine.
	settleTime = 20 * time.Millisecond
)

// worker is the tree of processes below this shim.
type worker struct {
	cgroup cgroup.Group
	grace  time.Duration
	// stops keeps the first request to stop.
	stops    chan spawnerproto.Cause
	shutdown chan os.Signal
	// leader gets the status of the first process.
	leader chan syscall.WaitStatus
	// empty is closed when the last process has been reaped.
	empty   chan struct{}
	reaping sync.Mutex
}

// startWorker closes the pipes of stdio, so that only the worker holds those ends.
func startWorker(o order, stdio Stdio) (*worker, error) {
	if !stdio.isTerminal {
		defer stdio.Close()
	}
	defer func() { _ = os.Chdir("/") }()
	w := &worker{
		cgroup:   o.Cgroup,
		grace:    cmp.Or(o.Spec.Grace, spawnerproto.DefaultGrace),
		stops:    make(chan spawnerproto.Cause, 1),
		shutdown: make(chan os.Signal, 1),
		leader:   make(chan syscall.WaitStatus, 1),
		empty:    make(chan struct{}),
	}
	signal.Notify(w.shutdown, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	cmd, err := command(o, stdio)
	if err != nil {
		return nil, err
	}
	if w.cgroup != "" {
		err = w.cgroup.Create(o.Spec.Limits)
	}
	if err == nil {
		err = w.cgroup.Start(cmd)
	}
	if err != nil {
		return nil, errors.Join(explainStart(cmd, err), w.cgroup.Destroy())
	}
	go w.reap(cmd.Process.Pid)
	return w, nil
}

// Close closes all three files.
func (s Stdio) Close() {
	for _, file := range []*os.File{s.In, s.Out, s.Err} {
		_ = file.Close()
	}
}

// reap collects orphans as they die, so that a long-lived worker gathers no zombies.
// It waits for any child, so whatever else the shim runs is run by [worker.aside].
func (w *worker) reap(leader int) {
	defer close(w.empty)
	for {
		// This only peeks, so that the lock is not held while waiting.
		err := unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT|unix.WALL, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		var status syscall.WaitStatus
		w.reaping.Lock()
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED|syscall.WALL, nil)
		w.reaping.Unlock()
		switch {
		case pid != leader:
		case !status.Stopped():
			w.leader <- status
			leader = -2 // no result of Wait4, since its number may come round again
		case status.StopSignal() != syscall.SIGSTOP:
			// After Ctrl-Z there is no shell to bring it back.
			_ = syscall.Kill(-leader, syscall.SIGCONT)
		}
	}
}

// aside runs a function that starts and waits for processes of its own.
func (w *worker) aside(run func()) {
	w.reaping.Lock()
	defer w.reaping.Unlock()
	run()
}

// stop makes awaitEnd return.
func (w *worker) stop(cause spawnerproto.Cause) {
	select {
	case w.stops <- cause:
	default:
	}
}

// awaitEnd blocks until the leader exits or a stop is asked for.
func (w *worker) awaitEnd() spawnerproto.Cause {
	select {
	case status := <-w.leader:
		w.leader <- status
		return spawnerproto.Exited
	case cause := <-w.stops:
		return cause
	case <-w.shutdown:
		return spawnerproto.Lost
	}
}

// end ends whatever remains of the worker.
func (w *worker) end(cause spawnerproto.Cause) spawnerproto.Exit {
	if cause != spawnerproto.Exited || !w.emptiesWithin(settleTime) {
		w.terminate()
	}
	exit := w.account(cause)
	// A shutdown signals the worker too, which may exit before the shim hears of it.
	if len(w.shutdown) > 0 && exit.Cause == spawnerproto.Exited {
		exit.Cause = spawnerproto.Lost
	}
	_ = w.cgroup.Destroy() // at worst, an empty folder stays until the pool stops
	return exit
}

func (w *worker) terminate() {
	signalDescendants(syscall.SIGTERM, syscall.SIGCONT)
	if w.emptiesWithin(w.grace) {
		return
	}
	for deadline := time.Now().Add(killTimeout); time.Now().Before(deadline); {
		w.cgroup.Kill()
		signalDescendants(syscall.SIGKILL)
		if w.emptiesWithin(killInterval) {
			return
		}
	}
}

func signalDescendants(signals ...os.Signal) {
	for _, process := range proctree.Descendants(os.Getpid()) {
		process.Signal(signals...)
	}
}

func (w *worker) emptiesWithin(limit time.Duration) bool {
	select {
	case <-w.empty:
		return true
	case <-time.After(limit):
		return false
	}
}

func (w *worker) account(cause spawnerproto.Cause) spawnerproto.Exit {
	var reaped syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &reaped)
	stats := w.cgroup.Stats()
	exit := spawnerproto.Exit{
		Cause:        cause,
		Code:         -1,
		CPUTime:      cmp.Or(stats.CPUTime, time.Duration(reaped.Utime.Nano()+reaped.Stime.Nano())),
		PeakMemory:   cmp.Or(stats.PeakMemory, int64(reaped.Maxrss)<<10), //nolint:unconvert // 32 bits on some machines
		TasksLimited: stats.TasksLimited,
		EndedAt:      time.Now().UTC(),
	}
	select {
	case status := <-w.leader:
		exit.Code = status.ExitStatus()
		if status.Signaled() {
			exit.Signal = unix.SignalName(status.Signal())
		}
	default:
	}
	if stats.OOMKilled && exit.Signal == "SIGKILL" {
		exit.Cause = spawnerproto.OutOfMemory
	}
	return exit
}
