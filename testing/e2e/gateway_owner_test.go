package e2e

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestSecondOwnerChangesNothing(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	release := make(chan struct{})
	script := s.Model.Script(scripted.Hold(release).Then(scripted.Text("undisturbed")))
	answer := askLater(t.Context(), s, s.Token(t), suite.Chat("codex", script.Marker))
	script.Request(t, 0)

	second := s.Try(t, "serve", "--listen", "127.0.0.1:0")
	if second.Code != 1 || strings.Contains(second.Stdout+second.Stderr, "http://127.0.0.1:0") {
		t.Errorf("a second serve gave %+v", second)
	}
	assert.Mentions(t, second.Stderr, "already")

	// With sockets of its own, only the lock on the state stands in its way.
	apart := s.Command(t.Context(), "serve", "--listen", "127.0.0.1:0")
	runtime := filepath.Join(s.Dir, "other-run")
	assert.NoError(t, os.Mkdir(runtime, 0o700))
	apart.Env = append(apart.Env, "XDG_RUNTIME_DIR="+runtime)
	output, _ := apart.CombinedOutput()
	if apart.ProcessState.ExitCode() != 1 || strings.Contains(string(output), "http://") {
		t.Errorf("a serve on the same state exited with %v:\n%s", apart.ProcessState, output)
	}
	assert.Mentions(t, string(output), s.StateDir())

	bare := exec.CommandContext(t.Context(), filepath.Join(suite.BinDir(), string(suite.Daemon)))
	bare.Env = s.Env
	if output, _ := bare.CombinedOutput(); bare.ProcessState.ExitCode() < 1 {
		t.Errorf("a second daemon exited with %v:\n%s", bare.ProcessState, output)
	}

	if job := jobHolding(t, s, script.Marker); job.State != api.JobRunning {
		t.Errorf("the job is %s, want it still running", job.State)
	}
	close(release)
	(<-answer).WantAnswer(t, "undisturbed")
}

func TestCrashInterruptsOnlyWhatWasLost(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	token, key := s.Token(t), []string{"Idempotency-Key", "before-the-crash"}
	finished := s.Model.Script(scripted.Text("kept"), scripted.Text("asked again"))
	s.Ask(t, token, "codex", finished.Marker, key...).WantAnswer(t, "kept")
	lost := s.Model.Script(scripted.Hang())
	askLater(t.Context(), s, token, suite.Chat("codex", lost.Marker))
	upstream := lost.Request(t, 0)

	s.Kill(t, suite.Daemon)

	// The first request that the new daemon answers already sees the recovery.
	job := jobHolding(t, s, lost.Marker)
	if job.State != api.JobInterrupted || job.Error == nil || job.Error.Code != api.CodeJobInterrupted || job.AttemptCount != 1 {
		t.Errorf("the lost job is %+v", job)
	}
	if !upstream.Abandoned(t) {
		t.Error("the worker outlived the daemon")
	}
	s.Ask(t, token, "codex", finished.Marker, key...).WantAnswer(t, "kept")
	s.Ask(t, token, "codex", "hello").WantAnswer(t, scripted.DefaultText)
	if n := len(lost.Requests()); n != 1 {
		t.Errorf("the lost request reached the model %d times", n)
	}
	s.Run(t, "audit", "verify")
}

func TestTakenPortIsFoundBeforeRecovery(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	lost := s.Model.Script(scripted.Hang())
	askLater(t.Context(), s, s.Token(t), suite.Chat("codex", lost.Marker))
	lost.Request(t, 0)
	s.Crash(t)
	database := func() string {
		path := filepath.Join(s.StateDir(), "firefly.db")
		return contentOf(t, path) + contentOf(t, path+"-wal")
	}
	before := database()

	other, err := net.Listen("tcp", s.Addr)
	assert.NoError(t, err)
	refused := s.Try(t, "serve")
	assert.NoError(t, other.Close())
	if refused.Code != 1 || strings.Contains(refused.Stdout+refused.Stderr, s.URL) {
		t.Errorf("serve on a taken port gave %+v", refused)
	}
	assert.Mentions(t, refused.Stderr, s.Addr, "listen")
	if database() != before {
		t.Error("serve changed the database although its port was taken")
	}
	if env := s.Try(t, "env"); env.Code != 1 || strings.Contains(env.Stdout, s.Addr) {
		t.Errorf("with no service, env gave %+v", env)
	}

	s.Serve(t)
	if job := jobHolding(t, s, lost.Marker); job.State != api.JobInterrupted {
		t.Errorf("the lost job is %s", job.State)
	}
}

func TestServiceOutlivesEachOfItsParts(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	token := s.Token(t)
	s.Ask(t, token, "codex", "hello").WantAnswer(t, scripted.DefaultText)
	for _, part := range []suite.Part{suite.Node, suite.Spawner} {
		s.Kill(t, part)
		s.Ask(t, token, "codex", "hello again").WantAnswer(t, scripted.DefaultText)
	}
}

func TestDeadWorkerFailsOnlyItsOwnRequest(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, onlyCLIs(p))
		token := s.Token(t)
		script := s.Model.Script(scripted.Hang())
		answer := askLater(t.Context(), s, token, suite.Chat(string(p), script.Marker))
		script.Request(t, 0)
		for _, worker := range cliProcesses(s, p) {
			worker.Signal(syscall.SIGKILL)
		}
		(<-answer).WantError(t, api.CodeWorkerFailed)
		s.Ask(t, token, string(p), "hello").WantAnswer(t, scripted.DefaultText)
	})
}

func TestDeadlineCancelsTheModelCall(t *testing.T) {
	t.Parallel()
	opts := onlyCLIs(scripted.Codex)
	s := suite.Start(t, opts)
	token := s.Token(t)
	s.Ask(t, token, "codex", "warm up").WantAnswer(t, scripted.DefaultText)
	s.WriteConfig(t, "[limits]\ninference_timeout = \"3s\"")
	s.Run(t, "reload")

	script := s.Model.Script(scripted.Hang())
	refusal := s.Do(t, http.MethodPost, suite.ChatPath, token, suite.Chat("codex", script.Marker)).WantError(t, api.CodeJobTimedOut)
	assert.Mentions(t, refusal.Message, "inference_timeout")
	if !script.Request(t, 0).Abandoned(t) {
		t.Error("the model call went on after the deadline")
	}
}
