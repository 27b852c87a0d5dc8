package backends_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func hello() inference.Turn { return turnOf(user("hello")) }

func TestEachCauseOfNotBeingReadyHasItsOwnError(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		r.run(t, hello())
		notReady := func(code api.Code, fix string) {
			t.Helper()
			r.fail(t, hello(), code, fix)
			if status := r.set.Status(t.Context(), r.profile); status.Ready || status.Error.Code != code {
				t.Errorf("status is %+v, want %s", status, code)
			}
			equal(t, "model calls", len(r.Model.Requests()), 1)
		}
		assert.NoError(t, r.Home.SignOut(r.provider))
		notReady(api.CodeCLINotSignedIn, "login")

		// Claude Code keeps a key in a file that a running process may write back.
		awaitNoWorker := func() {
			suite.Eventually(t, "the workers to end", func() bool { return r.stats().Processes == 0 && len(r.workers()) == 0 })
		}
		r.reconfigure(func(*config.Profile) {})
		awaitNoWorker()
		subscribe := func() { assert.NoError(t, r.Home.SignIn(r.provider, time.Now().AddDate(1, 0, 0))) }
		subscribe()
		assert.NoError(t, r.Home.SignInWithKey(r.provider, "sk-stored-key"))
		notReady(api.CodeCLINotSubscription, "allow_api_billing")

		r.reconfigure(func(p *config.Profile) { p.AllowAPIBilling = true })
		equal(t, "billing", r.set.Status(t.Context(), r.profile).Billing, "api_key")

		r.reconfigure(func(p *config.Profile) { p.AllowAPIBilling = false })
		awaitNoWorker()
		subscribe()
		assert.NoError(t, r.Model.Close())
		r.fail(t, hello(), api.CodeProviderUnreachable, "network")

		assert.NoError(t, os.Remove(r.Home.Executable(r.provider)))
		notReady(api.CodeCLINotInstalled, "install")
		awaitNoWorker()
	})
}

func TestReplacingWorkersCutsNoTurn(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		for name, change := range map[string]func(){
			"a reload":      func() { r.reconfigure(func(p *config.Profile) { p.Concurrency++ }) },
			"a new program": func() { r.interpose(t, `exec "$cli" "$@"`) },
		} {
			release := make(chan struct{})
			script := r.Model.Script(scripted.Hold(release).Then(scripted.Text("whole")))
			wait := r.background(t.Context(), turnOf(user(script.Marker)))
			script.Request(t, 0)
			old := r.workers()
			change()
			r.run(t, hello())
			close(release)
			result, err := wait()
			assert.NoError(t, err)
			equal(t, "the answer across "+name, result.Text, "whole")
			suite.Eventually(t, "the old workers to end", func() bool { return !slices.ContainsFunc(old, procs.Process.Alive) })
		}
	})
}

func TestDeadWorkerFailsOnlyItsOwnTurn(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		signalAll := func(signal syscall.Signal) {
			for _, worker := range r.workers() {
				worker.Signal(signal)
			}
		}
		script := r.Model.Script(scripted.Hang())
		wait := r.background(t.Context(), turnOf(user(script.Marker)))
		script.Request(t, 0)
		signalAll(syscall.SIGKILL)
		if _, err := wait(); !api.HasCode(err, api.CodeWorkerFailed) {
			t.Errorf("got %v, want the worker's failure", err)
		}

		// A conversation whose worker died while holding it is replayed.
		script = r.Model.Script(scripted.Call("f", `{}`), scripted.Text("done"))
		turn := turnOf(user(script.Marker))
		turn.Functions = functions("f")
		call := r.run(t, turn).Calls[0]
		signalAll(syscall.SIGKILL)
		turn.Messages = append(turn.Messages, assistant("", call), resultOf(call.ID, "1"))
		equal(t, "the answer", r.run(t, turn).Text, "done")

		// A worker that hangs cannot keep a request past its deadline.
		signalAll(syscall.SIGSTOP)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		started := time.Now()
		_, _ = r.try(ctx, hello())
		if waited := time.Since(started); waited > 15*time.Second {
			t.Errorf("the request took %v", waited)
		}
		signalAll(syscall.SIGCONT)
		r.run(t, hello())
	})
}

func TestOutputIsReadExactlyAndBounded(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		r.interpose(t, `echo "a wrapper's banner"; "$cli" "$@" | dd bs=1 status=none`)
		r.reconfigure(func(p *config.Profile) { p.Concurrency = 1 })
		r.limits.WorkerLine, r.limits.AttemptOutput = 150_000, 600_000
		long := strings.Repeat("x", 100_000)
		script := r.Model.Script(scripted.Text("né 雪 🦊", long))
		equal(t, "text", r.run(t, turnOf(user(script.Marker))).Text, "né 雪 🦊"+long)

		for key, reply := range map[string]scripted.Reply{
			"limits.worker_line":    scripted.Text(long + long),
			"limits.attempt_output": scripted.Text(slices.Repeat([]string{long}, 7)...).Then(scripted.Hang()),
		} {
			script := r.Model.Script(reply)
			r.fail(t, turnOf(user(script.Marker)), api.CodeOutputTooLarge, key)
		}
	})
}

func TestWorkerThatLeavesProcessesBehindIsReplaced(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		r.interpose(t, `exec "$cli" "$@" < <(while IFS= read -r line; do
			[[ $line == *hello* ]] && setsid sleep 300 </dev/null >/dev/null 2>&1 &
			printf '%s\n' "$line"
		done)`)
		r.reconfigure(func(p *config.Profile) { p.Concurrency = 1 })
		helpers := func() []procs.Process {
			return slices.DeleteFunc(r.Processes(), func(p procs.Process) bool { return p.Name() != "sleep" })
		}
		r.run(t, hello())
		suite.Eventually(t, "a helper", func() bool { return len(helpers()) > 0 })
		first := helpers()[0]
		for range 50 {
			r.run(t, hello())
		}
		suite.Eventually(t, "the first helper to end", func() bool { return !first.Alive() })
		suite.Eventually(t, "the zombies to be reaped", func() bool {
			return !slices.ContainsFunc(r.Processes(), func(p procs.Process) bool { return p.Zombie })
		})
	})
}

// A helper process stands in for a CLI that swells, which takes a real one hundreds of requests.
func TestWorkerThatGrowsIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, scripted.Codex)
	r.interpose(t, `exec "$cli" "$@" < <(while IFS= read -r line; do
		[[ $line == *swell* ]] && perl -e '$_ = "x"; $_ x= 200 << 20; $0 = "swollen"; sleep 300' </dev/null >/dev/null 2>&1 &
		printf '%s\n' "$line"
	done)`)
	suite.Eventually(t, "a first measurement", func() bool { r.run(t, hello()); return r.stats().Memory > 0 })
	r.run(t, turnOf(user("swell")))
	swollen := func() bool {
		return slices.ContainsFunc(r.Processes(), func(p procs.Process) bool { return p.Name() == "swollen" })
	}
	suite.Eventually(t, "the worker to grow", swollen)
	suite.Eventually(t, "the worker to be replaced", func() bool { r.run(t, hello()); return !swollen() })
}

func TestIsolationFailsClosed(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		// Each stands for a version in which one of the switches no longer works.
		r.interpose(t, map[scripted.Provider]string{
			scripted.Codex:  `"$cli" "$@" -c features.shell_tool_=false | sed -u s/shell_tool_/shell_tool/`,
			scripted.Claude: `exec "$cli" "$@" --tools Bash`,
		}[r.provider])
		var seen stream
		turn := hello()
		turn.Emit = seen.emit
		r.fail(t, turn, api.CodeIsolationFailed, "install a version")
		equal(t, "what was emitted", seen.text.String(), "")
		if status := r.set.Status(t.Context(), r.profile); status.Ready {
			t.Errorf("status is %+v", status)
		}
	})
}

func TestVersionWithoutNativeFeaturesGetsTheEnvelope(t *testing.T) {
	onEachCLI(t, func(t *testing.T, r *rig) {
		r.interpose(t, `exec "$cli" "$@" < <(sed -u 's/"experimentalApi":true/"experimentalApi":false/; s/"system_prompt":/"unknown":/')`)
		native, err := r.set.For(r.profile).Native(t.Context())
		assert.NoError(t, err)
		status := r.set.Status(t.Context(), r.profile)
		if native || !status.Ready || status.Mode != config.ModeEnvelope || len(status.Warnings) != 1 {
			t.Errorf("native is %t, and status %+v", native, status)
		}
		script := r.Model.Script(scripted.Text("ok"))
		r.run(t, turnOf(system("be brief"), user(script.Marker)))
		equal(t, "system prompt", script.Request(t, 0).System, "be brief")
	})
}

// The provider takes four breakpoints, and none that lives longer than one before it.
func TestReplayKeepsToClaudesCacheRules(t *testing.T) {
	t.Parallel()
	r := newRig(t, scripted.Claude)
	// With a key the CLI would choose a shorter lifetime than with a subscription.
	assert.NoError(t, r.Home.SignInWithKey(r.provider, "sk-stored-key"))
	r.reconfigure(func(p *config.Profile) { p.AllowAPIBilling = true })
	script := r.Model.Script(scripted.Text("ok"))
	turn := turnOf(system("rules"), user(script.Marker), assistant("a"), user("b"))
	turn.Functions = functions("f")
	r.run(t, turn)
	turn.Messages = append(turn.Messages, assistant("ok"), user("c"))
	r.run(t, turn)
	for _, sent := range script.Requests() {
		body := string(sent.Body)
		if n := strings.Count(body, `"cache_control"`); n > 4 || n != strings.Count(body, `"ttl":"1h"`) || !strings.Contains(body, `"a","cache_control"`) {
			t.Errorf("the request has %d breakpoints: %s", n, body)
		}
	}
}

// Only Codex can be pointed at a scripted server for its tokens.
func TestExpiredLoginIsRefreshedOnceForFourRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, scripted.Codex)
	assert.NoError(t, r.Home.SignIn(r.provider, time.Now().Add(-time.Hour)))
	var waits []func() (inference.Result, error)
	for range 4 {
		waits = append(waits, r.background(t.Context(), hello()))
	}
	for _, wait := range waits {
		_, err := wait()
		assert.NoError(t, err)
	}
	r.run(t, hello())
	equal(t, "refreshes", r.Model.Refreshes(), 1)
}
