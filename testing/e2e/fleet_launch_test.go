package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestShortLaunchPreviewsAttachesAndWaitsForTrust(t *testing.T) {
	for _, cli := range scripted.Providers() {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			c, name := crew{suite.Start(t, suite.Options{Providers: []scripted.Provider{cli}}), t}, string(cli)
			c.Shell(t, c.Home.Dir, `[ ! -e .claude.json ] || sed -i 's,"/":,"/elsewhere":,' .claude.json`)
			checkout := userCheckout(t, c.Suite, map[string]string{"README": ""})
			launch := c.Command(t.Context(), "agent", "launch", name, "--worktree", "Fix it")
			launch.Dir = checkout
			w := runInWindow(t, launch, 200, 30)
			w.await(t, checkout)
			w.await(t, "Launch it?")
			_, _ = w.WriteString("y\r")
			w.await(t, "rust") // the versions differ in the first letter's case
			suite.Eventually(t, "the agent to need input", func() bool { return c.becomes(name, api.AgentRunning).Activity == api.ActivityNeedsInput })
			wantAttention(t, c.Client, name+" input")
			_, _ = w.WriteString("\x02d")
			assert.NoError(t, <-w.exit)

			if agent := c.becomes(name, api.AgentRunning); agent.RunName != api.DefaultRun || agent.Branch != "firefly/"+name || agent.Profile != "" {
				t.Errorf("the agent is %+v", agent)
			}
			if profiles := c.Run(t, "agent", "profile", "list"); profiles != "" {
				t.Errorf("the launch registered %s", profiles)
			}
			assert.Mentions(t, c.Run(t, "agent", "list"), "waits for your answer")
			c.Run(t, "agent", "stop", name)
		})
	}
}

func TestShortLaunchIsForTheOwnerAndFindsItsRunAndItsNode(t *testing.T) {
	c := newCrew(t, "")
	far := c.AddNode(t, "far")
	putFiles(t, far.Home.Bin(), map[string]string{"claude": "#!/bin/sh\necho 1.0.0\n"})
	c.refused("not installed", "agent", "launch", "claude", "--yes")
	c.refused("--yes", "agent", "launch", "claude")
	c.refused("needs a run", "agent", "launch", "mine", "--yes")
	c.refused("--run is empty", "agent", "launch", "claude", "--yes", "--run", "")
	c.refused("--prompt", "agent", "launch", "claude", "task", "--yes", "--run", "run")
	c.refused("TASK is empty", "agent", "launch", "claude", "", "--yes")
	request := api.LaunchCLI{CLIPlace: api.CLIPlace{CLI: "claude", Workspace: "~", Node: "far"}}
	c.Do(t, http.MethodPost, "/v1/bridge/cli-agents", c.Token(t, api.ScopeOwner), request).WantError(t, api.CodeForbidden)

	for _, run := range []string{"default", "default", "default-2"} {
		if run == "default-2" {
			c.Run(t, "bus", "run", "close", "default")
		}
		launched := c.Try(t, "agent", "launch", "claude", "--node", "far", "--workspace", "~", "--yes")
		assert.Mentions(t, launched.Stderr, far.Home.Dir, "1.0.0")
		if agent := c.becomes(strings.TrimSpace(launched.Stdout), api.AgentExited); agent.RunName != run || agent.Node != "far" {
			t.Errorf("the agent is in %s on %s, want %s on far", agent.RunName, agent.Node, run)
		}
	}
	c.Run(t, "agent", "remove", "claude", "claude-2", "claude-3")
}

func TestACrashIsMarkedAndAnEndedAgentCanBeRemoved(t *testing.T) {
	c := newCrew(t, "[limits]\nretained_agents = 5\n")
	checkout := userCheckout(t, c.Suite, map[string]string{"README": ""})
	for script, crashes := range map[string]bool{"exit 0": false, "exit 130": false, "kill -SEGV $$": true} {
		c.register(script, t.TempDir(), []string{"/bin/sh", "-c", script})
		if agent := c.becomes(c.launch(script), api.AgentExited); agent.Crashed != crashes {
			t.Errorf("after %q, crashed is %t", script, agent.Crashed)
		}
	}
	c.register("failing", checkout, []string{"/bin/sh", "-c", "echo work > file; exit 3"})
	c.register("idle", checkout, []string{"/bin/sh", "-c", "exec sleep 300"})
	failed, idle := c.becomes(c.launch("failing", "--worktree"), api.AgentExited).ID, c.launch("idle")
	assert.Mentions(t, c.Run(t, "agent", "list"), "failing: it crashed (status 3)")
	c.refused("agent remove", "agent", "launch", "idle", "--run", "run", "--yes")
	c.refused("agent stop "+idle, "agent", "remove", "idle")
	c.Do(t, http.MethodDelete, "/v1/bridge/agents/failing", c.Token(t, api.ScopeAgentsRead), nil).WantError(t, api.CodeForbidden)

	c.Run(t, "agent", "remove", "failing", failed)
	c.Run(t, "agent", "profile", "remove", "failing")
	if listed := c.Run(t, "agent", "list"); strings.Contains(listed, failed) {
		t.Errorf("a removed agent is listed:\n%s", listed)
	}
	if removals := strings.Count(c.Run(t, "audit", "export"), `"agent.remove"`); removals != 1 {
		t.Errorf("%d removals are audited", removals)
	}
	c.Run(t, "agent", "merge", failed)
	c.Run(t, "bus", "send", "--run", "run", "--recipient", c.launch("idle"), "the run is open, and has room")
	c.Run(t, "agent", "stop", "idle", "idle-2")
	if c.becomes(idle, api.AgentStopped).Crashed {
		t.Error("a stop counts as a crash")
	}
	c.Run(t, "bus", "run", "close", "run")
	c.Run(t, "bus", "run", "archive", "run")
}

func TestOnlyAProfileThatAsksGetsTheSSHAgentOfItsOwnNode(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(outsideSandbox(t)) // whose path is short enough for a socket
	socket := func(name string) string {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", filepath.Join(dir, name))
		assert.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().String()
	}
	services, callers := socket("services"), socket("callers")
	c := crew{suite.Start(t, suite.Options{Providers: []scripted.Provider{}, Env: []string{"SSH_AUTH_SOCK=" + services}}), t}
	c.Run(t, "bus", "run", "create", "run")
	c.AddNode(t, "far")
	argv := []string{"/bin/sh", "-c", `echo "${SSH_AUTH_SOCK-none}"`}
	c.register("plain", dir, argv)
	c.register("keys", dir, argv, "--ssh-agent")
	c.register("far", dir, argv, "--ssh-agent", "--node", "far")
	assert.Mentions(t, c.Run(t, "agent", "preview", "keys"), "ssh-agent")

	for _, launch := range []struct{ profile, given, want string }{
		{"plain", callers, "none"}, {"keys", callers, callers}, {"keys", dir + "/gone", services}, {"far", callers, "none"},
	} {
		id := c.Shell(t, dir, "SSH_AUTH_SOCK="+launch.given+" firefly agent launch --run run --yes "+launch.profile+" 2>/dev/null")
		agent := c.becomes(strings.TrimSpace(id), api.AgentExited)
		if agent.Exit.Screen != launch.want || (len(agent.Warnings) > 0) != (launch.profile == "far") {
			t.Errorf("%+v gave %q, with the warnings %q", launch, agent.Exit.Screen, agent.Warnings)
		}
	}
	chosen := api.LaunchAgent{Profile: "keys", Run: "run", AuthSock: callers}
	c.Do(t, http.MethodPost, "/v1/bridge/agents", c.Token(t, api.ScopeOwner), chosen).WantError(t, api.CodeForbidden)
}

func TestRevokingATokenNamesTheAgentsThatOutlastIt(t *testing.T) {
	c := newCrew(t, "")
	c.register("idle", t.TempDir(), []string{"/bin/sh", "-c", "exec sleep 300"})
	admin := c.Run(t, "token", "create", "admin", "--scope", "owner")
	narrow := c.Run(t, "token", "create", "narrow", "--scope", "agents:execute", "--scope", "bus:send")
	for name, token := range map[string]string{"lasting": admin, "muted": admin, "lapsing": narrow} {
		c.Do(t, http.MethodPost, "/v1/bridge/agents", token, api.LaunchAgent{Profile: "idle", Run: "run", Name: name})
	}
	c.launch("idle")
	c.Run(t, "agent", "revoke", "muted")
	lasting := c.becomes("lasting", api.AgentRunning)
	if warned := c.Try(t, "token", "revoke", "admin", "narrow").Stderr; strings.Count(warned, "\n") != 1 || !strings.Contains(warned, "agent revoke "+lasting.ID) {
		t.Errorf("the revocations warned:\n%s", warned)
	}
}

func TestAProfileOfAnInterpreterNeedsItsScript(t *testing.T) {
	c := newCrew(t, "")
	checkout := userCheckout(t, c.Suite, map[string]string{"run.sh": "exit 0\n"})
	c.refused(checkout+"/rum.sh, which does not exist", "agent", "profile", "add", "--name", "x", "--adapter", "generic", "--workspace", checkout, "--argv-json", `["/bin/sh","rum.sh"]`)
	c.register("script", checkout, []string{"/bin/sh", "run.sh"})
	if c.becomes(c.launch("script", "--worktree"), api.AgentExited).Crashed {
		t.Error("the script was not found in the worktree")
	}
	assert.NoError(t, os.Remove(filepath.Join(checkout, "run.sh")))
	c.refused("does not exist", "agent", "launch", "script", "--run", "run", "--yes")
}
