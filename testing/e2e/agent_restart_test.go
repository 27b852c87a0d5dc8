package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// wrappedAgent starts a suite whose agent workers run a shell script in which $cli is the real CLI.
func wrappedAgent(t *testing.T, p scripted.Provider, script, settings string) *suite.Suite {
	t.Helper()
	dir := t.TempDir()
	options := agentOptions(p, fmt.Sprintf("executable = %q\nenv = {AGENT_JOB = \"1\"}\n%s", filepath.Join(dir, "cli"), settings))
	options.Prepare = func(s *suite.Suite) {
		putFiles(t, dir, map[string]string{
			"cli": "#!/bin/sh\ncli=" + realcli.Quote(s.Home.Executable(p)) + "\n" + `[ "$AGENT_JOB" ] || exec "$cli" "$@"` + "\n" + script + "\n",
		})
	}
	return suite.Start(t, options)
}

// spooled reports whether a worker's output that holds text is on disk.
func spooled(s *suite.Suite, text string) (found bool) {
	_ = filepath.WalkDir(s.StateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "stdout" {
			data, _ := os.ReadFile(path)
			found = found || bytes.Contains(data, []byte(text))
		}
		return nil
	})
	return found
}

func TestAgentJobSurvivesAKillAtEveryStage(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		for _, part := range []suite.Part{suite.Daemon, suite.Spawner} {
			t.Run(string(part), func(t *testing.T) {
				t.Parallel()
				killAtEveryStage(t, p, part)
			})
		}
	})
}

func killAtEveryStage(t *testing.T, p scripted.Provider, part suite.Part) {
	setup, handshake, command, followUp := newBarrier(t), newBarrier(t), newBarrier(t), newBarrier(t)
	s := wrappedAgent(t, p, handshake.command()+"\n"+`exec "$cli" "$@"`, fmt.Sprintf(`setup = ["sh", "-c", %q]`, setup.command()))
	deny, finish := make(chan struct{}), make(chan struct{})
	script := s.Model.Script(
		scripted.Shell(command.command()),
		scripted.Hold(deny).Then(scripted.WriteFile(outsideSandbox(t), "x\n")),
		scripted.Text("first answer"),
		scripted.Shell(followUp.command()),
		scripted.Hold(finish).Then(scripted.Text("second answer")),
	)
	j := submitAgent(t, s, "--workspace", userCheckout(t, s, map[string]string{"README": ""}), "--worktree", script.Marker)
	j.run("send", "and then")

	killDuring := func(held barrier) {
		held.reached()
		s.Kill(t, part)
		held.open()
	}
	// The part is frozen while the CLI writes, so it dies without having read a word of it.
	killUnread := func(request int, release chan struct{}, output string) {
		script.Request(t, request)
		s.Process(t, part).Signal(syscall.SIGSTOP)
		close(release)
		suite.Eventually(t, "the CLI to write "+output, func() bool { return spooled(s, output) })
		s.Kill(t, part)
	}
	killDuring(setup)
	killDuring(handshake)
	killDuring(command)
	killUnread(1, deny, map[scripted.Provider]string{scripted.Codex: "requestApproval", scripted.Claude: "permission_denied", scripted.Gemini: "forbidden.txt", scripted.OpenCode: "forbidden.txt"}[p])
	killDuring(followUp)
	killUnread(4, finish, "second answer")

	job := j.settles(api.JobSucceeded)
	if job.Turn != 2 || job.AttemptCount != 2 || job.Result.Text != "second answer" || len(script.Requests()) != 5 {
		t.Errorf("after %d model requests the job is %+v, want one attempt for each of two turns", len(script.Requests()), job)
	}
	if runs := []int{setup.runs(), handshake.runs(), command.runs(), followUp.runs()}; !slices.Equal(runs, []int{1, 2, 1, 1}) {
		t.Errorf("the setup, the CLI and the two commands ran %v times", runs)
	}
	// Gemini CLI refuses such a path by itself, and so never asks.
	edit, denials := "edit denied", 1
	if p == scripted.Gemini {
		edit, denials = "edit failed", 0
	}
	j.wantCalls(ranWell(t, p), edit, ranWell(t, p))
	for kind, want := range map[string]int{
		"workspace.setup": 1, "workspace.commit": 2, "agent.session": 2, "agent.text": 2, "tool.call": 3, "tool.result": 3, "tool.denial": denials,
	} {
		if got := len(j.audited(kind)); got != want {
			t.Errorf("the audit has %d entries of kind %s, want %d", got, kind, want)
		}
	}
	s.Run(t, "audit", "verify")
	suite.Eventually(t, "the workers and their spools to be gone", func() bool { return len(workerProcesses(s)) == 0 && !spooled(s, "") })
}

func TestLostAgentIsInterruptedAndCanBeResumed(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s, command := suite.Start(t, agentOptions(p, "")), newBarrier(t)
		script := s.Model.Script(scripted.Text("earlier words").Then(scripted.Shell(command.command())), scripted.Text("resumed"))
		j := submitAgent(t, s, "--scratch", script.Marker)
		suite.Eventually(t, "the call to be audited", func() bool { return len(j.audited("tool.call")) == 1 })
		command.reached()
		j.wantCalls("command running")

		// As a power cut would.
		for _, process := range workerProcesses(s) {
			process.Signal(syscall.SIGKILL)
		}
		lost := j.fails(api.JobInterrupted, api.CodeJobInterrupted)
		j.wantCalls("command unknown")
		if len(script.Requests()) != 1 {
			t.Fatal("the job went on by itself")
		}

		j.run("resume")
		if job := j.settles(api.JobSucceeded); job.SessionID != lost.SessionID || job.SessionID == "" || command.runs() != 1 {
			t.Errorf("after %d runs of the command the job is %+v, want the session %q", command.runs(), job, lost.SessionID)
		}

		removeSession(t, s, lost.SessionID)
		j.run("send", "more")
		j.fails(api.JobFailed, api.CodeSessionMissing)
	})
}

func removeSession(t *testing.T, s *suite.Suite, id string) {
	t.Helper()
	err := filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, id+".jsonl") || strings.HasSuffix(name, id[:8]+".jsonl") || strings.HasPrefix(name, "opencode.db") {
			return os.Remove(path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
