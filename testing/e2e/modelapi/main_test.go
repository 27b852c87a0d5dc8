// Package modelapi sends the inputs that commonly break gateways to each model
// API, through both real CLIs. A case is written once, and a route puts it into
// its own wire format.
package modelapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// preparations run while there is still a network.
var preparations []func(context.Context) error

func TestMain(m *testing.M) { suite.Main(m, preparations...) }

// caller is an application that uses one route and one profile.
type caller struct {
	*suite.Suite
	route   route
	profile string
	token   string
}

// everywhere runs a case on each route and each CLI of the shared suite.
func everywhere(t *testing.T, run func(*testing.T, caller)) {
	t.Helper()
	s := suite.Shared(t)
	for _, provider := range scripted.Providers() {
		t.Run(string(provider), func(t *testing.T) {
			t.Parallel()
			onEachRoute(t, s, string(provider), run)
		})
	}
}

func onEachRoute(t *testing.T, s *suite.Suite, profile string, run func(*testing.T, caller)) {
	t.Helper()
	token := s.Token(t)
	for _, r := range routes() {
		t.Run(r.name, func(t *testing.T) { run(t, caller{Suite: s, route: r, profile: profile, token: token}) })
	}
}

// on is a caller of one route, by its name.
func on(t *testing.T, s *suite.Suite, name, profile string) caller {
	t.Helper()
	return caller{Suite: s, route: routes()[slices.IndexFunc(routes(), func(r route) bool { return r.name == name })], profile: profile, token: s.Token(t)}
}

// onEachProfile runs a case on one route, and on each CLI in each mode.
func onEachProfile(t *testing.T, route string, run func(*testing.T, caller)) {
	t.Helper()
	s := suite.Shared(t)
	for _, profile := range suite.SharedProfiles() {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			run(t, on(t, s, route, profile))
		})
	}
}

func (c caller) body(q question) object {
	body := c.route.write(q)
	body["model"], body["stream"] = "bridge/"+c.profile, q.stream
	maps.Copy(body, q.extra)
	return body
}

// try sends a question, which may be refused.
func (c caller) try(t *testing.T, q question, header ...string) reply {
	t.Helper()
	return c.route.read(t, c.Do(t, http.MethodPost, c.route.path, c.token, c.body(q), header...))
}

// ask sends a question, which must be answered.
func (c caller) ask(t *testing.T, q question) reply {
	t.Helper()
	got := c.try(t, q)
	if got.Status != http.StatusOK || got.failure != "" {
		t.Fatalf("got %d %.2000s", got.Status, got.Body)
	}
	return got
}

// refused sends a question, which must fail with the status and mention a word.
func (c caller) refused(t *testing.T, q question, status int, word string, header ...string) reply {
	t.Helper()
	got := c.try(t, q, header...)
	if got.Status != status || !strings.Contains(got.failure, word) {
		t.Fatalf("got %d %.2000s, want %d with %q", got.Status, got.Body, status, word)
	}
	return got
}

// expectInOrder fails unless the model saw each text, one after another.
func expectInOrder(t *testing.T, request *scripted.Request, texts ...string) {
	t.Helper()
	var seen strings.Builder
	seen.WriteString(request.System)
	for _, message := range request.Messages {
		seen.WriteString("\n" + message.Name + message.Text)
	}
	rest := seen.String()
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("the model did not see %.100q in its place:\n%.3000s", text, &seen)
		}
	}
}
