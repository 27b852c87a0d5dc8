package supervisor

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A part that keeps dying is restarted ever more slowly, until it has run for a while.
const (
	firstPause   = 100 * time.Millisecond
	longestPause = time.Second
	steadyAfter  = 10 * time.Second
)

// ownPID tells a program its own number, as socket activation demands. Go cannot
// run code between fork and exec, so a shell does, and then becomes the program.
const ownPID = `export LISTEN_PID=$$; exec "$@"`

// Socket is a listener with the name that it has in LISTEN_FDNAMES.
type Socket struct {
	Name string
	File *os.File
}

// Part is a program of the suite.
type Part struct {
	Argv []string
	// Sockets are closed when the part is stopped for good.
	Sockets []Socket
	// Watchdog is how long the part may be silent, in multiples of five seconds, or 0 for ever.
	Watchdog time.Duration

	// pid is 0 while the part is not running. Until it is reaped, no other process can have it.
	pid       int
	status    syscall.WaitStatus
	startedAt time.Time
	pause     time.Duration
	restartAt time.Time
	watchdog  watchdog
}

func (p *Part) start() error {
	files := []uintptr{os.Stdin.Fd(), os.Stdout.Fd(), os.Stderr.Fd()}
	var names []string
	for _, socket := range p.Sockets {
		files = append(files, socket.File.Fd())
		names = append(names, socket.Name)
	}
	env := append(slices.DeleteFunc(os.Environ(), isForSupervisor),
		"LISTEN_FDS="+strconv.Itoa(len(names)), "LISTEN_FDNAMES="+strings.Join(names, ":"))
	if p.Watchdog > 0 {
		notify, err := p.watchdog.listen(p.Watchdog)
		if err != nil {
			return fmt.Errorf("watch %s: %w", p.Argv[0], err)
		}
		env = append(env, notify...)
	}
	pid, err := syscall.ForkExec("/bin/sh", append([]string{"sh", "-c", ownPID, "sh"}, p.Argv...), &syscall.ProcAttr{
		Env:   env,
		Files: files,
		// In a session of its own it misses the terminal's Ctrl-C, and so is stopped in order.
		Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM},
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Argv[0], err)
	}
	p.pid, p.startedAt = pid, time.Now()
	return nil
}

// isForSupervisor recognizes what a service manager above this process has told it alone.
func isForSupervisor(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES", "NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"}, name)
}

func (p *Part) signal(signal syscall.Signal) {
	if p.pid != 0 {
		_ = syscall.Kill(p.pid, signal)
	}
}

func (p *Part) scheduleRestart() {
	if time.Since(p.startedAt) > steadyAfter {
		p.pause = 0
	}
	p.pause = min(max(2*p.pause, firstPause), longestPause)
	p.restartAt = time.Now().Add(p.pause)
}

func (p *Part) closeSockets() {
	for _, socket := range p.Sockets {
		_ = socket.File.Close()
	}
}

func (p *Part) ending() string {
	if p.status.Signaled() {
		return fmt.Sprintf("%s was ended by a signal (%s)", p.Argv[0], p.status.Signal())
	}
	return fmt.Sprintf("%s exited with status %d", p.Argv[0], p.status.ExitStatus())
}
