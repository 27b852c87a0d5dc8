//go:build system

package tui_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

// distrust undoes the trust that a scratch home gives Claude Code. Codex has none.
func distrust(t *testing.T, s *suite.Suite) {
	t.Helper()
	s.Shell(t, s.Home.Dir, `sed -i 's,"/":,"/elsewhere":,' .claude.json`)
}

// pressUntil repeats a key slowly, since a dialog ignores one that comes too soon after it has opened or after another.
func (a *agent) pressUntil(t *testing.T, key string, done func(screen string) bool) {
	t.Helper()
	var pressed time.Time
	suite.Eventually(t, "the dialog to take a key", func() bool {
		terminal, err := a.Client.Terminal(t.Context(), a.id)
		must(t, err)
		if terminal.State.Ended() || done(terminal.Screen) {
			return true
		}
		if time.Since(pressed) > time.Second {
			_, _ = io.WriteString(a.keys, key) // the viewer ends with the agent
			pressed = time.Now()
		}
		return false
	})
}

func (a *agent) trust(t *testing.T) {
	t.Helper()
	a.awaitActivity(t, api.ActivityNeedsInput)
	if a.Adapter == api.AdapterClaude {
		const pageDown = "\x1b[6~"
		a.pressUntil(t, pageDown, func(screen string) bool { return strings.Contains(screen, "❯ Yes") })
	}
	a.pressUntil(t, "\r", func(screen string) bool { return !strings.Contains(strings.ToLower(screen), "trust this") })
}

// launchCLI uses the short form, with the runtime installed under its usual name.
func launchCLI(t *testing.T, s *suite.Suite, runtime tui.Runtime, args ...string) *agent {
	t.Helper()
	argv, err := runtime.Command(t.Context(), s.Home)
	must(t, err)
	must(t, realcli.WriteExecutable(s.Home.Executable(scripted.Provider(runtime.Adapter)), "#!/bin/sh\nexec "+realcli.Quote(argv[0])+` "$@"`+"\n"))
	distrust(t, s)
	s.Shell(t, s.Home.Dir, `git init -q app; git -C app -c user.name=U -c user.email=u@example.test commit -q --allow-empty -m Start`)
	a := &agent{Runtime: runtime, Suite: s, name: string(runtime.Adapter), host: s}
	a.id = s.Run(t, append([]string{"agent", "launch", a.name, "--workspace", "app", "--yes"}, args...)...)
	t.Cleanup(func() { _, _ = s.Client.StopAgent(context.Background(), a.id) })
	a.attach(t)
	return a
}

func TestATrustPromptNeedsInputAndTheTaskFollowsItsAnswer(t *testing.T) {
	for _, runtime := range tui.All() {
		if runtime.Adapter == api.AdapterOMP {
			continue
		}
		t.Run(runtime.String(), func(t *testing.T) {
			t.Parallel()
			s := start(t, "")
			turns := script(s, scripted.Text("Finished."))
			a := launchCLI(t, s, runtime, "--worktree", "Do "+turns.Marker)
			a.awaitActivity(t, api.ActivityNeedsInput)
			suite.Eventually(t, "the viewer to show the prompt", func() bool { return strings.Contains(strings.ToLower(a.shown()), "trust") })
			s.Kill(t, suite.Node)
			s.Kill(t, suite.Daemon)
			suite.Eventually(t, "the viewer to lose the daemon", func() bool { return strings.Contains(a.shown(), "attaching again") })
			if state := a.state(t); state.Activity != api.ActivityNeedsInput || turns.count() != 0 {
				t.Fatalf("before any answer the agent is %s, and the model has had %d requests", state.Activity, turns.count())
			}
			a.trust(t)
			turns.request(t, 0)
			a.awaitDirect(t, api.DirectReady)
			a.awaitActivity(t, api.ActivityIdle)
		})
	}
}

func TestAnAnsweredPromptIsClearedWithoutDirectDelivery(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	a := launch(t, s, tui.Latest()[0], placement{name: "plain", before: `case "$*" in *app-server*) exit 1;; esac; git init -q`})
	a.awaitDirect(t, api.DirectUnavailable)
	a.trust(t)
	a.awaitActivity(t, api.ActivityUnknown)
}

func TestDecliningToTrustIsNoCrash(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	a := launchCLI(t, s, tui.Latest()[2])
	a.awaitActivity(t, api.ActivityNeedsInput)
	a.pressUntil(t, "\r", func(string) bool { return false })
	if ended, err := s.Client.Agent(t.Context(), a.id); err != nil || ended.State != api.AgentExited || ended.Crashed {
		t.Errorf("the agent is %s with %+v, crashed: %t (%v)", ended.State, ended.Exit, ended.Crashed, err)
	}
}

func TestCodexWritesUnaskedInAWorktreeOfATrustedCheckout(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	first := launchCLI(t, s, tui.Latest()[0])
	first.trust(t)
	first.awaitDirect(t, api.DirectReady)

	turns := script(s, scripted.Shell("echo done > work.txt"), scripted.Text("Finished."))
	id := s.Run(t, "agent", "launch", "codex", "--workspace", "app", "--worktree", "--yes", "Do "+turns.Marker)
	turns.request(t, 1)
	s.Run(t, "agent", "stop", id)
	assert.Mentions(t, s.Run(t, "agent", "diff", id), "+done")
}
