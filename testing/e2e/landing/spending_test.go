package landing

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func (u user) usage(by api.UsageGroup) map[string]api.UsageRow {
	u.t.Helper()
	report, err := u.Client.Usage(u.t.Context(), api.UsageFilter{By: by})
	assert.NoError(u.t, err)
	rows := map[string]api.UsageRow{"": report.Total}
	for _, row := range report.Rows {
		rows[row.Key] = row
	}
	return rows
}

// newToken returns a token's secret, and what runs a command with it.
func (u user) newToken(flags string) (secret, firefly string) {
	secret = u.sh("firefly token create app " + flags + " 2>/dev/null")
	return secret, fmt.Sprintf("FIREFLY_URL=%s FIREFLY_TOKEN=%s firefly ", u.URL, secret)
}

// endless is an agent that runs one command after another, until it is told to stop.
func (u user) endless(stop *atomic.Bool) string {
	return u.Model.ScriptFunc(func(*scripted.Request) scripted.Reply {
		if stop.Load() {
			return scripted.Text("Done.")
		}
		return scripted.Shell("sleep 0.2")
	}).Marker
}

func TestCrowdOnABudgetForTenOvershootsByAtMostOneRequest(t *testing.T) {
	u := newUser(t, suite.Options{}, nil)
	secret, asToken := u.newToken("--budget 10.5k/week")
	marker := u.Model.Script(scripted.Usage(900, 100, 150).Then(scripted.Delay(50*time.Millisecond), scripted.Text("Hi."))).Marker
	var answered atomic.Int32
	var crowd sync.WaitGroup
	for range 200 {
		crowd.Go(func() {
			switch reply, err := u.Fetch(t.Context(), "POST", suite.ChatPath, secret, suite.Chat("codex", marker)); {
			case err == nil && reply.Status == http.StatusOK:
				answered.Add(1)
			case err != nil || reply.Status != http.StatusTooManyRequests || reply.Header.Get("Retry-After") == "" || !strings.Contains(reply.Body, "budget_exceeded"):
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
	crowd.Wait()
	if spent := u.usage(api.ByToken)["app"]; answered.Load() != 10 || spent.Requests != 10 || spent.Usage.Total() != u.Model.Reported(marker) {
		t.Errorf("%d requests were answered, and the ledger has %+v", answered.Load(), spent)
	}
	u.sh("firefly ask " + marker + "; firefly prune --before now --yes")
	u.want(asToken+"usage --by token | tr -s ' ' | cut -d' ' -f1-6 | head -3", "TOKEN REQUESTS INPUT CACHED OUTPUT UNKNOWN\napp 10 9000 1000 1500 0\ntotal 10 9000 1000 1500 0")
	assert.Mentions(t, u.DoAsOwner(t, "GET", "/metrics", nil).Body,
		`firefly_usage_tokens_total{kind="input",profile="codex",token="app"} 8000`, `firefly_usage_tokens_total{kind="cache_read",profile="codex",token="app"} 1000`,
		`firefly_usage_requests_total{profile="codex",token="owner"} 1`)

	queued := u.sh(asToken + "job submit --execution inference " + marker + " 2>/dev/null")
	assert.Mentions(t, u.sh("firefly job show "+queued), "queued", "budget: the token \"app\" has used 10500")
	u.sh("firefly token update app --budget none --rate 1/hour; firefly job wait " + queued)
	u.Ask(t, secret, "codex", marker).WantAnswer(t, "Hi.")
	u.Ask(t, secret, "codex", marker).WantError(t, api.CodeRateExceeded)
	if reply := u.Do(t, "POST", "/v1/bridge/jobs", secret, api.SubmitJob{Prompt: "x", Execution: api.ExecutionInference}); reply.Header.Get("Retry-After") == "" {
		t.Errorf("got %+v", reply)
	}
}

func TestRequestThatIsCutOffIsUnknownAndIsChargedAllTheSame(t *testing.T) {
	u := newUser(t, suite.Options{}, nil)
	secret, asToken := u.newToken("--budget 30/week")
	script := u.Model.Script(scripted.Text("Hi."), scripted.Text("So").Then(scripted.Hang()))
	u.Ask(t, secret, "codex", script.Marker).WantAnswer(t, "Hi.")
	id := u.sh(asToken + "job submit --execution inference " + script.Marker + " 2>/dev/null")
	script.Request(t, 1)
	u.fails("firefly job cancel "+id+"; firefly job wait "+id, "canceled")
	assert.Mentions(t, u.sh("firefly job show "+id), "an unknown number")
	if spent := u.usage(api.ByModel)["default"]; spent.Requests != 2 || spent.Unknown != 1 || spent.Usage.Total() != 18 {
		t.Errorf("the ledger has %+v", spent)
	}
	// The first refusal comes from the commit that would admit the job, and the second before it.
	for range 2 {
		u.Ask(t, secret, "codex", script.Marker).WantError(t, api.CodeBudgetExceeded)
	}
	if listed := u.sh("firefly job list --all --json"); strings.Count(listed, `"execution"`) != 2 {
		t.Errorf("a refused request has left a job: %s", listed)
	}
}

func TestBudgetPausesAJobInMidTurn(t *testing.T) {
	u := onBothCLIs(t, "")
	for _, profile := range []string{"codex", "claude"} {
		var stop atomic.Bool
		marker := u.endless(&stop)
		u.fails("firefly job submit --scratch --wait --budget 30 --name job --profile "+profile+" "+marker, "its budget is 30", "--budget")
		if used := u.job("job").Usage.Total(); used < 30 || used > 30+3*18 || used != u.usage(api.ByProfile)[profile].Usage.Total() {
			t.Errorf("on %s the job has used %d tokens, and the ledger has %+v", profile, used, u.usage(api.ByProfile))
		}
		stop.Store(true)
		u.fails("firefly job resume job", "its budget is 30")
		u.sh("firefly job resume --budget 1k job; firefly job wait job")
	}
}

func TestBudgetPausesARunBetweenItsSteps(t *testing.T) {
	u := newProject(t, "")
	u.put(map[string]string{"../flow.toml": fmt.Sprintf(`steps = [{id = "a", prompt = %q, each = [1, 2, 3]}]`, u.Model.Script(scripted.Text("Done.")).Marker)})
	u.fails(start+"--budget 20 --wait", "the run has used 36 tokens")
	u.fails("firefly workflow resume run", "its budget is 20")
	if u.sh("firefly workflow resume --budget 100 run; firefly workflow wait run"); u.run().Usage.Total() != 54 {
		t.Errorf("the run is %+v", u.run())
	}
}

func TestReserveHoldsQueuedWorkUntilTheReset(t *testing.T) {
	u := newUser(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}, Config: "[profiles.claude]\nreserve = '20%'\n"}, nil)
	assert.Mentions(t, u.sh("firefly status"), "has reported no usage window")
	u.sh("firefly ask " + u.Model.Script(scripted.UsageWarning(time.Now().Add(time.Hour)).Then(scripted.Text("Hi."))).Marker)
	hello := u.Model.Script(scripted.UsageWarning(time.Now().Add(time.Hour)).Then(scripted.Text("Hello."))).Marker
	u.sh("for name in one two; do firefly job submit --scratch --name $name " + hello + "; done")
	u.Restart(t)
	assert.Mentions(t, u.sh("firefly status; firefly job show one"), "queued work waits for the reserve", "Waits for   reserve: 90% of the five_hour window")
	if u.sh("firefly job resume two; firefly job wait two"); u.job("one").State != api.JobQueued {
		t.Errorf("the other job is %+v", u.job("one"))
	}
	u.sh("firefly ask " + u.Model.Script(scripted.UsageWarning(time.Now().Add(4*time.Second)).Then(scripted.Text("Hi."))).Marker + "; firefly job wait one")
}

func TestJobThatMeetsItsLimitIsFinishedByTheOtherCLIAndLands(t *testing.T) {
	u := newUser(t, suite.Options{Providers: scripted.Providers(), Config: "default_profile = 'codex'\n[profiles.codex]\njob_fallback = ['claude']\n[profiles.claude]\ntools = ['Bash']\n"}, nil)
	assert.Mentions(t, u.sh("firefly reload"), "handed over to claude gains", "commands outside a sandbox")
	script := u.Model.Script(scripted.Text("First the one half.").Then(scripted.Shell("echo 1 > first")), scripted.UsageLimit(time.Now().Add(72*time.Hour)),
		scripted.Shell("echo 2 > second"), scripted.Text("Both are there."))
	assert.Mentions(t, u.sh("firefly job submit --name job --worktree --land --wait --check 'test -e first -a -e second' 'Write two files. "+script.Marker+"'"), "handed over from codex to claude")
	u.want("cat first second", "1\n2")
	assert.Mentions(t, strings.Join(script.Request(t, 2).Texts(scripted.User), ""), "Write two files.", "First the one half.", "echo 1 > first", "- first (+1 -0)")
	assert.Mentions(t, u.sh("firefly job log job; firefly job show job"), "echo 1 > first", "echo 2 > second", "from codex to claude (quota)")
	if spent := u.usage(api.ByProfile); spent["codex"].Usage.Total() != 18 || spent["claude"].Usage.Total() != 36 || spent[""].Unknown != 0 || len(u.audited("job", "job.hand_over")) != 1 {
		t.Errorf("the ledger has %+v", spent)
	}

	// Work that is submitted meanwhile goes over too, unless its token may not.
	hello := u.Model.Script(scripted.Text("Hello.")).Marker
	_, asToken := u.newToken("--scope jobs:submit,jobs:read,jobs:control --profile codex")
	u.sh(asToken + "job submit --scratch --name kept " + hello + "; firefly job submit --scratch --name moved --wait " + hello)
	if kept := u.job("kept"); kept.Profile != "codex" || kept.Wait.Reason != api.PauseQuota || u.job("moved").Profile != "claude" {
		t.Errorf("the token's job is %+v", kept)
	}
	u.fails(asToken+"job retry --profile claude kept", "may not use the profile")
	u.sh("firefly job retry --profile claude kept; firefly job wait kept")
}

func TestFollowUpOnAnotherProfileIsToldTheTurnsSoFar(t *testing.T) {
	u := onBothCLIs(t, "")
	script := u.Model.Script(scripted.Text("The word is plum."), scripted.Text("It was plum."), scripted.Text("Still plum."))
	u.sh("firefly job submit --name job --profile claude --wait 'Choose a word. " + script.Marker + "'; firefly job send --wait --profile codex job 'Which was it?'; firefly job send --wait job Sure?")
	assert.Mentions(t, script.Request(t, 1).Last().Text, "Choose a word.", "The word is plum.", "# What you are asked now\n\nWhich was it?")
	if last := script.Request(t, 2); last.Last().Text != "Sure?" || last.Provider != scripted.Codex {
		t.Errorf("the third turn asked %s for %q", last.Provider, last.Last().Text)
	}
}
