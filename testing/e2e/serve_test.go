package e2e

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestServeRestartsEachPartOnTheSameSockets(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	for _, part := range []suite.Part{suite.Spawner, suite.Node, suite.Daemon} {
		s.Kill(t, part)
		if answer := s.Run(t, "ask", s.Model.Script(scripted.Text("pong")).Marker); strings.TrimSpace(answer) != "pong" {
			t.Errorf("after %s was killed, the answer is %q", part, answer)
		}
	}
	s.Stop(t)
	if left := s.Processes(); len(left) > 0 {
		t.Errorf("serve has ended, and left %v", left)
	}
}

func TestServeThatCannotRunSaysWhyAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := suite.New(t, suite.Options{Providers: []scripted.Provider{}})
	refuses := func(code int, want string, args ...string) {
		t.Helper()
		if result := s.Try(t, append([]string{"serve"}, args...)...); result.Code != code || !strings.Contains(result.Stderr, want) {
			t.Errorf("got %+v, want status %d and %q", result, code, want)
		}
	}
	refuses(2, "HOST:PORT", "--listen", "9000")

	squatter, err := net.Listen("tcp", s.Addr)
	if err != nil {
		t.Fatal(err)
	}
	refuses(1, "address already in use")
	_ = squatter.Close()
	database := filepath.Join(s.StateDir(), "firefly.db")
	if _, err := os.Stat(database); !os.IsNotExist(err) {
		t.Errorf("a serve with no port touched the database: %v", err)
	}

	if err := os.WriteFile(database, []byte(strings.Repeat("not a database", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	refuses(1, "not a database")
	_ = os.Remove(database)

	s.Serve(t)
	daemon := s.Process(t, suite.Daemon)
	refuses(1, "already running", "--listen", "127.0.0.1:0")
	if s.Run(t, "status"); !daemon.Alive() {
		t.Error("a second serve ended the first")
	}
}

func TestServeReloadsOnHangupAndTakesItsPartsAlongWhenKilled(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	serve, _ := procs.Find(s.Process(t, suite.Daemon).Parent)
	s.WriteConfig(t, "[profiles.added]\nprovider = \"codex\"\n")
	serve.Signal(syscall.SIGHUP)
	suite.Eventually(t, "the new profile", func() bool { return strings.Contains(s.Run(t, "status"), "added") })

	serve.Signal(syscall.SIGKILL)
	suite.Eventually(t, "the parts to end", func() bool {
		return !slices.ContainsFunc(s.Processes(), func(p procs.Process) bool { return !p.Zombie })
	})
	s.Serve(t) // on the sockets that were left behind
}

func TestOnlyAPlainStopSparesAgentJobs(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	for name, end := range map[string]func(){
		"stop --all": func() { s.Run(t, "stop"); s.Run(t, "stop", "--all") },
		"SIGTERM":    func() { s.Stop(t) },
	} {
		script := s.Model.Script(scripted.Hang())
		id := strings.TrimSpace(s.Run(t, "job", "submit", "--scratch", script.Marker))
		request := script.Request(t, 0)

		s.Run(t, "stop")
		if result := s.Try(t, "status"); result.Code != 1 {
			t.Errorf("after stop, status gives %+v", result)
		}
		s.Serve(t)
		if job, err := s.Client.Job(t.Context(), id); err != nil || job.State != api.JobRunning {
			t.Errorf("after a plain stop, the job is %s, %v", job.State, err)
		}

		end()
		request.Abandoned(t)
		s.Serve(t)
		if job, err := s.Client.WaitJob(t.Context(), id); err != nil || job.State != api.JobInterrupted {
			t.Errorf("after %s, the job is %s, %v", name, job.State, err)
		}
	}
}

func TestSocketsWorkInAFolderOfAnyDepth(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Deep: true})
	for _, provider := range scripted.Providers() {
		s.Run(t, "ask", "--profile", string(provider), "hello")
		s.Run(t, "job", "submit", "--profile", string(provider), "--scratch", "--wait", "hello")
	}
	s.Run(t, "doctor")
	s.Run(t, "stop")
	assert.Mentions(t, s.Refused(t, "status"), "firefly serve")
}
