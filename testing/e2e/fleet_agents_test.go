package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// crew is a suite with no CLI, and a run named "run".
type crew struct {
	*suite.Suite
	t *testing.T
}

func newCrew(t *testing.T, config string) crew {
	t.Parallel()
	c := crew{suite.Start(t, suite.Options{Providers: []scripted.Provider{}, Config: config}), t}
	c.Run(t, "bus", "run", "create", "run")
	return c
}

func (c crew) register(name, workspace string, argv []string, flags ...string) string {
	c.t.Helper()
	encoded, _ := json.Marshal(argv)
	return c.Run(c.t, append([]string{"agent", "profile", "add", "--name", name, "--adapter", "generic", "--workspace", workspace, "--argv-json", string(encoded)}, flags...)...)
}

func (c crew) launch(profile string, flags ...string) string {
	c.t.Helper()
	return c.Run(c.t, append([]string{"agent", "launch", profile, "--run", "run", "--yes"}, flags...)...)
}

// refused runs firefly, which must fail and say why.
func (c crew) refused(reason string, args ...string) {
	c.t.Helper()
	if got := c.Try(c.t, args...); got.Code == 0 || !strings.Contains(got.Stderr, reason) {
		c.t.Errorf("firefly %s gave %+v, want a refusal with %q", args, got, reason)
	}
}

func (c crew) becomes(id string, state api.AgentState) (agent api.Agent) {
	c.t.Helper()
	suite.Eventually(c.t, id+" to be "+string(state), func() bool {
		var err error
		agent, err = c.Client.Agent(c.t.Context(), id)
		return err == nil && agent.State == state
	})
	return agent
}

// sleepers waits for an agent to have the given number of sleeping processes.
func (c crew) sleepers(id string, count int) (found []procs.Process) {
	c.t.Helper()
	suite.Eventually(c.t, "the processes of "+id, func() bool {
		found = slices.DeleteFunc(c.Processes(), func(p procs.Process) bool {
			return p.Name() != "sleep" || !slices.Contains(p.Env(), "FIREFLY_AGENT_ID="+id)
		})
		return len(found) == count
	})
	return found
}

func TestAgentsOutliveRestartsAndStopExactly(t *testing.T) {
	c := newCrew(t, "")
	c.register("build", t.TempDir(), []string{"/bin/sh", "-c", `trap '' HUP; setsid sleep 300 & exec sleep 300`})
	first, second := c.launch("build"), c.launch("build")
	doomed, spared := c.sleepers(first, 2), c.sleepers(second, 2)
	for _, part := range []suite.Part{suite.Spawner, suite.Node, suite.Daemon} {
		c.Kill(t, part)
	}
	c.Restart(t)
	if gone := slices.DeleteFunc(slices.Concat(doomed, spared), procs.Process.Alive); len(gone) != 0 {
		t.Fatalf("the restarts ended %v", gone)
	}

	c.Run(t, "agent", "stop", "build")
	if slices.ContainsFunc(doomed, procs.Process.Alive) || !spared[0].Alive() || !spared[1].Alive() {
		t.Errorf("want %v ended and %v alive", doomed, spared)
	}
	if c.becomes(first, api.AgentStopped).Grant.Lapsed == "" || c.becomes("build-2", api.AgentRunning).ID != second {
		t.Error("the stopped agent kept its grant, or the other has lost its name")
	}
	for _, p := range spared {
		p.Signal(syscall.SIGKILL)
	}
	if exit := c.becomes(second, api.AgentExited).Exit; exit.Signal != "SIGKILL" {
		t.Errorf("exit = %+v", exit)
	}
	c.refused("build-2 has ended", "agent", "stop", "build-2")
}

func TestExitedAgentKeepsItsScreenAndItsWork(t *testing.T) {
	c := newCrew(t, "")
	awkward := []string{`a "b" 'c';`, "$(touch run) `touch run`", "#{pane_id} ~ *", "two\nlines", "\x1b[31m", ";", ""}
	checkout := filepath.Join(t.TempDir(), "a;b #{x} $(y)")
	if err := os.Rename(userCheckout(t, c.Suite, map[string]string{"README": ""}), checkout); err != nil {
		t.Fatal(err)
	}
	c.register("it's", checkout, append([]string{"/bin/sh", "-c", `printf '%s\0' "$@" > args; echo last words; exit 3`, "sh"}, awkward...))
	id := c.launch("it's", "--worktree", "--name", "writer")
	if exit := c.becomes(id, api.AgentExited).Exit; exit.Code != 3 || !strings.Contains(exit.Screen, "last words") {
		t.Errorf("exit = %+v", exit)
	}
	if reply := c.Do(t, http.MethodGet, "/v1/bridge/agents/"+id, c.Token(t, api.ScopeAgentsRead), nil); reply.Status != http.StatusOK || strings.Contains(reply.Body, "last words") {
		t.Errorf("a token that may not attach got %+v", reply)
	}

	c.refused("archive", "agent", "profile", "remove", "it's")
	c.Run(t, "bus", "run", "close", "run")
	c.Run(t, "bus", "run", "archive", "run")
	c.Run(t, "agent", "profile", "remove", "it's")
	if listed := c.Run(t, "agent", "list"); listed != "" {
		t.Errorf("an archived agent is listed: %s", listed)
	}
	c.Run(t, "agent", "merge", "writer")
	c.Run(t, "agent", "clean", "writer")
	if got, _ := os.ReadFile(filepath.Join(checkout, "args")); string(got) != strings.Join(awkward, "\x00")+"\x00" {
		t.Errorf("the agent got the arguments %q", got)
	}
}

func TestChangedCommandNeedsANewRegistration(t *testing.T) {
	c, dir := newCrew(t, ""), t.TempDir()
	install := func(version string) { putFiles(t, dir, map[string]string{"tool": "#!/bin/sh\n# " + version + "\n"}) }
	argv := []string{filepath.Join(dir, "tool")}
	c.refused("installs nothing", "agent", "profile", "add", "--name", "x", "--adapter", "generic", "--workspace", dir, "--argv-json", `["`+argv[0]+`"]`)
	account, err := user.Current()
	assert.NoError(t, err)
	install("one")
	pinned, tracking := c.register("pinned", dir, argv), c.register("tracking", dir, argv, "--track-updates")
	assert.Mentions(t, c.Run(t, "agent", "preview", "pinned"), argv[0], dir, account.Username, "sha256:", "inbox")
	c.launch("pinned")
	previewed, err := c.Client.PreviewAgent(t.Context(), "tracking")
	if err != nil {
		t.Fatal(err)
	}

	install("two")
	c.refused("profile refresh", "agent", "preview", "pinned")
	c.refused("profile refresh", "agent", "launch", "pinned", "--run", "run", "--yes")
	if _, err := c.Client.LaunchAgent(t.Context(), api.LaunchAgent{Profile: "tracking", Run: "run", Version: previewed.Version}); !api.HasCode(err, api.CodeVersionChanged) {
		t.Errorf("a launch of other than what was previewed gave %v", err)
	}
	if agent := c.becomes(c.launch("tracking"), api.AgentExited); agent.Profile == tracking || agent.Version == previewed.Version {
		t.Errorf("the launch did not register the update: %+v", agent)
	}
	renewed := c.Run(t, "agent", "profile", "refresh", "pinned")
	if again := c.Run(t, "agent", "profile", "refresh", "pinned"); renewed == pinned || again != renewed {
		t.Errorf("refreshing %s gave %s, and then %s", pinned, renewed, again)
	}
	c.launch("pinned")
	c.refused("replaced", "agent", "launch", pinned, "--run", "run", "--yes")
	c.refused("--yes", "agent", "launch", "pinned", "--run", "run")
}

func TestLaunchThatIsCutOffStaysUnknownUntilReconciled(t *testing.T) {
	c := newCrew(t, "")
	c.register("idle", t.TempDir(), []string{"/bin/sh", "-c", "exec sleep 300"})
	// The launch is held at a frozen spawner while its daemon dies, and never reaches a living one.
	c.Process(t, suite.Spawner).Signal(syscall.SIGSTOP)
	launch := c.Command(t.Context(), "agent", "launch", "idle", "--run", "run", "--yes")
	if err := launch.Start(); err != nil {
		t.Fatal(err)
	}
	id := c.becomes("idle", api.AgentLaunching).ID
	c.Kill(t, suite.Daemon)
	_ = launch.Wait()
	c.becomes(id, api.AgentUnknown)
	c.Kill(t, suite.Spawner)
	c.refused("idle", "agent", "launch", "idle", "--run", "run", "--yes", "--name", "idle")

	// The request may have waited in the socket for the next spawner, so either answer is true if the processes agree.
	agent, err := c.Client.ReconcileAgent(t.Context(), id)
	if err != nil || agent.State == api.AgentUnknown {
		t.Fatalf("reconciling gave %+v: %v", agent, err)
	}
	c.sleepers(id, map[api.AgentState]int{api.AgentRunning: 1}[agent.State])
}

func TestAgentAuthorityAndLimits(t *testing.T) {
	c := newCrew(t, "[limits]\nnode_terminals = 2\nagent_profiles = 1\n")
	c.register("idle", t.TempDir(), []string{"/bin/sh", "-c", "exec sleep 300"})
	c.refused("limits.agent_profiles", "agent", "profile", "add", "--name", "x", "--adapter", "generic", "--workspace", "/", "--argv-json", `["/bin/sh"]`)
	request := api.LaunchAgent{Profile: "idle", Run: "run"}
	launcher := c.Run(t, "token", "create", "launcher", "--scope", "agents:execute", "--scope", "bus:send")
	var agent, repeated api.Agent
	c.Do(t, http.MethodPost, "/v1/bridge/agents", launcher, request, api.HeaderIdempotencyKey, "k").Decode(t, &agent)
	c.Do(t, http.MethodPost, "/v1/bridge/agents", launcher, request, api.HeaderIdempotencyKey, "k").Decode(t, &repeated)
	if agent.State != api.AgentRunning || repeated.ID != agent.ID {
		t.Fatalf("the launch gave %+v, and its repeat %+v", agent, repeated)
	}

	for _, refused := range []struct {
		path, token string
		body        any
	}{
		{"agents", c.Token(t, api.ScopeAgentsExecute), request},
		{"agents", c.Token(t, api.ScopeAgentsRead, api.ScopeAgentsStop, api.ScopeBusSend), request},
		{"agents/idle/stop", launcher, nil},
		{"agents/idle/reconcile", c.Token(t, api.ScopeAgentsRead, api.ScopeAgentsStop), nil},
		{"bus/runs/run/messages", c.Token(t, api.ScopeBusRead), api.SendBusMessage{Recipients: []string{"idle"}, Text: "x"}},
		{"agents/idle/revoke", launcher, nil},
		{"agent-profiles/idle/refresh", c.Token(t, api.ScopeOwner), nil},
		{"agent-profiles", c.Token(t, api.ScopeOwner), api.AddAgentProfile{Name: "x", Adapter: api.AdapterGeneric, Workspace: "/", Argv: []string{"/bin/sh"}}},
	} {
		if reply := c.Do(t, http.MethodPost, "/v1/bridge/"+refused.path, refused.token, refused.body); reply.Status != http.StatusForbidden {
			t.Errorf("POST %s gave %+v", refused.path, reply)
		}
	}

	for _, path := range []string{"agents", "bus/runs/run/messages"} {
		c.Do(t, http.MethodGet, "/v1/bridge/"+path, launcher, nil).WantError(t, api.CodeForbidden)
	}

	own := c.launch("idle")
	c.refused("limits.node_terminals", "agent", "launch", "idle", "--run", "run", "--yes")
	for _, key := range []string{"active_terminals", "retained_agents"} {
		c.WriteConfig(t, "[limits]\n"+key+" = 2\n")
		c.Run(t, "reload")
		c.refused("limits."+key, "agent", "launch", "idle", "--run", "run", "--yes")
	}
	lapsed := func(id string) string { return c.becomes(id, api.AgentRunning).Grant.Lapsed }
	if c.Run(t, "token", "rotate", "launcher"); lapsed(agent.ID) != "" {
		t.Error("rotating the token ended the grant")
	}
	c.Run(t, "token", "revoke", "launcher")
	if c.Run(t, "agent", "reconcile", agent.ID); !strings.Contains(lapsed(agent.ID), "revoked") || lapsed(own) != "" {
		t.Errorf("after a revocation and the owner's reconcile, the grants are %q and %q", lapsed(agent.ID), lapsed(own))
	}
	if c.Run(t, "agent", "revoke", own); lapsed(own) == "" {
		t.Error("the owner's own grant was not revoked")
	}
	if listed, err := client.Collect(c.Client.Agents(t.Context(), api.AgentFilter{Run: "run", Page: api.Page{Limit: 1}})); len(listed) != 2 || listed[0].ID != own {
		t.Errorf("the agents are %+v: %v", listed, err)
	}
}

func TestAgentOnANodeOutlivesItsLinkAndHoldsTheNode(t *testing.T) {
	c := newCrew(t, "")
	far := c.AddNode(t, "far")
	c.register("desk", far.Home.Dir, []string{"/bin/sh", "-c", deskScript}, "--node", "far")
	c.register("near", t.TempDir(), []string{"/bin/sh", "-c", "exec sleep 300"})
	id := c.launch("desk")
	c.refused("agent stop "+id, "node", "upgrade", "far")
	if _, err := c.Client.ForgetNode(t.Context(), "far", api.ForgetNode{Force: true}); !api.HasCode(err, api.CodeNodeBusy) {
		t.Errorf("forgetting the agent's node gave %v", err)
	}
	w := openWindow(t, c.Suite, 100, 30)
	w.await(t, "ready")
	_, _ = w.WriteString("word=quince; stty size\r")
	w.await(t, "30 100")

	// A message that is stuck on its way to the silent node holds up nothing here.
	far.Hang(t)
	c.Run(t, "bus", "send", "--run", "run", "--recipient", "desk", "held")
	c.launch("near")
	c.Run(t, "bus", "send", "--run", "run", "--recipient", "near", "passing")
	receipts := func(want ...string) {
		t.Helper()
		suite.Eventually(t, "the receipts", func() bool {
			shown := c.Run(t, "bus", "messages", "--run", "run")
			return !slices.ContainsFunc(want, func(receipt string) bool { return !strings.Contains(shown, receipt) })
		})
	}
	receipts("desk: queued", "near: on_node")
	c.Run(t, "agent", "stop", "near")

	far.Cut(t)
	w.await(t, "attaching again")
	far.Mend(t)
	receipts("desk: on_node")
	w.await(t, "30 100")
	_, _ = w.WriteString("echo still $word\r")
	w.await(t, "still quince")

	far.Cut(t)
	far.Await(t, api.NodeDisconnected)
	c.refused("the node far is disconnected", "agent", "reconcile", "desk")
	c.Run(t, "agent", "stop", "desk")
	c.Restart(t)
	assert.Mentions(t, c.Run(t, "agent", "list"), "last seen running", "is stopped once the node is back")
	far.Mend(t)
	suite.Eventually(t, "the stop to be carried out", func() bool {
		agent, err := c.Client.Agent(t.Context(), id)
		return err == nil && agent.State == api.AgentStopped
	})
	c.Run(t, "node", "forget", "far")
}
