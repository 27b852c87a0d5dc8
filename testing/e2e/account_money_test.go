package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// ownLimits names, for each CLI, a model that has limits of its own.
var ownLimits = map[scripted.Provider]string{scripted.Codex: "gpt-5.5", scripted.Claude: "sonnet"}

func wantModelCalls(t *testing.T, s *suite.Suite, want int) {
	t.Helper()
	if got := len(s.Model.Requests()); got != want {
		t.Errorf("the model served %d requests, want %d", got, want)
	}
}

func wantRefusedUntil(t *testing.T, response suite.Response, code api.Code, reset time.Time) {
	t.Helper()
	response.WantError(t, code)
	if wait, _ := time.ParseDuration(response.Header.Get("Retry-After") + "s"); (time.Until(reset) - wait).Abs() > 10*time.Second {
		t.Errorf("the refusal lasts %v, want it to end at %v", wait, reset)
	}
}

func TestModelBilledToCreditsIsHeldAfterOneAnswer(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Claude, "[profiles.costly]\nprovider = \"claude\"\nmodel = \"haiku\"\n"+
		"[profiles.paying]\nprovider = \"claude\"\nallow_overage = true\n"))
	s.Model.SetAccount(scripted.Account{CreditModel: "haiku"})
	token := s.Token(t)
	// Claude Code reports a state only when it changes, so the second name is paid for without a word.
	for _, name := range []string{"claude/haiku", "claude/claude-haiku-4-5"} {
		s.Ask(t, token, name, "hi").WantAnswer(t, scripted.DefaultText)
		assert.Mentions(t, s.Ask(t, token, name, "hi").WantError(t, api.CodePaidOverage).Message, "this model", "profiles.claude.allow_overage")
	}
	wantModelCalls(t, s, 2)
	s.Ask(t, token, "claude", "hi").WantAnswer(t, scripted.DefaultText)
	s.Ask(t, token, "paying/haiku", "hi").WantAnswer(t, scripted.DefaultText)

	s.Run(t, "reload") // so that a job meets the model too
	script := s.Model.Script(scripted.Shell("sleep 1"))
	if pause := submitAgent(t, s, "--scratch", "--profile", "costly", script.Marker).settles(api.JobPaused).Pause; pause.Reason != api.PauseOverage || !pause.ResumeAt.IsZero() {
		t.Errorf("the job's pause is %+v, want one that only a person ends", pause)
	}
	s.Ask(t, token, "costly", "hi").WantError(t, api.CodePaidOverage)
	s.Ask(t, token, "claude", "hi").WantAnswer(t, scripted.DefaultText)
}

func TestFullAccountBucketIsSeenBehindAModelsBucket(t *testing.T) {
	t.Parallel()
	reset := wholeSecondsFromNow(3600)
	account := func(used int) scripted.Account {
		return scripted.Account{Credits: true, Windows: []scripted.Window{
			{Length: scripted.FiveHours, UsedPercent: used, Reset: reset},
			{Model: "gpt-5.5", Length: scripted.SevenDays, UsedPercent: 5, Reset: reset},
		}}
	}
	s := suite.Start(t, agentOptions(scripted.Codex, ""))
	token := s.Token(t)
	s.Model.SetAccount(account(50))
	s.Ask(t, token, "codex", "hi").WantAnswer(t, scripted.DefaultText)

	s.Model.SetAccount(account(100))
	s.Ask(t, token, "codex", "This one shows it.").WantAnswer(t, scripted.DefaultText)
	assert.Mentions(t, s.Run(t, "status"), "five_hour", "100%", "seven_day_gpt-5.5", "5%", "paid extra usage")
	wantRefusedUntil(t, s.Ask(t, token, "codex", "hi"), api.CodePaidOverage, reset)

	// With the gate opened, Codex is asked before anything is spent.
	s.Run(t, "reload")
	s.Ask(t, token, "codex", "hi").WantError(t, api.CodePaidOverage)
	s.Run(t, "reload")
	j := submitAgent(t, s, "--scratch", "hi")
	j.settles(api.JobPaused)
	wantModelCalls(t, s, 2)

	s.Model.SetAccount(account(50))
	j.run("cancel")
	s.Run(t, "reload")
	script := s.Model.ScriptFunc(func(*scripted.Request) scripted.Reply {
		s.Model.SetAccount(account(100))
		return scripted.Shell("sleep 1")
	})
	if pause := submitAgent(t, s, "--scratch", script.Marker).settles(api.JobPaused).Pause; pause.Reason != api.PauseOverage || len(script.Requests()) > 2 {
		t.Errorf("after %d model calls the pause is %+v", len(script.Requests()), pause)
	}
}

func TestOneModelsLimitHoldsOnlyThatModel(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		model, reset := ownLimits[p], wholeSecondsFromNow(3*24*3600)
		s := suite.Start(t, agentOptions(p, "[profiles.limited]\nprovider = \""+string(p)+"\"\nmodel = \""+model+"\"\n"))
		s.Model.SetAccount(scripted.Account{Windows: []scripted.Window{
			{Length: scripted.FiveHours, UsedPercent: 12, Reset: reset},
			{Length: scripted.SevenDays, UsedPercent: 34, Reset: reset},
			{Model: model, Length: scripted.SevenDays, UsedPercent: 100, Reset: reset},
		}})
		token := s.Token(t)
		wantRefusedUntil(t, s.Ask(t, token, string(p)+"/"+model, "hi"), api.CodeQuotaExceeded, reset)
		s.Ask(t, token, string(p), "hi").WantAnswer(t, scripted.DefaultText)

		s.Run(t, "reload") // so that a job meets the limit too
		if pause := submitAgent(t, s, "--scratch", "--profile", "limited", "hi").settles(api.JobPaused).Pause; !pause.ResumeAt.Equal(reset) {
			t.Errorf("the job's pause is %+v", pause)
		}
		s.Ask(t, token, string(p), "hi").WantAnswer(t, scripted.DefaultText)
		submitAgent(t, s, "--scratch", "--profile", string(p), "hi").settles(api.JobSucceeded)

		assert.Mentions(t, s.Run(t, "status"), "five_hour", "12%", "34%", "seven_day_"+model)
		gauge := `firefly_quota_used_ratio{provider="` + string(p) + `",window=`
		assert.Mentions(t, s.DoAsOwner(t, http.MethodGet, "/metrics", nil).Body, gauge+`"five_hour"} 0.12`, gauge+`"seven_day"} 0.34`, gauge+`"seven_day_`+model+`"} 1`)
	})
}

func TestUnusableSubscriptionHoldsTheQueueForAPerson(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Claude, ""))
	script := s.Model.Script(scripted.Error(http.StatusForbidden, "OAuth authentication is currently not allowed for this organization."))
	pause := submitAgent(t, s, "--scratch", script.Marker).settles(api.JobPaused).Pause
	if assert.Mentions(t, pause.Message, "plan and payment"); pause.ResumeAt != (time.Time{}) {
		t.Errorf("the job is tried again at %v", pause.ResumeAt)
	}
}
