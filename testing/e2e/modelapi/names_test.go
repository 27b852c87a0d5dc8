package modelapi

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// answerer asks for a model by name, and returns the one that the service was asked for. The reply must name that one.
func (c caller) answerer(t *testing.T, name string, stream bool) string {
	t.Helper()
	script := c.Model.Script(scripted.Text("ok"))
	got := c.ask(t, question{turns: prompt(script.Marker).turns, stream: stream, extra: object{"model": name}})
	used := script.Request(t, 0).Model
	if got.model != used || got.Header.Get(api.HeaderModel) != used {
		t.Errorf("%s was answered by %s, but the reply says %q and its header %q", name, used, got.model, got.Header.Get(api.HeaderModel))
	}
	return used
}

func TestVendorsNameIsServedAndASubstituteIsNamed(t *testing.T) {
	t.Parallel()
	onEachRoute(t, suite.Shared(t), "", func(t *testing.T, c caller) {
		for name, want := range map[string]string{"gpt-5.5": "gpt-5.5", "gpt-4o-mini": "-luna", "sonnet": "claude-sonnet-", "claude-3-5-haiku-latest": "claude-haiku-"} {
			for _, stream := range []bool{false, true} {
				if used := c.answerer(t, name, stream); !strings.Contains(used, want) {
					t.Errorf("%s was answered by %s, want %s", name, used, want)
				}
			}
		}
		q := prompt("hello")
		q.extra = object{"model": "anthropic/claude-sonnet-4"}
		c.refused(t, q, http.StatusNotFound, `= "bridge/claude"`)
	})
}

func TestModelListHasTheAccountsModels(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	var list struct {
		Data []struct {
			ID      string
			Context int `json:"context_length"`
		}
	}
	s.Do(t, http.MethodGet, "/v1/models", s.Token(t), nil).Decode(t, &list)
	sizes, claudes := map[string]int{}, 0
	for _, model := range list.Data {
		if sizes[model.ID] = model.Context; strings.HasPrefix(model.ID, "claude-") {
			claudes++
		}
	}
	if _, own := sizes["bridge/codex"]; !own || sizes["gpt-5.5"] < 100_000 || claudes < 3 {
		t.Errorf("got %v", sizes)
	}
}

func TestSubstituteIsNeverOneThatCostsMoneyOrIsForbidden(t *testing.T) {
	t.Parallel()
	plan := []string{"gpt-5.5"}
	s := suite.Start(t, suite.Options{Prepare: func(s *suite.Suite) { s.Model.SetAccount(scripted.Account{CodexModels: plan, CreditModel: "haiku"}) }})
	c := on(t, s, "chat", "")
	if used := c.answerer(t, "gpt-4o-mini", false); !slices.Contains(plan, used) {
		t.Errorf("%s is not in the plan", used)
	}

	// Only an answer shows that a model is billed to credits.
	c.answerer(t, "haiku", false)
	if used := c.answerer(t, "claude-3-5-haiku-latest", false); strings.Contains(used, "haiku") || strings.Contains(used, "fable") {
		t.Errorf("Firefly picked %s, which is billed to credits", used)
	}

	restricted := c
	restricted.token = s.Run(t, "token", "create", "only-codex", "--profile", "codex")
	if used := restricted.answerer(t, "sonnet", false); used != "gpt-5.5" {
		t.Errorf("a token for Codex alone got %s", used)
	}

	q := prompt("hello")
	q.extra = object{"model": "gpt-4o-mini"}
	s.WriteConfig(t, "[profiles.codex]\nallow_overage = true\n")
	s.Run(t, "reload")
	restricted.refused(t, q, http.StatusNotFound, "overage")

	s.WriteConfig(t, "substitute_models = false\n[aliases]\n\"llama-*\" = \"bridge/codex\"\n")
	s.Run(t, "reload")
	c.refused(t, q, http.StatusNotFound, "substitute_models")
	c.answerer(t, "gpt-5.5", false)
	if q.extra["model"] = "llama-3"; c.ask(t, q).Header.Get(api.HeaderProfile) != "codex" {
		t.Error("the pattern did not lead to its profile")
	}
}
