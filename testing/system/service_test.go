//go:build system

package system

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestInstallStartAndComplete(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.expectCompletion(defaultURL, "codex")
		g.expectCompletion(defaultURL, "claude")
		assert.Mentions(t, g.dev("systemctl --user show -p StatusText firefly"), defaultURL)
		g.dev("firefly doctor; systemctl --user reload firefly")

		for name, connect := range map[string]func(){
			"HTTP":    func() { g.expectCompletion(defaultURL, "codex") },
			"control": func() { g.dev("firefly status") },
		} {
			g.dev("systemctl --user stop firefly")
			// systemctl waits only for the unit that it was given, and the others stop after that.
			suite.Eventually(t, "every part and worker to end", func() bool { return g.processes("firefly|codex|claude|sleep") == "" })
			connect()
			if g.mainPID("firefly") == "0" {
				t.Errorf("a connection to the %s socket did not start the service", name)
			}
		}

		g.dev("env -u XDG_RUNTIME_DIR firefly status") // as under cron, or an MCP host
		assert.Mentions(t, g.devFails("env -u XDG_RUNTIME_DIR HOME=/tmp firefly status"), "/tmp/.local/state/firefly/control.sock")

		g.dev("firefly stop")
		g.expectNothingLeft()
		assert.Mentions(t, g.devFails("firefly status"), "systemctl --user start firefly")
	})
}

func TestRestartRefusesNoRequest(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		script := g.model.Script(scripted.Text("pong"))
		turns := make(chan int)
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for turn := range turns {
					if answer, err := g.complete(defaultURL, "codex", script.Marker); answer != "pong" {
						t.Errorf("request %d got %q, %v", turn, answer, err)
					}
				}
			})
		}
		daemons := map[string]bool{}
		for turn := range 200 {
			if turn%50 == 25 {
				daemons[g.mainPID("firefly")] = true
				g.dev("systemctl --user restart --no-block firefly")
			}
			turns <- turn
		}
		close(turns)
		callers.Wait()
		if len(daemons) < 2 || len(script.Requests()) != 200 {
			t.Errorf("%d daemons made %d model requests", len(daemons), len(script.Requests()))
		}
	})
}

func TestStopLetsInferenceFinishWithinABound(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		release := make(chan struct{})
		slow, endless := g.model.Script(scripted.Hold(release).Then(scripted.Text("finished"))), g.model.Script(scripted.Hang())
		var callers sync.WaitGroup
		defer callers.Wait()
		callers.Go(func() {
			if answer, err := g.complete(defaultURL, "claude", slow.Marker); answer != "finished" {
				t.Errorf("the slow request got %q, %v", answer, err)
			}
		})
		callers.Go(func() {
			if _, err := g.complete(defaultURL, "codex", endless.Marker); err == nil || !strings.HasPrefix(err.Error(), "503") {
				t.Errorf("the endless request got %v", err)
			}
		})
		slow.Request(t, 0)
		endless.Request(t, 0)

		g.dev("systemctl --user stop --no-block firefly")
		suite.Eventually(t, "the stop to begin", func() bool { return g.dev("systemctl --user is-active firefly || true") != "active" })
		close(release)
		// Had the daemon overrun its bound, systemd would have killed it and said "timeout".
		assert.Mentions(t, g.dev("systemctl --user stop firefly; systemctl --user show -p Result firefly"), "Result=success")
	})
}

func TestCrashesAndABadConfigLeaveTheSocketsAlive(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.install()
		g.configure("\nlisten_on = []\n")
		for range 7 { // more than systemd's usual start limit
			assert.Mentions(t, g.devFails("firefly status"), "config.toml:2", "listen_on")
		}
		g.configure("")
		suite.Eventually(t, "the mended config to be read", func() bool { return g.dev("firefly status >/dev/null && echo up || true") == "up" })
		g.key = g.dev("firefly token create test")

		for _, unit := range []string{"firefly", "firefly-spawner", "firefly-node"} {
			before := g.mainPID(unit)
			g.dev("kill -KILL " + before)
			suite.Eventually(t, unit+" to restart", func() bool { now := g.mainPID(unit); return now != before && now != "0" })
			g.expectCompletion(defaultURL, "codex")
		}
	})
}

// The units are as they ship, so this takes the daemon's 90 seconds, and one interval before them.
func TestWatchdogRestartsEachHungPartAndSparesItsJob(t *testing.T) {
	inGuest(t, func(g *guest) {
		// Claude Code would otherwise stop waiting for the command after two minutes.
		g.configure(agents + `env = {BASH_DEFAULT_TIMEOUT_MS = "600000"}`)
		g.start()
		g.submit("claude", "task", "echo started >>log; until [ -e go ]; do sleep 0.1; done; echo finished >>log")
		g.dev("until [ -s ~/work/task/log ]; do sleep 0.1; done")
		property := func(unit, name string) string { return g.dev("systemctl --user show --value -p " + name + " " + unit) }
		fed := property("firefly", "WatchdogTimestampMonotonic")
		suite.Eventually(t, "the daemon to feed its watchdog", func() bool { return property("firefly", "WatchdogTimestampMonotonic") != fed })

		units := []string{"firefly-spawner", "firefly-node", "firefly"}
		g.dev("systemctl --user kill --kill-whom=main -s STOP " + strings.Join(units, " "))
		assert.Mentions(t, g.devFails("firefly status"), "fireflyd, has not answered", "watchdog")
		timesEnded := func(unit string) int {
			return strings.Count(g.root("journalctl -o cat USER_UNIT="+unit+".service"), "Failed with result 'watchdog'")
		}
		for _, unit := range units {
			suite.Eventually(t, unit+" to be restarted", func() bool {
				time.Sleep(time.Second) // the wait is long, and each look starts several programs
				return timesEnded(unit) > 0 && property(unit, "ActiveState") == "active"
			})
		}

		g.dev("touch ~/work/task/go")
		if job, log := g.awaitJob("task"), g.dev("cat ~/work/task/log"); job.State != api.JobSucceeded || job.AttemptCount != 1 || log != "started\nfinished" {
			t.Errorf("the job is %s (%v) after %d attempts, and logged %q", job.State, job.Error, job.AttemptCount, log)
		}
		g.expectCompletion(defaultURL, "codex")
		// The spawner and the helper have meanwhile run in health for longer than their watchdogs wait.
		for _, unit := range units {
			if times := timesEnded(unit); times != 1 {
				t.Errorf("%s hung once, and its watchdog ended it %d times", unit, times)
			}
		}
	})
}

func TestTakenPortLeavesTheCLIWorking(t *testing.T) {
	inGuest(t, func(g *guest) {
		squatter, err := net.Listen("tcp", "127.0.0.1:8766")
		assert.NoError(t, err)
		g.start()
		if status := g.dev("firefly status"); strings.Contains(status, "8766") {
			t.Errorf("status names a port that is not held:\n%s", status)
		}
		assert.Mentions(t, g.dev("firefly ask "+g.model.Script(scripted.Text("pong")).Marker), "pong")
		assert.Mentions(t, g.devFails("firefly doctor"), "8766", "firefly reload")

		assert.NoError(t, squatter.Close())
		g.dev("firefly reload")
		g.expectCompletion(defaultURL, "codex")
	})
}

// The steps are those of docs/operating.md, with a namespace and a veth pair for Docker.
func TestReloadMovesThePortWhereAContainerReachesIt(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.configure(`listen = ["localhost:9000", "172.17.0.1:9000"]` + "\n" + `allowed_hosts = ["host.docker.internal"]`)
		assert.Mentions(t, g.dev("firefly reload"), "http://127.0.0.1:9000")
		g.expectCompletion("http://127.0.0.1:9000", "codex")
		if _, err := g.complete(defaultURL, "codex", "hello"); err == nil {
			t.Error("the old port still answers")
		}
		daemon := g.mainPID("firefly")
		if g.dev("firefly reload"); g.mainPID("firefly") != daemon {
			t.Error("a reload with the same ports restarted the service")
		}

		// The bridge comes up after the socket, as it may at boot.
		g.root(`ip netns add container
			ip link add docker0 type veth peer name eth0 netns container
			ip addr add 172.17.0.1/16 dev docker0; ip link set docker0 up
			ip -n container addr add 172.17.0.2/16 dev eth0; ip -n container link set eth0 up`)
		assert.Mentions(t, g.root(fmt.Sprintf(`ip netns exec container curl -sS --resolve host.docker.internal:9000:172.17.0.1 \
			-H 'Authorization: Bearer %s' --json '{"model":"bridge/codex","messages":[{"role":"user","content":"%s"}]}' \
			http://host.docker.internal:9000/v1/chat/completions`, g.key, g.model.Script(scripted.Text("pong")).Marker)), `"pong"`)

		g.configure("")
		g.dev("firefly reload")
		g.expectCompletion(defaultURL, "codex")
	})
}

func TestStartsAtBootAndWarnsWithoutLinger(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure(agents)
		g.start()
		g.dev("systemctl --user enable firefly")
		g.submit("claude", "cut-off", "sleep 301")
		g.awaitProcess("^sleep 301")

		g.root("systemctl restart user@1000") // what a reboot is to a user's services
		suite.Eventually(t, "the service to start with the user manager", func() bool { return g.mainPID("firefly") != "0" })
		if job := g.awaitJob("cut-off"); job.State != api.JobInterrupted || g.processes("^sleep 301") != "" {
			t.Errorf("the job that was running is %s: %v", job.State, job.Error)
		}

		if status := g.dev("firefly status 2>&1"); strings.Contains(status, "linger") {
			t.Errorf("status warns although the user lingers:\n%s", status)
		}
		assert.NoError(t, os.Remove("/var/lib/systemd/linger/dev"))
		assert.Mentions(t, g.dev("firefly status 2>&1"), "loginctl enable-linger")
		assert.Mentions(t, g.dev("firefly job submit --scratch hello 2>&1"), "loginctl enable-linger")
	})
}

func TestSystemdAndServeNeverTakeEachOthersSockets(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		assert.Mentions(t, g.devFails("firefly serve"), "firefly stop")

		g.dev("firefly stop; setsid -f firefly serve &>~/serve.log; until firefly status; do sleep 0.1; done")
		g.devFails("systemctl --user start firefly")
		g.expectCompletion(defaultURL, "codex")
		g.dev("firefly status; firefly stop")
		g.expectNothingLeft()
	})
}

func TestCLIThatOnlyTheLoginShellKnows(t *testing.T) {
	inGuest(t, func(g *guest) {
		// As with npm's launcher, the first line names an interpreter that lies in the same folder.
		assert.NoError(t, realcli.WriteExecutable(home+"/toolbox/bin/codex", "#!/usr/bin/env node\n"))
		g.root("chown -R dev: " + home)
		g.dev(`cd; sed 's/^#!.*/&\nshift/' .local/bin/codex >toolbox/bin/node; chmod +x toolbox/bin/node; rm .local/bin/codex
			echo 'PATH=$HOME/toolbox/bin:$PATH' >>.profile`)
		g.start()
		g.expectCompletion(defaultURL, "codex")

		g.dev("mv ~/toolbox ~/renamed")
		_, err := g.complete(defaultURL, "codex", "hello")
		assert.Mentions(t, fmt.Sprint(err), string(api.CodeCLINotInstalled), "codex", "firefly reload")
	})
}

// Root passes every file permission, so only the check of the peer can refuse it.
func TestAnotherAccountGetsNoAnswerOnTheSockets(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		for _, socket := range []string{"control", "spawner", "node"} {
			ask := "curl -s -o /dev/null -w '%header{firefly-service}' --unix-socket /run/user/1000/firefly/" + socket + ".sock localhost/healthz || true"
			if owner, other := g.dev(ask), g.root(ask); !strings.HasPrefix(owner, "firefly") || other != "" {
				t.Errorf("on %s.sock the owner is answered by %q, and another account by %q", socket, owner, other)
			}
		}
	})
}
