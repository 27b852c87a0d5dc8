package e2e

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// wantAllToName runs the commands side by side. Each must answer before the part's
// watchdog fires, or it could not name the part.
func wantAllToName(t *testing.T, s *suite.Suite, part string, commands ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var running sync.WaitGroup
	for _, command := range commands {
		running.Go(func() {
			if out, _ := s.Command(ctx, strings.Fields(command)...).CombinedOutput(); !strings.Contains(string(out), part+", has not answered") {
				t.Errorf("firefly %s does not name %s:\n%s", command, part, out)
			}
		})
	}
	running.Wait()
}

func freeze(t *testing.T, s *suite.Suite, part suite.Part) (pid int) {
	t.Helper()
	pid = s.Process(t, part).PID
	assert.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	return pid
}

func TestAStuckPartIsNamedAndRestarted(t *testing.T) {
	t.Parallel()
	// The parts mostly wait, so they share one of the test run's few slots.
	var parts sync.WaitGroup
	defer parts.Wait()
	stuck := func(name string, test func(*testing.T, *suite.Suite)) {
		parts.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := suite.Start(t, onlyCLIs(scripted.Claude))
				s.Run(t, "ask", "warm")
				test(t, s)
				s.Run(t, "ask", "again")
			})
		})
	}
	stuck("helper", func(t *testing.T, s *suite.Suite) {
		freeze(t, s, suite.Node)
		wantAllToName(t, s, "firefly-node", "status", "doctor", "ask hello", "job submit hello", "reload", "orphan list")
		suite.Eventually(t, "the helper to be restarted", func() bool { return s.Try(t, "job", "submit", "--scratch", "hello").Code == 0 })
		assert.Mentions(t, s.Log(), "firefly-node has been silent")
	})
	stuck("spawner", func(t *testing.T, s *suite.Suite) {
		script := s.Model.Script(scripted.Hold(make(chan struct{})).Then(scripted.Text("never")))
		running := submitAgent(t, s, "--scratch", "--timeout", "10s", script.Marker)
		script.Request(t, 0)
		freeze(t, s, suite.Spawner)
		late := submitAgent(t, s, "--scratch", "--timeout", "5s", "hello")
		wantAllToName(t, s, "firefly-spawner", "status", "doctor")
		running.fails(api.JobTimedOut, api.CodeJobTimedOut)
		late.fails(api.JobTimedOut, api.CodeJobTimedOut)
	})
	stuck("daemon", func(t *testing.T, s *suite.Suite) {
		pid := freeze(t, s, suite.Daemon)
		wantAllToName(t, s, "fireflyd", "status", "doctor", "ask hello", "job list")
		assert.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	})
}
