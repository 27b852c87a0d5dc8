package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestPauseAndCancelLeaveNoProcess(t *testing.T) {
	onEachAgent(t, func(t *testing.T, p scripted.Provider) {
		// The wrapper outlives the CLI, ignores polite signals, and leaves a process in a session of its own.
		s := wrappedAgent(t, p, `trap '' HUP; setsid sleep 300 </dev/null >/dev/null 2>&1 &`+"\n"+`"$cli" "$@"; sleep 300`, "")
		first, second := newBarrier(t), newBarrier(t)
		script := s.Model.Script(scripted.Text("earlier words").Then(scripted.Shell(first.command())), scripted.Shell(second.command()), scripted.Text("done"))
		j := submitAgent(t, s, "--scratch", script.Marker)
		stop := func(held barrier, verb string, state api.JobState) api.Job {
			held.reached()
			before := workerProcesses(s)
			j.run(verb)
			job := j.settles(state)
			if len(before) < 4 || slices.ContainsFunc(before, procs.Process.Alive) {
				t.Fatalf("after %s these are not all gone: %v", verb, before)
			}
			return job
		}

		paused := stop(first, "pause", api.JobPaused)
		j.run("resume")
		canceled := stop(second, "cancel", api.JobCanceled)
		if canceled.SessionID != paused.SessionID || !script.Request(t, 1).Contains("earlier words") {
			t.Errorf("the session %q was not kept: %q", paused.SessionID, script.Request(t, 1).Messages)
		}

		j.run("retry")
		j.settles(api.JobSucceeded)
		if left := workerProcesses(s); len(left) != 0 {
			t.Errorf("a worker that stayed after its result was not reaped: %v", left)
		}
	})
}

func TestQuotaPausesOneProviderUntilItsReset(t *testing.T) {
	onEachAgent(t, func(t *testing.T, limited scripted.Provider) {
		s := suite.Start(t, suite.Options{})
		other := map[scripted.Provider]string{scripted.Codex: "claude", scripted.Claude: "codex"}[limited]
		working := s.Model.Script(scripted.Text("unhindered"))
		refused := s.Model.ScriptFunc(func(r *scripted.Request) scripted.Reply {
			if r.Index == 0 {
				return scripted.UsageLimit(wholeSecondsFromNow(6))
			}
			return scripted.Text("after the reset")
		})
		j := submitAgent(t, s, "--scratch", "--profile", string(limited), refused.Marker)
		paused := j.settles(api.JobPaused)
		if paused.Pause.Reason != api.PauseQuota || paused.Pause.ResumeAt.IsZero() {
			t.Fatalf("pause = %+v", paused.Pause)
		}
		status, err := s.Client.Status(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, provider := range status.Providers {
			if isLimited := provider.Name == string(limited); (provider.Pause != nil) != isLimited || isLimited && len(provider.Windows) == 0 {
				t.Errorf("provider = %+v", provider)
			}
		}
		waiting := s.Model.Script(scripted.Text("queued"))
		queued := submitAgent(t, s, "--scratch", "--profile", string(limited), waiting.Marker)
		submitAgent(t, s, "--scratch", "--profile", other, working.Marker).settles(api.JobSucceeded)

		if job := j.settles(api.JobSucceeded); job.Result.Text != "after the reset" || job.SessionID != paused.SessionID {
			t.Errorf("the job is %+v, want the session %q", job, paused.SessionID)
		}
		queued.settles(api.JobSucceeded)
		if refused.Request(t, 1).Received.Before(paused.Pause.ResumeAt) || waiting.Request(t, 0).Received.Before(paused.Pause.ResumeAt) {
			t.Error("the model was asked before the reset")
		}
	})
}

func TestOverageSignOutAndOutagePauseAJobButAWarningDoesNot(t *testing.T) {
	onEachAgent(t, func(t *testing.T, p scripted.Provider) {
		s, reset := suite.Start(t, agentOptions(p, `env = {CLAUDE_CODE_MAX_RETRIES = "0"}`)), wholeSecondsFromNow(3600)
		script := s.Model.Script(
			scripted.UsageWarning(reset).Then(scripted.Shell("true")),
			scripted.Overage(reset).Then(scripted.Shell("true")),
			scripted.Hang(),
		)
		j := submitAgent(t, s, "--scratch", script.Marker)
		pause := j.settles(api.JobPaused).Pause
		if pause.Reason != api.PauseOverage || !strings.Contains(pause.Message, "allow_overage") || len(script.Requests()) < 2 {
			t.Errorf("after %d requests the pause is %+v", len(script.Requests()), pause)
		}

		if err := s.Home.SignOut(p); err != nil {
			t.Fatal(err)
		}
		j.run("resume")
		if pause := j.settles(api.JobPaused).Pause; pause.Reason != api.PauseSignedOut {
			t.Errorf("pause = %+v", pause)
		}

		if err := errors.Join(s.Home.SignIn(p, reset), s.Model.Close()); err != nil {
			t.Fatal(err)
		}
		j.run("resume")
		if pause := j.settles(api.JobPaused).Pause; pause.Reason != api.PauseUnreachable || pause.ResumeAt.IsZero() {
			t.Errorf("pause = %+v", pause)
		}
	})
}
