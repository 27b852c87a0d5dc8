package modelapi

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func respondent(t *testing.T) caller {
	t.Helper()
	s := suite.Shared(t)
	return caller{Suite: s, route: routes()[1], profile: "codex", token: s.Token(t)}
}

// expectUnknown fails if any way of naming a response reaches it.
func expectUnknown(t *testing.T, c caller, id string) {
	t.Helper()
	path := "/v1/responses/" + id
	for _, request := range [][2]string{
		{http.MethodGet, path}, {http.MethodGet, path + "?stream=true"}, {http.MethodPost, path + "/cancel"}, {http.MethodDelete, path},
	} {
		if got := c.Do(t, request[0], request[1], c.token, nil); got.Status != http.StatusNotFound {
			t.Errorf("%s: got %d %s, want a 404", request, got.Status, got.Body)
		}
	}
	q := prompt("Go on.")
	for _, q.extra = range []object{
		{"previous_response_id": id},
		{"input": []object{{"type": "item_reference", "id": strings.Replace(id, "resp_", "msg_", 1)}}},
	} {
		c.refused(t, q, http.StatusNotFound, "not stored")
	}
}

func TestStoredResponseIsItsPrincipalsAlone(t *testing.T) {
	c := respondent(t)
	script := c.Model.Script(scripted.Text("Quince."), scripted.Text("ok"))
	q := prompt(script.Marker)
	q.extra = object{"instructions": "Rhyme."}
	id := c.ask(t, q).id

	expectUnknown(t, respondent(t), id)
	expectUnknown(t, c, id[:len(id)-1])

	next := prompt("Again?")
	next.extra = object{"previous_response_id": id}
	c.ask(t, next)
	continued := script.Request(t, 1)
	expectInOrder(t, continued, script.Marker, "Quince.", "Again?")
	if continued.Contains("Rhyme.") {
		t.Error("the instructions were inherited")
	}

	if got := c.Do(t, http.MethodDelete, "/v1/responses/"+id, c.token, nil); got.Status != http.StatusOK {
		t.Fatalf("got %d %s", got.Status, got.Body)
	}
	expectUnknown(t, c, id)
}

func TestStoreGovernsRetrievalAndNotTheOwnersRecord(t *testing.T) {
	c := respondent(t)
	q := prompt(c.Model.Script(scripted.Text("Quince.")).Marker)
	q.extra = object{"store": false}
	got := c.ask(t, q)
	expectUnknown(t, c, got.id)
	if job, err := c.Client.Job(t.Context(), got.Header.Get("X-Bridge-Job-Id")); err != nil || job.Result == nil || job.Result.Text != "Quince." {
		t.Errorf("the owner got %+v and %v, want the answer", job, err)
	}
}

func TestRepeatedKeyGivesTheSameAnswerInEveryFormat(t *testing.T) {
	onEachRoute(t, suite.Shared(t), "codex", func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Text("Once.").Then(scripted.Call("add", `{"n":1}`)))
		q := question{turns: prompt(script.Marker).turns, functions: []string{"add"}, stream: true}
		first, again := c.try(t, q, "Idempotency-Key", c.route.name), c.try(t, q, "Idempotency-Key", c.route.name)
		if again.text != "Once." || len(again.calls) != 1 || !slices.Equal(first.calls, again.calls) || len(script.Requests()) != 1 {
			t.Errorf("after %d model calls, got:\n%s\nand then:\n%s", len(script.Requests()), first.Body, again.Body)
		}
		c.refused(t, prompt("Another."), http.StatusConflict, string(api.CodeIdempotencyConflict), "Idempotency-Key", c.route.name)
	})
}

func TestAgentWorkNeedsItsScopeAndIsNotRetriedBlindly(t *testing.T) {
	onEachRoute(t, suite.Shared(t), "codex", func(t *testing.T, c caller) {
		q := prompt("Hello")
		for _, execution := range []string{"agent", "host"} {
			q.extra = object{"bridge": object{"execution": execution}}
			c.refused(t, q, http.StatusForbidden, string(api.ScopeJobsSubmit))

			submitter := c
			submitter.token = c.Token(t, api.ScopeInfer, api.ScopeJobsSubmit)
			got := submitter.refused(t, q, http.StatusBadRequest, "Idempotency-Key", "X-Stainless-Retry-Count", "1")
			if got.Header.Get("X-Should-Retry") != "false" || got.Header.Get("X-Bridge-Job-Id") != "" {
				t.Errorf("got the headers %v, want no job and no further retry", got.Header)
			}
		}
	})
}

func TestAgentExecutionWorksInTheNamedWorkspace(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		dir := t.TempDir()
		c.token = c.Token(t, api.ScopeJobsSubmit)
		q := prompt(c.Model.Script(scripted.WriteFile(filepath.Join(dir, "made"), "x\n"), scripted.Text("Written.")).Marker)
		q.stream, q.extra = c.profile == "claude", object{"bridge": object{"execution": "agent", "workspace": dir}}
		got := c.ask(t, q)
		if made, err := os.ReadFile(filepath.Join(dir, "made")); string(made) != "x\n" || got.text != "Written." || len(got.calls) != 0 {
			t.Errorf("the file holds %q (%v) after %s", made, err, got.Body)
		}
	})
}

func TestInputOfAResponseIsCountedAndListed(t *testing.T) {
	t.Parallel()
	c := on(t, suite.Shared(t), "responses", "codex")
	made := call{"call_1", "add", `{"n":1}`}
	q := question{functions: []string{"add"}, turns: []turn{say("user", strings.Repeat("word", 100)), {role: "assistant", call: made}, {role: "tool", texts: []string{"2"}, call: made}}}
	var count, anthropics struct {
		Tokens int `json:"input_tokens"`
	}
	c.Do(t, http.MethodPost, "/v1/responses/input_tokens", c.token, c.body(q)).Decode(t, &count)
	c.Do(t, http.MethodPost, "/v1/messages/count_tokens", c.token, on(t, c.Suite, "messages", "codex").body(q)).Decode(t, &anthropics)
	if count.Tokens < 100 || count != anthropics {
		t.Errorf("got %d tokens, and %d from count_tokens", count.Tokens, anthropics.Tokens)
	}

	path := "/v1/responses/" + c.ask(t, q).id + "/input_items"
	var types []string
	for after, more := "", true; more; {
		var page struct {
			Data   []struct{ Type string }
			LastID string `json:"last_id"`
			More   bool   `json:"has_more"`
		}
		c.Do(t, http.MethodGet, path+"?order=asc&limit=2&after="+after, c.token, nil).Decode(t, &page)
		for _, item := range page.Data {
			types = append(types, item.Type)
		}
		after, more = page.LastID, page.More
	}
	if got := strings.Join(types, " "); got != "message function_call function_call_output" {
		t.Errorf("the items are %s", got)
	}
	if got := c.Do(t, http.MethodGet, path, c.Token(t), nil); got.Status != http.StatusNotFound {
		t.Errorf("another token got %d %s", got.Status, got.Body)
	}
	if failure := c.Do(t, http.MethodPost, "/v1/responses/compact", c.token, c.body(q)).WantError(t, api.CodeUnsupportedEndpoint); !strings.Contains(failure.Message, "only OpenAI") {
		t.Errorf("got %q", failure.Message)
	}
}
