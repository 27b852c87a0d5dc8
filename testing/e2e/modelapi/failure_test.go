package modelapi

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestForeignHostOrOriginIsRefusedBeforeAnyWork(t *testing.T) {
	onEachRoute(t, suite.Shared(t), "codex", func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("ok"))
		c.refused(t, prompt(script.Marker), http.StatusForbidden, "allowed_hosts", "Host", "other.example")
		c.refused(t, prompt(script.Marker), http.StatusForbidden, "allowed_origins", "Origin", "http://localhost.other.example")
		c.ask(t, prompt(script.Marker))
		if calls := len(script.Requests()); calls != 1 {
			t.Errorf("the model was called %d times, want only for the request with neither", calls)
		}
	})
}

// Each profile has four slots, and loses six callers.
func TestDisconnectStopsTheTurnAndFreesItsSlot(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		for _, stream := range []bool{false, true} {
			script := c.Model.Script(scripted.Text("Once").Then(scripted.Hang()))
			q := prompt(script.Marker)
			q.stream = stream
			ctx, leave := context.WithCancel(t.Context())
			var calling sync.WaitGroup
			calling.Go(func() { _, _ = c.Fetch(ctx, http.MethodPost, c.route.path, c.token, c.body(q)) })
			running := script.Request(t, 0)
			leave()
			calling.Wait()
			if !running.Abandoned(t) {
				t.Errorf("stream %v: the model's reply was not abandoned", stream)
			}
		}
		c.ask(t, prompt("Hello"))
	})
}

func TestSignedOutCLIIsAnError(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Prepare: func(s *suite.Suite) {
		for _, provider := range scripted.Providers() {
			if err := s.Home.SignOut(provider); err != nil {
				t.Fatal(err)
			}
		}
	}})
	for _, provider := range scripted.Providers() {
		onEachRoute(t, s, string(provider), func(t *testing.T, c caller) {
			q := prompt("Hello")
			c.refused(t, q, http.StatusServiceUnavailable, string(api.CodeCLINotSignedIn))
			q.stream = true
			if got := c.try(t, q); got.failure == "" || got.text != "" {
				t.Errorf("got %d %s, want an error and no text", got.Status, got.Body)
			}
		})
	}
}

// exhaust spends a profile's quota until the returned time.
func exhaust(t *testing.T, c caller, wait time.Duration) (reset time.Time) {
	t.Helper()
	script := c.Model.ScriptFunc(func(*scripted.Request) scripted.Reply {
		reset = time.Now().Add(wait).Truncate(time.Second)
		return scripted.UsageLimit(reset)
	})
	c.refused(t, prompt(script.Marker), http.StatusTooManyRequests, string(api.CodeQuotaExceeded))
	return reset
}

func TestUsageLimitRefusesRequestsAndHoldsBackgroundWork(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{})
	var waiting []func()
	for _, provider := range scripted.Providers() {
		c := caller{Suite: s, route: routes()[0], profile: string(provider), token: s.Token(t)}
		reset := exhaust(t, c, 10*time.Second)
		script := s.Model.Script(scripted.Text("Later."))
		q := prompt(script.Marker)
		for _, c.route = range routes() {
			for _, q.stream = range []bool{false, true} {
				most := time.Until(reset).Seconds() + 2
				got := c.refused(t, q, http.StatusTooManyRequests, string(api.CodeQuotaExceeded))
				if after, _ := strconv.ParseFloat(got.Header.Get("Retry-After"), 64); after < time.Until(reset).Seconds() || after > most {
					t.Errorf("got Retry-After %v, with the reset %v away", after, time.Until(reset))
				}
			}
		}
		q.extra = object{"bridge": object{"background": true}}
		queued := s.Do(t, http.MethodPost, c.route.path, c.token, c.body(q))
		if queued.Status != http.StatusAccepted {
			t.Fatalf("got %d %s, want the job", queued.Status, queued.Body)
		}
		waiting = append(waiting, func() {
			job, err := s.Client.WaitJob(t.Context(), queued.Header.Get("X-Bridge-Job-Id"))
			if calls := script.Requests(); err != nil || job.State != api.JobSucceeded || len(calls) != 1 || calls[0].Received.Before(reset) {
				t.Errorf("%s: got %+v, %v and %d model calls, want one after the reset", provider, job, err, len(calls))
			}
		})
	}
	for _, wait := range waiting {
		wait()
	}
}

func TestFallbackAnswersUnderItsOwnName(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Config: "[profiles.codex]\nfallback = \"claude\"\n[profiles.claude]\nstream = \"buffered\"\n[aliases]\n\"gpt-4o\" = \"bridge/claude\"\n"})
	script := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if request.Provider == scripted.Codex {
			return scripted.UsageLimit(time.Now().Add(time.Hour))
		}
		return scripted.Text("From Claude.")
	})
	// The first request finds the quota spent, and the others find that known.
	onEachRoute(t, s, "codex", func(t *testing.T, c caller) {
		q := prompt(script.Marker)
		for _, q.stream = range []bool{true, false} {
			got := c.ask(t, q)
			if got.text != "From Claude." || got.model != "bridge/claude" || !q.stream && got.Header.Get("X-Bridge-Profile") != "claude" {
				t.Errorf("stream %v: got %v %s", q.stream, got.Header, got.Body)
			}
		}
	})
	if calls := len(script.Requests()); calls != 7 {
		t.Errorf("the model was called %d times, want once on Codex and six times on Claude", calls)
	}

	restricted, err := s.Client.CreateToken(t.Context(), api.CreateToken{Name: "codex-only", Profiles: []string{"codex"}})
	if err != nil {
		t.Fatal(err)
	}
	c := caller{Suite: s, route: routes()[0], profile: "codex", token: restricted.Secret}
	c.refused(t, prompt(script.Marker), http.StatusTooManyRequests, string(api.CodeQuotaExceeded))

	// An alias is no way round that either.
	aliased := prompt(script.Marker)
	aliased.extra = object{"model": "gpt-4o"}
	c.refused(t, aliased, http.StatusForbidden, "claude")
	c.token = s.Token(t)
	if got := c.ask(t, aliased); got.text != "From Claude." || !strings.Contains(s.Do(t, http.MethodGet, "/v1/models", c.token, nil).Body, `"gpt-4o"`) {
		t.Errorf("the alias is not listed, or got %s", got.Body)
	}

	// The profile behind it buffers, so words that come before a refused call are never sent.
	aliased.turns = prompt(s.Model.Script(scripted.Text("Half").Then(scripted.Call("undeclared", `{}`))).Marker).turns
	aliased.functions, aliased.stream = []string{"add"}, true
	if got := c.try(t, aliased); got.failure == "" || got.text != "" {
		t.Errorf("got %d %s", got.Status, got.Body)
	}
}
