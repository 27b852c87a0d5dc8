// Package supervisor stands in for systemd: it keeps the suite's programs running
// on listeners that it holds, so that a restart refuses no connection.
//
// It adopts and reaps every orphan below it, as a container may have nothing else
// that does. The process that runs it must therefore start no children of its own.
package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// SpareJobsSignal ends the suite as SIGTERM does, but leaves agent jobs running.
const SpareJobsSignal = syscall.SIGUSR1

const (
	// stopTimeout is a little over the time for which the daemon lets inference finish.
	stopTimeout = 35 * time.Second
	// lingerTimeout is how long shims get to exit after their workers have.
	lingerTimeout = 2 * time.Second
)

// Suite is what to supervise.
type Suite struct {
	// Daemon is started last and stopped first. If it exits with status 0, the suite ends.
	Daemon  *Part
	Helpers []*Part
	// EndWorkers is run to its end once everything else has stopped.
	EndWorkers *Part
	// Ready is closed once the daemon has answered. Until then, a part that gives up
	// ends the suite, since starting it again would only repeat its complaint.
	Ready <-chan struct{}
	Warnf func(format string, args ...any)
}

// Supervisor runs one suite, once.
type Supervisor struct {
	suite     Suite
	parts     []*Part
	deaths    chan os.Signal
	stops     chan os.Signal
	hangups   chan os.Signal
	spareJobs bool
}

// New takes over the process's signals, and keeps those that come before [Supervisor.Run].
func New() *Supervisor {
	// With a handler, writing to a closed pipe is an error and not the end of the process.
	subscribe(syscall.SIGPIPE)
	return &Supervisor{
		deaths:  subscribe(syscall.SIGCHLD),
		stops:   subscribe(syscall.SIGINT, syscall.SIGTERM, SpareJobsSignal),
		hangups: subscribe(syscall.SIGHUP),
	}
}

// Run supervises until the process is told to stop, or the daemon is done. SIGHUP
// reloads the daemon, and a second SIGINT or SIGTERM cuts the shutdown short.
func (s *Supervisor) Run(suite Suite) error {
	// A part's death signal is tied to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	s.suite, s.parts = suite, slices.Concat(suite.Helpers, []*Part{suite.Daemon})
	err := s.keepRunning()
	return errors.Join(err, s.shutDown())
}

func subscribe(signals ...os.Signal) chan os.Signal {
	received := make(chan os.Signal, 1)
	signal.Notify(received, signals...)
	return received
}

func (s *Supervisor) keepRunning() error {
	hadTerminal := onTerminal()
	ticker := time.NewTicker(watchdogTick)
	defer ticker.Stop()
	for {
		nextRestart, err := s.startDue()
		if err != nil {
			return err
		}
		select {
		case <-nextRestart:
		case <-ticker.C:
			s.checkWatchdogs()
		case received := <-s.stops:
			s.spareJobs = received == SpareJobsSignal
			return nil
		case <-s.hangups:
			if hadTerminal && !onTerminal() { // the window was closed; nobody asked for a reload
				return nil
			}
			s.suite.Daemon.signal(syscall.SIGHUP)
		case <-s.deaths:
			if done, err := s.handleDeaths(); done {
				return err
			}
		}
	}
}

func onTerminal() bool { return term.IsTerminal(syscall.Stderr) }

// startDue starts the parts whose pause is over. The channel fires when the next is, if ever.
func (s *Supervisor) startDue() (<-chan time.Time, error) {
	var next time.Time
	for _, part := range s.parts {
		switch {
		case part.pid != 0:
		case !time.Now().Before(part.restartAt):
			if err := part.start(); err != nil {
				return nil, err
			}
		case next.IsZero() || part.restartAt.Before(next):
			next = part.restartAt
		}
	}
	if next.IsZero() {
		return nil, nil //nolint:nilnil // a nil channel never fires
	}
	return time.After(time.Until(next)), nil
}

func (s *Supervisor) handleDeaths() (done bool, err error) {
	dead, _ := s.reap()
	for _, part := range dead {
		switch {
		case part == s.suite.Daemon && part.status.ExitStatus() == 0:
			return true, nil
		case part.status.ExitStatus() > 0 && !s.isReady():
			// Whatever jobs are running belong to an earlier daemon, or to another that still runs.
			s.spareJobs = true
			return true, fmt.Errorf("%s before Firefly was ready", part.ending())
		}
		part.scheduleRestart()
		s.suite.Warnf("%s; starting it again in %s", part.ending(), part.pause)
	}
	return false, nil
}

func (s *Supervisor) isReady() bool {
	select {
	case <-s.suite.Ready:
		return true
	default:
		return false
	}
}

// reap collects every dead child, and returns those that are parts.
func (s *Supervisor) reap() (dead []*Part, childless bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return dead, errors.Is(err, syscall.ECHILD)
		}
		for _, part := range s.parts {
			if part.pid == pid {
				part.pid, part.status = 0, status
				dead = append(dead, part)
			}
		}
	}
}

func (s *Supervisor) shutDown() error {
	s.stop(s.suite.Daemon)
	s.stop(s.suite.Helpers...)
	if s.spareJobs {
		return nil
	}
	s.parts = append(s.parts, s.suite.EndWorkers)
	if err := s.suite.EndWorkers.start(); err != nil {
		return err
	}
	s.await(s.suite.EndWorkers)
	if s.suite.EndWorkers.status.ExitStatus() != 0 {
		return fmt.Errorf("agent jobs may still be running, as %s; end them with `firefly stop --all`", s.suite.EndWorkers.ending())
	}
	s.awaitOrphans()
	return nil
}

func (s *Supervisor) stop(parts ...*Part) {
	for _, part := range parts {
		part.closeSockets() // so that a late client is refused, and not left waiting
		part.signal(syscall.SIGTERM)
		part.signal(syscall.SIGCONT)
	}
	for _, part := range parts {
		s.await(part)
	}
}

func (s *Supervisor) await(part *Part) {
	timeout := time.After(stopTimeout)
	for part.pid != 0 {
		select {
		case <-s.deaths:
			s.reap()
		case received := <-s.stops:
			if received != SpareJobsSignal {
				part.signal(syscall.SIGKILL)
			}
		case <-timeout:
			s.suite.Warnf("%s did not stop within %s; killing it", part.Argv[0], stopTimeout)
			part.signal(syscall.SIGKILL)
		}
	}
}

func (s *Supervisor) awaitOrphans() {
	timeout := time.After(lingerTimeout)
	for {
		if _, childless := s.reap(); childless {
			return
		}
		select {
		case <-s.deaths:
		case <-timeout:
			return
		}
	}
}
