//go:build system

package tui_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

// TestDelivery takes one agent of each version through every step, since a start is most of the cost.
func TestDelivery(t *testing.T) {
	for _, runtime := range tui.All() {
		t.Run(runtime.String(), func(t *testing.T) {
			t.Parallel()
			s := start(t, "[limits]\nbus_message = \"1MiB\"\nspool_file = \"2MiB\"\n")
			task := script(s, scripted.Text("On it."))
			a := launch(t, s, runtime, placement{name: "solo", prompt: "--first task " + task.Marker})
			for _, step := range []struct {
				name string
				run  func(*testing.T, *agent)
			}{
				{"the start", func(t *testing.T, a *agent) { theStart(t, a, task) }},
				{"idle, with a draft", toIdleAgent},
				{"escape codes", withEscapeCodes},
				{"busy", toBusyAgent},
				{"after an interruption", toInterruptedAgent},
				{"the tool needs no approval", toolWithoutApproval},
				{"a killed helper", killedHelper},
				{"a switch of session", switchedSession},
				{"a switch with a message under way", switchedWithOpenMessage},
			} {
				if !t.Run(step.name, func(t *testing.T) {
					step.run(t, a)
					a.awaitActivity(t, api.ActivityIdle)
				}) {
					return
				}
			}
		})
	}
}

// wantOnce checks that the model, when next it is asked, has had each text exactly once.
func wantOnce(t *testing.T, a *agent, texts ...string) {
	t.Helper()
	a.awaitActivity(t, api.ActivityIdle)
	next := script(a.Suite, scripted.Text("Noted."))
	a.awaitFate(t, a.send(t, next.Marker), api.DeliveryIncluded)
	for _, text := range texts {
		encoded, err := json.Marshal(text)
		must(t, err)
		if n := strings.Count(string(next.request(t, 0).Body), string(encoded[1:len(encoded)-1])); n != 1 {
			t.Errorf("the model had %q %d times", text, n)
		}
	}
}

func theStart(t *testing.T, a *agent, task *turns) {
	text := "sent the moment after launch\n" + strings.Repeat("né 雪 🦊 ", 150) + "\n/clear @note.txt $(id) \"quoted\""
	early := a.send(t, text)
	first := task.request(t, 0)
	for _, told := range []string{"--first task", a.id, "firefly-agent-tool"} {
		if !first.Contains(told) {
			t.Errorf("the model was not told %q", told)
		}
	}
	a.awaitFate(t, early, api.DeliveryIncluded)
	wantOnce(t, a, text)
	if direct := a.awaitDirect(t, api.DirectReady); direct.Untested || direct.SessionID == "" {
		t.Errorf("direct delivery is %+v", direct)
	}
	if left, _ := os.ReadDir(a.state(t).Workspace); len(left) > 0 {
		t.Errorf("the workspace has %v", left)
	}
	for _, settings := range []string{".claude/settings.json", ".codex/config.toml", ".omp/agent/config.yml"} {
		if text, _ := os.ReadFile(filepath.Join(a.Home.Dir, settings)); strings.Contains(string(text), a.id) {
			t.Errorf("the launch was written into %s:\n%s", settings, text)
		}
	}
}

func toIdleAgent(t *testing.T, a *agent) {
	draft, message := script(a.Suite, scripted.Text("Renamed.")), script(a.Suite, scripted.Text("Hello."))
	a.write(t, "rename the")
	id := a.send(t, message.Marker)
	a.awaitFate(t, id, api.DeliveryIncluded)
	if sent := message.request(t, 0); sent.Contains("rename the") || !sent.Contains(id) || !sent.Contains("From the operator") {
		t.Errorf("the model got %+v", sent.Last())
	}
	wantOnce(t, a, message.Marker)
	a.awaitActivity(t, api.ActivityIdle)

	a.enter(t, " file "+draft.Marker)
	if typed := draft.request(t, 0).Texts(scripted.User); !slices.ContainsFunc(typed, func(text string) bool {
		return strings.TrimSpace(text) == "rename the file "+draft.Marker
	}) {
		t.Errorf("the draft became %q", typed[len(typed)-1])
	}
}

// A terminal that obeyed this code would take its words as a title, and show nothing.
func withEscapeCodes(t *testing.T, a *agent) {
	message := script(a.Suite, scripted.Text("Odd."))
	text := message.Marker + " one\r\ntwo\t\x1b]0;retitled\a"
	a.awaitFate(t, a.send(t, text), api.DeliveryIncluded)
	if sent := message.request(t, 0).Texts(scripted.User); !strings.Contains(strings.Join(sent, ""), text) {
		t.Errorf("the model got %q", sent[len(sent)-1])
	}
	suite.Eventually(t, "the code to be shown as text", func() bool { return strings.Contains(a.shown(), "0;retitled") })
}

func toBusyAgent(t *testing.T, a *agent) {
	release := make(chan struct{})
	work, message := script(a.Suite, scripted.Hold(release).Then(scripted.Text("Done."))), script(a.Suite, scripted.Text("Seen."))
	a.send(t, work.Marker)
	turn := work.request(t, 0)
	a.awaitActivity(t, api.ActivityWorking)
	ids := []string{a.send(t, message.Marker), a.send(t, "and another thing")}
	a.awaitFate(t, ids[1], api.DeliverySubmitted)
	// A sender who sees no inclusion may well repeat itself.
	repeat := func() string {
		return a.Run(t, "bus", "send", "--run", runName, "--recipient", a.name, "--delivery", "direct", "--idempotency-key", "k", "said twice")
	}
	ids = append(ids, repeat())
	a.awaitFate(t, ids[2], api.DeliverySubmitted)
	if again := repeat(); again != ids[2] {
		t.Errorf("the repeat of %s is %s", ids[2], again)
	}

	// Neither a restart nor a reconcile makes the receipt claim more, or less, than was seen.
	a.Kill(t, suite.Daemon)
	a.Run(t, "agent", "reconcile", a.name)
	if fate := a.fate(t, ids[0]); fate.State != api.DeliverySubmitted {
		t.Errorf("the message is %+v while the agent is busy", fate)
	}
	close(release)
	for _, id := range ids {
		a.awaitFate(t, id, api.DeliveryIncluded)
	}
	if turn.Abandoned(t) {
		t.Error("the message interrupted the turn")
	}
	message.request(t, 0)
	wantOnce(t, a, message.Marker, "said twice")
}

func toInterruptedAgent(t *testing.T, a *agent) {
	work := script(a.Suite, scripted.Text("Thinking").Then(scripted.Hang()))
	a.send(t, work.Marker)
	turn := work.request(t, 0)
	a.awaitActivity(t, api.ActivityWorking)
	a.press(t, "\x1b")
	turn.Abandoned(t)
	if a.Adapter != api.AdapterClaude { // It reports no interruption.
		a.awaitActivity(t, api.ActivityIdle)
	}
	message := script(a.Suite, scripted.Text("Awake."))
	a.awaitFate(t, a.send(t, message.Marker), api.DeliveryIncluded)
	message.request(t, 0)
}

// sendByTool has the model send a message in the way that its runtime was told to.
func (a *agent) sendByTool(t *testing.T, recipient, delivery, text string) scripted.Reply {
	t.Helper()
	if a.Adapter == api.AdapterOMP {
		return scripted.Call("firefly_bus", fmt.Sprintf(`{"action":"send","recipients":[%q],"delivery":%q,"text":%q}`, recipient, delivery, text))
	}
	tool, _ := filepath.Glob(filepath.Join(a.host.StateDir(), "node", "*", "*", a.id, "firefly-agent-tool"))
	if len(tool) != 1 {
		t.Fatalf("the agent's tool is one of %q", tool)
	}
	return scripted.Shell(fmt.Sprintf("echo %s | %s send --recipient %s --delivery %s", realcli.Quote(fmt.Sprintf(`{"text":%q}`, text)), tool[0], recipient, delivery))
}

func toolWithoutApproval(t *testing.T, a *agent) {
	before := len(messages(t, a.Suite))
	ask := script(a.Suite, a.sendByTool(t, api.Operator, "inbox", "All is well."), scripted.Text("Sent."))
	a.send(t, ask.Marker)
	t.Logf("the tool said %q", ask.request(t, 1).Last().Text)
	if sent := awaitMessage(t, a.Suite, before+1); sent.Sender != a.id || sent.Text != "All is well." {
		t.Errorf("the run got %+v", sent)
	}
	if a.Adapter != api.AdapterCodex {
		return
	}
	// In a folder that the user has not trusted, Codex's sandbox is read-only, and the outbox is its only exception.
	write := script(a.Suite, scripted.Shell("touch made"), scripted.Text("Tried."))
	a.send(t, write.Marker)
	result := write.request(t, 1).Last().Text
	if _, err := os.Stat(filepath.Join(a.state(t).Workspace, "made")); err == nil {
		t.Errorf("a write to the workspace worked, and gave %q", result)
	}
}

// endpoint returns the socket at which the runtime takes messages.
func (a *agent) endpoint(t *testing.T) string {
	t.Helper()
	pattern := filepath.Join(a.Dir, "run", "firefly", "agents", a.id, "in")
	if a.Adapter == api.AdapterClaude {
		pattern = filepath.Join(a.Dir, "run", "cc-socks", "*.sock")
	}
	found, _ := filepath.Glob(pattern)
	if len(found) != 1 {
		t.Fatalf("%s matches %q", pattern, found)
	}
	return found[0]
}

// killedHelper stands a socket that reads nothing in for the runtime's. A long
// message then keeps the helper between its boundary and the submission.
func killedHelper(t *testing.T, a *agent) {
	socket := a.endpoint(t)
	must(t, os.Rename(socket, socket+".real"))
	deaf, err := net.Listen("unix", socket)
	must(t, err)
	lost := script(a.Suite, scripted.Text("This must not be asked."))
	id := a.send(t, lost.Marker+strings.Repeat(" padding", 100_000))
	a.awaitFate(t, id, api.DeliveryUncertain)
	a.Kill(t, suite.Node)
	must(t, deaf.Close())
	must(t, os.Rename(socket+".real", socket))

	later := script(a.Suite, scripted.Text("Here."))
	a.awaitFate(t, a.send(t, later.Marker), api.DeliveryIncluded)
	if fate := a.fate(t, id); fate.State != api.DeliveryUncertain || later.request(t, 0).Contains(lost.Marker) {
		t.Errorf("the message is %+v, or was replayed", fate)
	}
	suite.Eventually(t, "a reconcile to settle it", func() bool {
		a.Run(t, "agent", "reconcile", a.name)
		return a.fate(t, id).State == api.DeliveryFailed
	})
}

func (a *agent) newSession(t *testing.T) {
	t.Helper()
	command := "/new"
	if a.Adapter == api.AdapterClaude {
		command = "/clear"
	}
	a.enter(t, command)
}

func switchedSession(t *testing.T, a *agent) {
	old := a.awaitDirect(t, api.DirectReady).SessionID
	a.newSession(t)
	suspended := a.awaitDirect(t, api.DirectSuspended)
	if suspended.SessionID != old || suspended.ObservedSessionID == old {
		t.Errorf("direct delivery is %+v", suspended)
	}

	before := len(messages(t, a.Suite))
	message := script(a.Suite, a.sendByTool(t, api.Operator, "inbox", "Still here."), scripted.Text("Sent."))
	id := a.send(t, message.Marker)
	a.awaitFate(t, id, api.DeliveryOnNode)
	if stale := a.Try(t, "agent", "rebind", a.name, "--session", old); stale.Code != 1 || message.count() > 0 {
		t.Errorf("a rebind to the old session gave %+v, after %d model requests", stale, message.count())
	}

	a.Run(t, "agent", "rebind", a.name)
	a.awaitFate(t, id, api.DeliveryIncluded)
	if sent := message.request(t, 1); sent.Contains("first task") || !sent.Contains("firefly-agent-tool") || awaitMessage(t, a.Suite, before+1).Sender != a.id {
		t.Errorf("the new session has the old history, or lacks the tool: %+v", sent.Last())
	}
	if bound := a.awaitDirect(t, api.DirectReady).SessionID; bound != suspended.ObservedSessionID {
		t.Errorf("%s is bound", bound)
	}
}

// The person interrupts a turn that a message waits behind, and starts afresh. Whatever
// the runtime does with the message, its receipt comes to say so, and a rebind gets through.
func switchedWithOpenMessage(t *testing.T, a *agent) {
	work, message := script(a.Suite, scripted.Text("Thinking").Then(scripted.Hang()), scripted.Text("Stopped.")), script(a.Suite, scripted.Text("Seen."))
	a.send(t, work.Marker)
	turn := work.request(t, 0)
	a.awaitActivity(t, api.ActivityWorking)
	id := a.send(t, message.Marker)
	a.awaitFate(t, id, api.DeliverySubmitted)
	a.press(t, "\x1b")
	turn.Abandoned(t)
	a.awaitActivity(t, api.ActivityIdle)
	a.newSession(t)
	left := a.awaitDirect(t, api.DirectSuspended).SessionID

	suite.Eventually(t, "a rebind to get through", func() bool {
		a.Run(t, "agent", "reconcile", a.name)
		return a.Try(t, "agent", "rebind", a.name).Code == 0
	})
	a.awaitFate(t, a.send(t, script(a.Suite, scripted.Text("Here.")).Marker), api.DeliveryIncluded)
	// Only Codex keeps it waiting. The others take it into the session as the turn ends.
	want := map[bool]api.DeliveryState{true: api.DeliveryFailed, false: api.DeliveryIncluded}[a.Adapter == api.AdapterCodex]
	a.awaitFate(t, id, want)
	if a.Adapter != api.AdapterCodex {
		return
	}

	// Back in the interrupted thread, a new message gets through, and the failed one stays out.
	a.awaitActivity(t, api.ActivityIdle)
	a.enter(t, "/resume "+left)
	a.awaitDirect(t, api.DirectSuspended)
	a.Run(t, "agent", "rebind", a.name)
	back := script(a.Suite, scripted.Text("Back."))
	a.awaitFate(t, a.send(t, back.Marker), api.DeliveryIncluded)
	if sent := back.request(t, 0); !sent.Contains(work.Marker) || sent.Contains(message.Marker) {
		t.Errorf("the resumed thread holds %+v", sent.Messages)
	}
}

func TestDeliveryInAFolderTooDeepForASocket(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Deep: true, Env: []string{"TERM=xterm-256color"}})
	_, err := s.Client.CreateBusRun(t.Context(), api.CreateBusRun{Name: runName})
	must(t, err)
	for _, runtime := range tui.Latest() {
		a := launch(t, s, runtime, placement{name: string(runtime.Adapter)})
		a.awaitFate(t, a.send(t, "hello"), api.DeliveryIncluded)
	}
}
