package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	app, scraper := s.Token(t, api.ScopeInfer), s.Token(t, api.ScopeMetrics)
	s.Do(t, http.MethodGet, "/metrics", "", nil).WantError(t, api.CodeInvalidToken)
	s.Do(t, http.MethodGet, "/metrics", app, nil).WantError(t, api.CodeForbidden)

	answer := s.Model.Script(scripted.Usage(100, 30, 7).Then(scripted.Text("hello")))
	s.Ask(t, app, "codex", answer.Marker).WantAnswer(t, "hello")
	s.Ask(t, app, "callers-word", "hello").WantError(t, api.CodeModelNotFound)
	s.Do(t, http.MethodGet, "/callers-word", app, nil)
	limit := s.Model.Script(scripted.UsageLimit(time.Now().Add(time.Hour)))
	s.Ask(t, app, "codex", limit.Marker).WantError(t, api.CodeQuotaExceeded)
	s.Run(t, "job", "submit", "--scratch", "Wait for the quota")

	var scrape string
	// A request is counted after its answer has gone.
	suite.Eventually(t, "the last request to be counted", func() bool {
		scrape = s.Do(t, http.MethodGet, "/metrics", scraper, nil).Body
		return strings.Contains(scrape, `firefly_http_request_duration_seconds_count{route="/v1/chat/completions"} 3`)
	})
	lines := strings.Split(scrape, "\n")
	for _, want := range []string{
		`firefly_http_requests_total{code="200",route="/v1/chat/completions"} 1`,
		`firefly_http_requests_total{code="429",route="/v1/chat/completions"} 1`,
		`firefly_http_requests_total{code="401",route="/metrics"} 1`,
		`firefly_first_token_seconds_count{profile="codex"} 1`,
		`firefly_queue_wait_seconds_count{execution="inference",profile="codex"} 2`,
		`firefly_attempts_total{execution="inference",profile="codex",state="succeeded"} 1`,
		`firefly_tokens_total{kind="input",profile="codex"} 70`,
		`firefly_tokens_total{kind="cache_read",profile="codex"} 30`,
		`firefly_tokens_total{kind="output",profile="codex"} 7`,
		`firefly_jobs{execution="inference",state="succeeded"} 1`,
		`firefly_queue_depth{execution="agent",profile="codex"} 1`,
		`firefly_gate_closed{provider="codex",reason="quota"} 1`,
		`firefly_gate_closed{provider="claude",reason="quota"} 0`,
		`firefly_workers{profile="codex"} 1`,
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("the scrape lacks %s", want)
		}
	}
	if strings.Contains(scrape, "callers-word") {
		t.Error("a caller's text became a label")
	}
	if problems, err := promlint.New(strings.NewReader(scrape)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
	wantMetricsAsPublished(t, scrape)
}

// doctor returns the exit status, and each check as "STATE NAME: DETAIL; FIX".
func doctor(t *testing.T, s *suite.Suite, flags ...string) (int, string) {
	t.Helper()
	result := s.Try(t, append([]string{"doctor", "--json"}, flags...)...)
	var report struct {
		Checks []struct{ Name, State, Detail, Fix string }
	}
	assert.NoError(t, json.Unmarshal([]byte(result.Stdout), &report))
	var lines []string
	for _, c := range report.Checks {
		lines = append(lines, c.State+" "+c.Name+": "+c.Detail+"; "+c.Fix)
	}
	return result.Code, strings.Join(lines, "\n")
}

func TestDoctorFindsEachFaultAndItsFix(t *testing.T) {
	t.Parallel()
	s := suite.New(t, suite.Options{Model: scripted.Options{Default: func(r *scripted.Request) scripted.Reply {
		switch {
		case r.Contains("Receipt: "):
			return scripted.Text(r.Last().Text)
		case r.Contains("ready.txt") && r.Last().Role == scripted.User && r.Provider == scripted.Codex:
			return scripted.Shell("echo ready >ready.txt")
		case r.Contains("Call the function"):
			return scripted.Call("add", `{"a":19,"b":23}`)
		case r.Contains("19 + 23") && r.Provider == scripted.Codex:
			return scripted.JSON(`{"sum":42}`)
		default:
			return scripted.Prose("ready")
		}
	}}})
	expect := func(wantCode int, flags []string, mentions ...string) {
		t.Helper()
		code, report := doctor(t, s, flags...)
		if code != wantCode {
			t.Errorf("exit status %d, want %d:\n%s", code, wantCode, report)
		}
		assert.Mentions(t, report, mentions...)
	}
	expect(1, nil, "fail service:", "firefly serve", "ok git:")

	s.Serve(t)
	expect(0, nil, "ok codex: Codex 0.", s.Home.Executable(scripted.Claude), "billing: subscription", "ok port: "+s.URL, "ok database:", "warn cgroups:")
	expect(1, []string{"--live"}, `ok codex chat: "ready"`, `ok codex function: add({"a":19,"b":23})`, `ok codex schema: {"sum":42}`,
		"ok claude chat:", "ok claude function:", "fail claude schema:", `profiles.claude.mode = "envelope"`,
		"ok codex second turn:", "ok codex replay:", "ok claude second turn:", "ok claude replay:",
		"ok codex agent job: used commandExecution", "fail claude agent job: the job ended, but none of its tools worked")
	assert.Mentions(t, s.DoAsOwner(t, http.MethodGet, "/metrics", nil).Body,
		`firefly_pool_turns_total{profile="codex",worker="continued"} 1`, `firefly_pool_turns_total{profile="claude",worker="continued"} 1`)

	assert.NoError(t, s.Home.SignOut(scripted.Codex))
	assert.NoError(t, os.Rename(s.Home.Executable(scripted.Claude), s.Home.Executable(scripted.Claude)+".old"))
	s.WriteConfig(t, "lisen = 1")
	expect(1, nil, "fail config:", "lisen", "fail codex:", "codex login", "fail claude:", s.Home.Executable(scripted.Claude)+" is gone")
}

func TestBugReportHoldsNothingPrivate(t *testing.T) {
	t.Parallel()
	options := onlyCLIs(scripted.Claude)
	options.Env = []string{"ALL_PROXY=http://me:private@127.0.0.1:1", "NO_PROXY=127.0.0.1"}
	s := suite.Start(t, options)
	script := s.Model.Script(scripted.Error(http.StatusBadRequest, "a private quotation"))
	s.Ask(t, s.Token(t), "claude", "a private prompt "+script.Marker).WantError(t, api.CodeProviderRefused)
	s.WriteConfig(t, "[profiles.claude]\nprovider = \"private\"")

	for _, flags := range [][]string{{"--report"}, {"--report", "--json"}} {
		report := s.Try(t, append([]string{"doctor"}, flags...)...).Stdout
		assert.Mentions(t, report, "claude "+realcli.Version(scripted.Claude), "ALL_PROXY", "fail config", "inference on claude: provider_refused", "git version")
		for _, private := range []string{"private", s.Dir, scripted.Email, realcli.ClaudeAccessToken} {
			if strings.Contains(report, private) {
				t.Errorf("the report has %q:\n%s", private, report)
			}
		}
	}
}
