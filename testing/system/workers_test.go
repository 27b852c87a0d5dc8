//go:build system

package system

import (
	"encoding/json"
	"fmt"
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

// spawnerTests runs the spawner's own tests on cgroups, which takes a process under the user manager.
const spawnerTests = "systemd-run --user --wait --pipe --quiet $PWD/.cache/system/spawner.test -cgroups -test.parallel=1 -test.v "

func TestSpawnerOnCgroups(t *testing.T) {
	inGuest(t, func(g *guest) {
		assert.Mentions(t, g.dev(spawnerTests+"-test.skip ^TestLimit"), "--- PASS: TestEachWorkerHasACgroup")
	})
}

func TestJobOutlivesARestartAfterEveryKindOfStop(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure(agents)
		g.start()
		for i, stop := range []string{"systemctl --user restart firefly", "systemctl --user stop firefly", "firefly stop", "firefly stop --all", "systemctl --user stop firefly-pool"} {
			name := fmt.Sprint("job", i)
			g.dev(stop + "; systemctl --user start firefly")
			g.submit("claude", name, "sleep 301")
			g.awaitProcess("^sleep 301")
			g.dev("systemctl --user restart firefly")
			if cgroup := g.root("cat /proc/$(pgrep -f '^sleep 301')/cgroup || true"); !strings.Contains(cgroup, "/firefly-pool.service/worker-") {
				t.Fatalf("after %q and a restart, the job's command is in %q", stop, cgroup)
			}
			g.dev("firefly job cancel " + name)
			g.awaitJob(name)
		}
	})
}

// By default, systemd refuses a unit its sixth start in ten seconds.
func TestPoolStartsHoweverOftenItWasStopped(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure(agents)
		g.start()
		g.dev("for _ in $(seq 8); do systemctl --user stop firefly-pool; systemctl --user restart firefly-spawner; done")
		if state := g.dev("systemctl --user is-active firefly-pool || true"); state != "active" {
			t.Errorf("the pool is %q", state)
		}
	})
}

func TestCancelEndsEscapedDescendants(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure(agents)
		g.start()
		for _, profile := range []string{"codex", "claude"} {
			g.submit(profile, profile, `trap '' HUP TERM; (env -i setsid /bin/sleep 301 >/dev/null 2>&1 &); sleep 302`)
			g.awaitProcess("^/bin/sleep 301")
			assert.Mentions(t, g.root("cat /proc/$(pgrep -f '^/bin/sleep 301')/cgroup"), "/firefly-pool.service/worker-")

			g.dev("firefly job cancel " + profile)
			if job, left := g.awaitJob(profile), g.processes("sleep 30[12]"); job.State != api.JobCanceled || left != "" {
				t.Errorf("the %s job is %s, and left:\n%s", profile, job.State, left)
			}
		}
	})
}

func TestStopSparesJobsUnlessToldNotTo(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.configure(agents)
		g.start()
		g.submit("claude", "long", "sleep 301")
		g.awaitProcess("^sleep 301")

		if g.dev("firefly stop"); g.processes("^sleep 301") == "" || g.processes("fireflyd") != "" {
			t.Errorf("after firefly stop, these run:\n%s", g.processes("."))
		}
		g.dev("firefly stop --all")
		g.expectNothingLeft()

		g.dev("systemctl --user start firefly")
		if job := g.awaitJob("long"); job.State != api.JobInterrupted {
			t.Errorf("the job is %s: %v", job.State, job.Error)
		}
	})
}

func TestOldWorkersAreReplacedBetweenConversations(t *testing.T) {
	const maxAge = 20 * time.Second // of the daemon that system.mk builds for this test
	inGuest(t, func(g *guest) {
		g.dev(`mkdir -p ~/.config/systemd/user/firefly.service.d
			printf '[Service]\nExecStart=\nExecStart=%s\n' $PWD/.cache/system/short-lived/fireflyd >~/.config/systemd/user/firefly.service.d/test.conf`)
		g.start()
		patterns := map[string]string{"codex": "codex.* app-server", "claude": "claude.* stream-json"}
		release := make(chan struct{})
		var callers sync.WaitGroup
		first := map[string][]string{}
		for profile, pattern := range patterns {
			script := g.model.Script(scripted.Hold(release).Then(scripted.Text("finished")))
			callers.Go(func() {
				if answer, err := g.complete(defaultURL, profile, script.Marker); answer != "finished" {
					t.Errorf("the request during which %s grew old got %q, %v", profile, answer, err)
				}
			})
			script.Request(t, 0)
			first[profile] = strings.Fields(g.root("pgrep -u dev -f '" + pattern + "'"))
		}
		time.Sleep(maxAge)
		close(release)
		callers.Wait()

		for profile, pids := range first {
			// Enough to use each worker, and too few for one to be replaced for its size.
			for range 4 {
				g.expectCompletion(defaultURL, profile)
			}
			suite.Eventually(t, fmt.Sprintf("the old processes of %s, %v, to end", profile, pids), func() bool {
				return g.root("ps -o pid= -p "+strings.Join(pids, ",")+" || true") == ""
			})
			g.expectCompletion(defaultURL, profile)
		}
	})
}

// Only an emulated machine delegates the resource controllers.
func TestLimitsBite(t *testing.T) {
	inGuest(t, func(g *guest) {
		assert.Mentions(t, g.dev(spawnerTests+"-test.run ^TestLimit"),
			"--- PASS: TestLimitOnMemory", "--- PASS: TestLimitOnTasks", "--- PASS: TestLimitOnCPU")

		// Emulation is so slow that a real CLI gives up on its own requests, so a script stands in.
		assert.NoError(t, realcli.WriteExecutable("/usr/local/bin/glutton", `#!/bin/sh
[ "$1" != --version ] || exec echo `+realcli.Version(scripted.Claude)+`
eval "$APPETITE"
`))
		g.configure(`
[profiles.greedy]
provider = "claude"
executable = "/usr/local/bin/glutton"
memory_max = "64MiB"
env = {APPETITE = "dd if=/dev/zero of=/dev/null bs=200M count=1"}

[profiles.prolific]
provider = "claude"
executable = "/usr/local/bin/glutton"
tasks_max = 5
env = {APPETITE = "for i in 1 2 3 4 5 6 7 8; do sleep 301 & done"}

[profiles.busy]
provider = "claude"
executable = "/usr/local/bin/glutton"
cpu_quota = "20%"
env = {APPETITE = "while :; do :; done"}
`)
		g.root("dpkg -i dist/firefly_*.deb")
		g.dev("systemctl --user start firefly") // under emulation, a start takes longer than a command waits
		g.submit("greedy", "greedy", "")
		job := g.awaitJob("greedy")
		if job.State != api.JobFailed || job.Error.Code != api.CodeOutOfMemory {
			t.Fatalf("the greedy job is %s: %v", job.State, job.Error)
		}
		assert.Mentions(t, job.Error.Message, "memory_max")
		var attempts api.List[api.Attempt]
		assert.NoError(t, json.Unmarshal([]byte(g.dev("curl -fsS --unix-socket $XDG_RUNTIME_DIR/firefly/control.sock localhost/v1/bridge/jobs/greedy/attempts")), &attempts))
		if attempt := attempts.Data[0]; attempt.CPUSeconds == 0 || attempt.PeakMemoryBytes < 32<<20 {
			t.Errorf("the attempt is recorded as %+v", attempt)
		}

		g.submit("prolific", "prolific", "")
		assert.Mentions(t, fmt.Sprint(g.awaitJob("prolific").Error), "tasks_max")

		g.submit("busy", "busy", "")
		suite.Eventually(t, "the busy job to be throttled", func() bool {
			return g.root(`for worker in $(find /sys/fs/cgroup -type d -path '*/firefly-pool.service/worker-*'); do
				if grep -qs '^nr_throttled [1-9]' $worker/cpu.stat; then cat $worker/cpu.max; fi; done || true`) == "20000 100000"
		})
		g.dev("firefly job cancel busy")
		if job := g.awaitJob("busy"); job.State != api.JobCanceled {
			t.Errorf("the busy job is %s: %v", job.State, job.Error)
		}
	}, "--vm")
}
