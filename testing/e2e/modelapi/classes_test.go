package modelapi

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestPassingRateLimitStays429WithRetryAfter(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.RateLimit(20 * time.Second))
		got := c.refused(t, prompt(script.Marker), http.StatusTooManyRequests, "provider_rate_limited")
		// Only Claude Code says how long it was told to wait.
		wait, _ := strconv.Atoi(got.Header.Get("Retry-After"))
		if wait < 5 || wait > 26 || c.profile == "claude" && wait < 19 || got.Header.Get("X-Should-Retry") == "false" {
			t.Errorf("the headers are %v", got.Header)
		}
		c.ask(t, prompt("No gate has closed."))
	})
}

func TestOverloadKeepsItsClass(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("").Then(scripted.Error(529, "Overloaded")))
		status, kind := http.StatusServiceUnavailable, "unavailable_error"
		if c.route.name == "messages" {
			status, kind = 529, "overloaded_error"
		}
		assert.Mentions(t, c.refused(t, prompt(script.Marker), status, "provider_overloaded").Body, kind)
	})
}

func TestRefusedPromptIsNotRetried(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Error(http.StatusBadRequest, "flagged by the usage policy"))
		got := c.refused(t, prompt(script.Marker), http.StatusBadRequest, "flagged by the usage policy")
		if got.Header.Get("X-Should-Retry") != "false" || !strings.HasPrefix(got.failure, "provider_refused") {
			t.Errorf("got %s with %v", got.failure, got.Header)
		}
	})
}

func TestUnusableSubscriptionIsNotRetried(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{})
	for _, provider := range scripted.Providers() {
		onEachRoute(t, s, string(provider), func(t *testing.T, c caller) {
			script := c.Model.Script(scripted.Error(http.StatusForbidden, "OAuth authentication is currently not allowed for this organization."))
			got := c.refused(t, prompt(script.Marker), http.StatusForbidden, "subscription_unusable")
			// Codex makes its first retry without a word.
			if got.Header.Get("X-Should-Retry") != "false" || len(script.Requests()) > 2 {
				t.Errorf("got %v after %d model calls", got.Header, len(script.Requests()))
			}
		})
	}
}

func TestOverflowKeepsThePhrasesThatClientsMatch(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Overflow(250_000, 200_000))
		for _, q := range []question{prompt(script.Marker), {turns: []turn{say("user", "a"), say("assistant", "b"), say("user", script.Marker)}}} {
			got := c.refused(t, q, http.StatusBadRequest, "context_length_exceeded")
			assert.Mentions(t, got.failure, "prompt is too long", "exceeds the context window", "This model's maximum context length is")
			if c.profile == "claude" {
				assert.Mentions(t, got.failure, "prompt is too long: 250000 tokens > 200000 maximum")
			}
		}
		if c.profile == "codex" && c.route.name == "responses" {
			q := prompt(c.Model.Script(scripted.Reasoning("hm").Then(scripted.Overflow(0, 0))).Marker)
			q.stream = true
			_, last, _ := strings.Cut(c.try(t, q).Body, "event: response.failed")
			assert.Mentions(t, last, `"code":"context_length_exceeded"`)
		}
	})
}

func TestAnswerThatBreaksOffUnseenIsAskedForAgain(t *testing.T) {
	for name, broken := range map[string]scripted.Reply{
		"cut":               scripted.Text("lost").Then(scripted.Cut()),
		"error":             scripted.Text("lost").Then(scripted.Error(http.StatusInternalServerError, "oops")),
		"cut after a block": scripted.Text("lost").Then(scripted.Reasoning("hm"), scripted.Text("too"), scripted.Cut()),
		"cut after call":    scripted.Call("f", `{"n":1}`).Then(scripted.Cut()),
	} {
		t.Run(name, func(t *testing.T) {
			onEveryProfile(t, "chat", func(t *testing.T, c caller) {
				// Watching for a stop sequence reads the text as it comes, though the caller sees none.
				for _, extra := range []object{nil, {"stop": "never"}} {
					script := c.Model.Script(broken, scripted.Text("whole"))
					got := c.ask(t, question{turns: []turn{say("user", script.Marker)}, functions: []string{"f"}, extra: extra})
					if got.text != "whole" || len(got.calls) > 0 {
						t.Errorf("with %v got %q and %q", extra, got.text, got.calls)
					}
				}
			})
		})
	}
}

func TestAnswerThatBreaksOffInViewIsNotJoinedToAnother(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		seen := make(chan struct{})
		q := prompt(c.Model.Script(scripted.Text("in-view").Then(scripted.Hold(seen), scripted.Cut()), scripted.Text("other")).Marker)
		q.stream = true
		response := c.streamPast(t, q, "in-view", seen)
		if got := c.route.read(t, response); !strings.Contains(got.failure, "broke off") || strings.Contains(response.Body, "other") {
			t.Errorf("got %s", response.Body)
		}
	})
}
