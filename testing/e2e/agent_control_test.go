package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestPauseAndCancelLeaveNoProcess(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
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
			if len(before) < 4 {
				t.Fatalf("before %s there were only %v", verb, before)
			}
			wantGone(t, before)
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
		wantGone(t, workerProcesses(s)) // though the wrapper stays after its result
	})
}

// wantGone gives time only to a shim, whose last act is to record that the rest have ended.
func wantGone(t *testing.T, processes []procs.Process) {
	t.Helper()
	for _, p := range processes {
		if p.Name() != "firefly-shim" && p.Alive() {
			t.Fatalf("%v has outlived its attempt", p)
		}
	}
	suite.Eventually(t, "the shim to leave", func() bool { return !slices.ContainsFunc(processes, procs.Process.Alive) })
}

func TestQuotaPausesOneProviderUntilItsReset(t *testing.T) {
	onEachCLI(t, func(t *testing.T, limited scripted.Provider) {
		s := suite.Start(t, suite.Options{})
		// The first limit lasts while the test looks round, and the second is waited out.
		distant, near := wholeSecondsFromNow(3600), make(chan time.Time, 1)
		script := s.Model.ScriptFunc(func(r *scripted.Request) scripted.Reply {
			switch r.Index {
			case 0:
				return scripted.UsageLimit(distant)
			case 1:
				reset := wholeSecondsFromNow(3)
				near <- reset
				return scripted.UsageLimit(reset)
			}
			return scripted.Text("after the reset")
		})
		j := submitAgent(t, s, "--scratch", "--profile", string(limited), script.Marker)
		paused := j.settles(api.JobPaused)
		if paused.Pause.Reason != api.PauseQuota || !paused.Pause.ResumeAt.Equal(distant) {
			t.Fatalf("pause = %+v, want it to last until %s", paused.Pause, distant)
		}
		wantOnlyGateClosed(t, s, limited)

		queued := submitAgent(t, s, "--scratch", "--profile", string(limited), "waits at the gate")
		other := map[scripted.Provider]string{scripted.Codex: "claude", scripted.Claude: "codex"}[limited]
		submitAgent(t, s, "--scratch", "--profile", other, "is not hindered").settles(api.JobSucceeded)
		queued.settles(api.JobQueued)
		queued.run("cancel")

		j.run("resume")
		if job := j.settles(api.JobSucceeded); job.AttemptCount != 3 || job.SessionID != paused.SessionID {
			t.Errorf("the job is %+v, want a third attempt in the session %q", job, paused.SessionID)
		}
		if script.Request(t, 2).Received.Before(<-near) {
			t.Error("the model was asked before the reset")
		}
	})
}

func wantOnlyGateClosed(t *testing.T, s *suite.Suite, limited scripted.Provider) {
	t.Helper()
	status, err := s.Client.Status(t.Context())
	if err != nil || len(status.Providers) != 2 {
		t.Fatalf("status = %+v: %v", status, err)
	}
	for _, provider := range status.Providers {
		if isLimited := provider.Name == string(limited); (provider.Pause != nil) != isLimited || isLimited && len(provider.Windows) == 0 {
			t.Errorf("provider = %+v", provider)
		}
	}
}

func TestOverageSignOutAndOutagePauseAJobButAWarningDoesNot(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		paying := fmt.Sprintf("\n[profiles.paying]\nprovider = %q\nallow_overage = true", p)
		s, reset := suite.Start(t, agentOptions(p, `env = {CLAUDE_CODE_MAX_RETRIES = "0"}`+paying)), wholeSecondsFromNow(3600)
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

		// The owner's word lifts the gate for the profile that has it.
		paid := s.Model.Script(scripted.Overage(reset).Then(scripted.Shell("true")), scripted.Text("paid for"))
		submitAgent(t, s, "--scratch", "--profile", "paying", paid.Marker).settles(api.JobSucceeded)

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
