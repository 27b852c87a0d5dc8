package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestTokenIsRotatedAndRevokedAtOnce(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	first := s.Run(t, "token", "create", "rotating")
	answer := s.Ask(t, first, "codex", "hello")
	answer.WantAnswer(t, scripted.DefaultText)
	job := "/v1/bridge/jobs/" + answer.JobID()

	second := s.Run(t, "token", "rotate", "rotating")
	s.Ask(t, first, "codex", "hello").WantError(t, api.CodeInvalidToken)
	if got := s.Do(t, http.MethodGet, job, "", nil, "X-Api-Key", second); got.Status != http.StatusOK {
		t.Errorf("the rotated token lost its job: %d %s", got.Status, got.Body)
	}
	s.Do(t, http.MethodGet, job, s.Token(t), nil).WantError(t, api.CodeNotFound)

	s.Run(t, "token", "revoke", "rotating")
	s.Ask(t, second, "codex", "hello").WantError(t, api.CodeInvalidToken)

	files, _ := filepath.Glob(filepath.Join(s.StateDir(), "firefly.db*"))
	contents := []string{s.Log()}
	for _, file := range files {
		contents = append(contents, contentOf(t, file))
	}
	kept := strings.Join(contents, "\n")
	if !strings.Contains(kept, "rotating") {
		t.Error("the token's name is not in the files that were searched")
	}
	if strings.Contains(kept, first) || strings.Contains(kept, second) {
		t.Error("a token's secret is in the database or the log")
	}
}

func TestTokenExpires(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	token := s.Run(t, "token", "create", "short-lived", "--expires", "1s")
	suite.Eventually(t, "the token to expire", func() bool {
		return s.Do(t, http.MethodGet, "/v1/models", token, nil).Status != http.StatusOK
	})
	assert.Mentions(t, s.Ask(t, token, "codex", "hello").WantError(t, api.CodeInvalidToken).Message, "expired")
}

func TestTokenReachesNoFurtherThanItsGrant(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	script := s.Model.Script(scripted.Text("too far"))
	codexOnly := s.Run(t, "token", "create", "codex-only", "--profile", "codex")
	asAgent := suite.Chat("codex", script.Marker)
	asAgent["bridge"] = suite.Object{"execution": "agent"}

	s.Ask(t, "", "codex", script.Marker).WantError(t, api.CodeInvalidToken)
	s.Ask(t, codexOnly+"x", "codex", script.Marker).WantError(t, api.CodeInvalidToken)
	s.Ask(t, codexOnly, "claude", script.Marker).WantError(t, api.CodeForbidden)
	s.Ask(t, s.Token(t, api.ScopeMetrics), "codex", script.Marker).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodPost, suite.ChatPath, codexOnly, asAgent).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodPost, "/v1/bridge/jobs", codexOnly, suite.Object{"prompt": script.Marker}).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodPost, "/v1/bridge/tokens", codexOnly, suite.Object{"name": "more"}).WantError(t, api.CodeForbidden)
	if n := len(script.Requests()); n != 0 {
		t.Errorf("%d refused requests reached the model", n)
	}
}

func TestOnlyListedHostsAndOriginsAreServed(t *testing.T) {
	t.Parallel()
	opts := onlyCLIs()
	opts.Config = `allowed_hosts = ["gateway.test"]` + "\n" + `allowed_origins = ["http://app.test:3000"]`
	s := suite.Start(t, opts)
	token := s.Token(t)
	port := s.Addr[strings.LastIndex(s.Addr, ":"):]

	for _, c := range []struct{ header, value, refusalNames, allowedOrigin string }{
		{header: "Host", value: "localhost" + port},
		{header: "Host", value: "LOCALHOST" + port},
		{header: "Host", value: "[::1]" + port},
		{header: "Host", value: "gateway.test" + port},
		{header: "Host", value: "other.example", refusalNames: "allowed_hosts"},
		{header: "Host", value: "localhost.other.example" + port, refusalNames: "allowed_hosts"},
		{header: "Origin", value: s.URL},
		{header: "Origin", value: "http://app.test:3000", allowedOrigin: "http://app.test:3000"},
		{header: "Origin", value: "http://app.test:3001", refusalNames: "allowed_origins"},
		{header: "Origin", value: "http://localhost:3000", refusalNames: "allowed_origins"},
		{header: "Origin", value: "http://localhost.other.example", refusalNames: "allowed_origins"},
		{header: "Origin", value: "null", refusalNames: "allowed_origins"},
	} {
		t.Run(c.header+" "+c.value, func(t *testing.T) {
			got := s.Do(t, http.MethodGet, "/v1/models", token, nil, c.header, c.value)
			if origin := got.Header.Get("Access-Control-Allow-Origin"); origin != c.allowedOrigin {
				t.Errorf("CORS allows %q, want %q", origin, c.allowedOrigin)
			}
			if c.refusalNames != "" {
				assert.Mentions(t, got.WantError(t, api.CodeForbidden).Message, c.refusalNames)
			} else if got.Status != http.StatusOK {
				t.Errorf("got %d %s", got.Status, got.Body)
			}
		})
	}

	preflight := s.Do(t, http.MethodOptions, suite.ChatPath, "", nil, "Origin", "http://app.test:3000",
		"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
	if preflight.Status/100 != 2 {
		t.Errorf("a listed origin's preflight got %d %s", preflight.Status, preflight.Body)
	}
	assert.Mentions(t, strings.ToLower(preflight.Header.Get("Access-Control-Allow-Headers")), "authorization", "content-type")
}

func TestIdempotencyKeyAdmitsOneJob(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	token, release := s.Token(t), make(chan struct{})
	script := s.Model.Script(scripted.Hold(release).Then(scripted.Text("once")), scripted.Text("again"))
	key := []string{"Idempotency-Key", "order-17"}

	first := askLater(t.Context(), s, token, suite.Chat("codex", script.Marker), key...)
	script.Request(t, 0)
	meanwhile := askLater(t.Context(), s, token, suite.Chat("codex", script.Marker), key...)
	s.Ask(t, token, "codex", script.Marker+" changed", key...).WantError(t, api.CodeIdempotencyConflict)
	close(release)

	original := <-first
	for _, repeat := range []suite.Response{original, <-meanwhile, s.Ask(t, token, "codex", script.Marker, key...)} {
		repeat.WantAnswer(t, "once")
		if repeat.JobID() == "" || repeat.JobID() != original.JobID() {
			t.Errorf("a repeat names the job %q, want %q", repeat.JobID(), original.JobID())
		}
	}
	// A key belongs to its principal.
	s.Ask(t, s.Token(t), "codex", script.Marker, key...).WantAnswer(t, "again")
	if n := len(script.Requests()); n != 2 {
		t.Errorf("the model was asked %d times, want once for each principal", n)
	}
}

func TestWorkGoesOnUntilItsLastWaiterLeaves(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	token, script := s.Token(t), s.Model.Script(scripted.Text("Once").Then(scripted.Hang()))
	body := suite.Chat("codex", script.Marker)
	body["stream"] = true
	wait := func() (leave func() error) {
		response, err := s.Open(t.Context(), http.MethodPost, suite.ChatPath, token, body, "Idempotency-Key", "shared") //nolint:bodyclose // Leaving closes it.
		assert.NoError(t, err)
		return response.Body.Close
	}
	firstLeaves, lastLeaves := wait(), wait()
	turn := script.Request(t, 0)
	assert.NoError(t, firstLeaves())
	s.Ask(t, token, "codex", "meanwhile").WantAnswer(t, scripted.DefaultText)
	if job := jobHolding(t, s, script.Marker); job.State != api.JobRunning {
		t.Errorf("with one waiter left, the job is %s", job.State)
	}
	assert.NoError(t, lastLeaves())
	if !turn.Abandoned(t) {
		t.Error("the model call went on with nobody waiting")
	}
}

func TestWatchReadsEveryonesWorkAndActsOnNone(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs())
	id := s.Run(t, "job", "submit", "--execution", "host", "Wait for a host")
	watcher := s.Token(t, api.ScopeWatch, api.ScopeJobsControl, api.ScopeJobsSubmit)
	for _, path := range []string{"jobs", "jobs/" + id + "/log", "events?after=oldest&stored=true"} {
		if reply := s.Do(t, http.MethodGet, "/v1/bridge/"+path, watcher, nil); reply.Status != http.StatusOK || !strings.Contains(reply.Body, id) && !strings.Contains(reply.Body, "Wait for") {
			t.Errorf("%s gives %+v", path, reply)
		}
	}
	s.Do(t, http.MethodPost, "/v1/bridge/jobs/"+id+"/cancel", watcher, nil).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, "/v1/bridge/jobs/"+id+"/messages", watcher, api.SendJobMessage{Prompt: "More"}).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodGet, "/v1/bridge/tokens", watcher, nil).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodDelete, "/v1/bridge/console/session", watcher, nil).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodGet, "/v1/bridge/jobs/"+id, s.Token(t, api.ScopeJobsRead), nil).WantError(t, api.CodeNotFound)
}
