//go:build system

package tui_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

// claimNewer makes a runtime pass for a release that no test covers.
const claimNewer = `case " $* " in *" --version "*) exec echo 999.0.0 ;; esac`

// claimOlder makes it pass for one before the minimum.
const claimOlder = `case " $* " in *" --version "*) exec echo 0.1.0 ;; esac`

// wantOnlyInbox launches a runtime that gets no direct delivery, for the given reason.
func wantOnlyInbox(t *testing.T, s *suite.Suite, runtime tui.Runtime, place placement, reason string) {
	t.Helper()
	task := script(s, scripted.Text("On it."))
	place.name, place.prompt = "plain", "--first task "+task.Marker
	// In a folder that the user has not trusted, only the bridge can open Codex's read-only sandbox to the outbox.
	trust := fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", filepath.Join(s.Dir, "work", place.name))
	must(t, os.WriteFile(filepath.Join(s.Home.Dir, ".codex", "config.toml"), []byte(trust), 0o600))
	a := launch(t, s, runtime, place)

	first := task.request(t, 0)
	for _, told := range []string{"--first task", a.id, "firefly-agent-tool"} {
		if !first.Contains(told) {
			t.Errorf("the model was not told %q", told)
		}
	}
	if direct := a.awaitDirect(t, api.DirectUnavailable); !strings.Contains(direct.Reason, reason) {
		t.Errorf("direct delivery is %+v", direct)
	}
	_, err := s.Client.SendBusMessage(t.Context(), runName, api.SendBusMessage{Recipients: []string{a.id}, Text: "x", Delivery: api.DeliverDirect})
	if !api.HasCode(err, api.CodeDirectUnavailable) {
		t.Errorf("a direct message gave %v", err)
	}

	suite.Eventually(t, "the first task to be done", func() bool { return strings.Contains(a.shown(), "On it.") })
	a.enter(t, script(s, a.sendByTool(t, api.Operator, "inbox", "All is well."), scripted.Text("Sent.")).Marker)
	if sent := awaitMessage(t, s, 0); sent.Sender != a.id {
		t.Errorf("the run got %+v", sent)
	}
}

func TestOldVersionKeepsItsTaskAndItsTool(t *testing.T) {
	for _, runtime := range tui.Latest() {
		t.Run(runtime.String(), func(t *testing.T) {
			t.Parallel()
			wantOnlyInbox(t, start(t, ""), runtime, placement{before: claimOlder, args: asksFirst(runtime)}, "upgrade it")
		})
	}
}

func TestFailedHandshakeLeavesTheInbox(t *testing.T) {
	t.Parallel()
	const noServer = `case " $* " in *" app-server "*) exit 2 ;; esac`
	wantOnlyInbox(t, start(t, ""), tui.Latest()[0], placement{before: claimNewer + "\n" + noServer}, "app-server")
}

func TestNewerVersionHasDirectDeliveryAsUntested(t *testing.T) {
	for _, runtime := range tui.Latest() {
		t.Run(runtime.String(), func(t *testing.T) {
			t.Parallel()
			s := start(t, "")
			a := launch(t, s, runtime, placement{name: "new", before: claimNewer})
			a.awaitFate(t, a.send(t, "hello"), api.DeliveryIncluded)
			if direct := a.awaitDirect(t, api.DirectReady); !direct.Untested || !strings.Contains(s.Run(t, "agent", "show", a.name), "untested") {
				t.Errorf("direct delivery is %+v, and not shown as untested", direct)
			}
		})
	}
}
