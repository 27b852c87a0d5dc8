//go:build system

package tui_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
	"github.com/firefly-bridge/firefly/testing/tui"
)

func TestMain(m *testing.M) { suite.Main(m, tui.Install(tui.All())) }

const runName = "run"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, config string) *suite.Suite {
	t.Helper()
	s := suite.Start(t, suite.Options{Config: config, Env: []string{"TERM=xterm-256color"}})
	_, err := s.Client.CreateBusRun(t.Context(), api.CreateBusRun{Name: runName})
	must(t, err)
	return s
}

// agent is a launched runtime, with a person attached to its terminal.
type agent struct {
	tui.Runtime
	*suite.Suite
	id, name string
	// host is the installation on which it runs.
	host *suite.Suite
	keys io.Writer

	mu     sync.Mutex
	screen []byte
}

// placement says where and how to launch.
type placement struct {
	name, prompt, node string
	host               *suite.Suite
	args               []string
	// before is shell script that runs ahead of the runtime, with its arguments.
	before string
}

func launch(t *testing.T, s *suite.Suite, runtime tui.Runtime, place placement) *agent {
	t.Helper()
	a := &agent{Runtime: runtime, Suite: s, name: place.name, host: s}
	if place.host != nil {
		a.host = place.host
	}
	argv, err := runtime.Command(t.Context(), a.host.Home)
	must(t, err)
	if place.before != "" {
		wrapper := filepath.Join(a.host.Dir, "before-"+a.name)
		must(t, realcli.WriteExecutable(wrapper, "#!/bin/sh\n"+place.before+"\nexec \"$@\"\n"))
		argv = append([]string{wrapper}, argv...)
	}
	workspace := filepath.Join(a.host.Dir, "work", a.name)
	must(t, os.MkdirAll(workspace, 0o700))
	_, err = s.Client.AddAgentProfile(t.Context(), api.AddAgentProfile{
		Name: a.name, Node: place.node, Adapter: runtime.Adapter, Workspace: workspace, Argv: append(argv, place.args...),
	})
	must(t, err)
	launched, err := s.Client.LaunchAgent(t.Context(), api.LaunchAgent{Profile: a.name, Run: runName, Prompt: place.prompt})
	must(t, err)
	a.id = launched.ID
	t.Cleanup(func() { _, _ = s.Client.StopAgent(context.Background(), a.id) })
	a.attach(t)
	return a
}

func (a *agent) attach(t *testing.T) {
	t.Helper()
	cmd := a.Suite.Command(context.Background(), "agent", "attach", a.id)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 140})
	must(t, err)
	a.keys = terminal
	go io.Copy(a, terminal) //nolint:errcheck // It ends with the terminal.
	t.Cleanup(func() {
		if t.Failed() {
			shown := a.shown()
			t.Logf("%s ended as %+v, and had shown: %s", a.name, a.state(t).Direct, shown[max(0, len(shown)-2500):])
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = terminal.Close()
	})
}

func (a *agent) Write(output []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.screen = append(a.screen, output...)
	return len(output), nil
}

var escapes = regexp.MustCompile(`(\x1b\[[^a-zA-Z]*[a-zA-Z]|\x1b[()].|\s|─)+`)

// shown returns all that the terminal has shown, as words.
func (a *agent) shown() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return escapes.ReplaceAllString(string(a.screen), " ")
}

// write types text, and waits to see it. Typed alone, Enter is not taken for part of a paste.
func (a *agent) write(t *testing.T, text string) {
	t.Helper()
	squeezed := func(s string) string { return strings.ReplaceAll(s, " ", "") }
	from := len(squeezed(a.shown()))
	_, err := io.WriteString(a.keys, "\x1b[200~"+text+"\x1b[201~")
	must(t, err)
	suite.Eventually(t, "the echo of "+text, func() bool {
		shown := squeezed(a.shown())
		return strings.Contains(shown[min(max(from-20, 0), len(shown)):], squeezed(text))
	})
}

func (a *agent) enter(t *testing.T, text string) {
	t.Helper()
	a.write(t, text)
	time.Sleep(300 * time.Millisecond)
	a.press(t, "\r")
}

func (a *agent) press(t *testing.T, key string) {
	t.Helper()
	_, err := io.WriteString(a.keys, key)
	must(t, err)
}

func (a *agent) state(t *testing.T) api.Agent {
	t.Helper()
	state, err := a.Client.Agent(context.Background(), a.id)
	must(t, err)
	if state.State.Ended() {
		t.Fatalf("%s has ended: %+v %v", a.name, state.Exit, state.Error)
	}
	return state
}

func (a *agent) awaitActivity(t *testing.T, want api.Activity) {
	t.Helper()
	suite.Eventually(t, a.name+" to be "+string(want), func() bool { return a.state(t).Activity == want })
}

func (a *agent) awaitDirect(t *testing.T, want api.DirectState) api.DirectDelivery {
	t.Helper()
	suite.Eventually(t, "direct delivery to be "+string(want), func() bool { return a.state(t).Direct.State == want })
	return *a.state(t).Direct
}

// send sends a direct message from the operator, and returns its ID.
func (a *agent) send(t *testing.T, text string) string {
	t.Helper()
	message, err := a.Client.SendBusMessage(t.Context(), runName, api.SendBusMessage{Recipients: []string{a.id}, Text: text, Delivery: api.DeliverDirect})
	must(t, err)
	return message.ID
}

func messages(t *testing.T, s *suite.Suite) []api.BusMessage {
	t.Helper()
	all, err := client.Collect(s.Client.BusMessages(t.Context(), runName))
	must(t, err)
	return all
}

func awaitMessage(t *testing.T, s *suite.Suite, index int) api.BusMessage {
	t.Helper()
	suite.Eventually(t, "the next message", func() bool { return len(messages(t, s)) > index })
	return messages(t, s)[index]
}

func (a *agent) fate(t *testing.T, message string) api.Delivery {
	t.Helper()
	all := messages(t, a.Suite)
	return all[slices.IndexFunc(all, func(m api.BusMessage) bool { return m.ID == message })].Deliveries[0]
}

func (a *agent) awaitFate(t *testing.T, message string, want api.DeliveryState) {
	t.Helper()
	suite.Eventually(t, "the message to be "+string(want), func() bool {
		fate := a.fate(t, message)
		if fate.State == api.DeliveryFailed && want != api.DeliveryFailed {
			t.Fatalf("the message failed: %s", fate.Detail)
		}
		return fate.State == want
	})
}

// script answers the turns of a conversation, and gives the runtime's own errands, which have no tools, a plain text.
func script(s *suite.Suite, replies ...scripted.Reply) *turns {
	c := &turns{}
	c.Marker = s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if len(request.Tools) == 0 || request.Schema != nil {
			return scripted.Text("A title")
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.requests = append(c.requests, request)
		return replies[min(len(c.requests), len(replies))-1]
	}).Marker
	return c
}

type turns struct {
	Marker   string
	mu       sync.Mutex
	requests []*scripted.Request
}

func (c *turns) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.requests)
}

func (c *turns) request(t *testing.T, index int) *scripted.Request {
	t.Helper()
	suite.Eventually(t, "a model request", func() bool { return c.count() > index })
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests[index]
}
