package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/procs"
)

// Part is one of the programs that firefly serve keeps running.
type Part string

// The parts, by their names in the process list.
const (
	Daemon  Part = "fireflyd"
	Spawner Part = "firefly-spawner"
	Node    Part = "firefly-node"
)

// server is one run of firefly serve.
type server struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // readable once exited is closed
}

// Serve starts firefly serve, and waits until the daemon answers.
func (s *Suite) Serve(tb testing.TB) {
	tb.Helper()
	if err := s.start(tb.Context()); err != nil {
		tb.Fatal(err)
	}
}

// Stop ends firefly serve as a service manager would, and expects a clean exit.
func (s *Suite) Stop(tb testing.TB) {
	tb.Helper()
	if err := s.stop(); err != nil {
		tb.Fatal(err)
	}
}

// Restart stops firefly serve and starts it again on the same state.
func (s *Suite) Restart(tb testing.TB) {
	tb.Helper()
	s.Stop(tb)
	s.Serve(tb)
}

// Kill sends SIGKILL to a part and waits until it is dead. The service starts it
// again, and meanwhile holds new connections to it.
func (s *Suite) Kill(tb testing.TB, part Part) {
	tb.Helper()
	p := s.Process(tb, part)
	p.Signal(syscall.SIGKILL)
	Eventually(tb, string(part)+" to die", func() bool { return !p.Alive() })
}

// Crash ends every process of the suite at once, as a power cut would.
func (s *Suite) Crash(tb testing.TB) {
	tb.Helper()
	// All are stopped first, so that none reacts to the end of another.
	for _, p := range s.Processes() {
		p.Signal(syscall.SIGSTOP)
	}
	Eventually(tb, "every process to die", func() bool {
		left := slices.DeleteFunc(s.Processes(), func(p procs.Process) bool { return p.Zombie })
		for _, p := range left {
			p.Signal(syscall.SIGKILL)
		}
		return len(left) == 0
	})
	<-s.serve.exited
	s.serve = nil
}

// Process returns a part's process, waiting for it to be running.
func (s *Suite) Process(tb testing.TB, part Part) procs.Process {
	tb.Helper()
	var found procs.Process
	Eventually(tb, string(part)+" to be running", func() bool {
		for _, found = range s.Processes() {
			if found.Name() == string(part) && !isRelay(found) {
				return true
			}
		}
		return false
	})
	return found
}

// Processes lists the suite's processes, orphans and zombies included: those
// that this run started and that name the suite's folder, and all below them.
func (s *Suite) Processes() []procs.Process {
	inDir := func(text string) bool { return strings.Contains(text, s.Dir+"/") }
	ours := map[int]bool{}
	// The parent is the subreaper that realcli.Isolate left outside.
	return slices.DeleteFunc(procs.Descendants(os.Getppid()), func(p procs.Process) bool {
		ours[p.PID] = ours[p.Parent] || slices.ContainsFunc(p.Args, inDir) || slices.ContainsFunc(p.Env(), inDir)
		return !ours[p.PID] || p.PID == os.Getpid()
	})
}

func (s *Suite) start(ctx context.Context) error {
	log, err := os.OpenFile(s.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	serve := &server{cmd: s.Command(context.WithoutCancel(ctx), "serve"), exited: make(chan struct{})}
	serve.cmd.Stdout, serve.cmd.Stderr = log, log
	if err := serve.cmd.Start(); err != nil {
		return err
	}
	s.serve = serve
	go func() {
		serve.err = serve.cmd.Wait()
		close(serve.exited)
	}()
	if err := s.connect(ctx); err != nil {
		return fmt.Errorf("start firefly serve: %w; it printed:\n%s", err, s.Log())
	}
	return nil
}

func (s *Suite) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		owner, err := client.DialSocket(ctx, s.ControlSocket())
		if err == nil {
			if s.Client != nil {
				s.Client.Close()
			}
			s.Client = owner
			return nil
		}
		select {
		case <-s.serve.exited:
			return errors.Join(errors.New("it has ended"), s.serve.err)
		case <-ctx.Done():
			return err
		case <-time.After(pollInterval):
		}
	}
}

func (s *Suite) stop() error {
	serve := s.serve
	if serve == nil {
		return nil
	}
	s.serve = nil
	_ = serve.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-serve.exited:
	case <-time.After(patience):
		return errors.Join(fmt.Errorf("firefly serve ignored SIGTERM for %v", patience), serve.cmd.Process.Kill())
	}
	if serve.err != nil {
		return fmt.Errorf("firefly serve: %w; it printed:\n%s", serve.err, s.Log())
	}
	return nil
}

// stopAll also ends a service that a command started by itself.
func (s *Suite) stopAll() error {
	if s.serve != nil {
		return s.stop()
	}
	for _, p := range s.Processes() {
		if p.Name() == "firefly" && slices.Contains(p.Args, "serve") {
			p.Signal(syscall.SIGTERM)
		}
	}
	return nil
}

// endAgents ends what outlives the service: agents, and jobs that a plain stop spared.
func (s *Suite) endAgents() error {
	if output, err := s.Command(context.Background(), "stop", "--all").CombinedOutput(); err != nil {
		return fmt.Errorf("firefly stop --all: %w: %s", err, output)
	}
	return nil
}
