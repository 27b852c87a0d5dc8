package modelapi

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// The model's first answer breaks each choice, as far as it can.
func TestToolChoiceHolds(t *testing.T) {
	add, sub, words := scripted.Call("add", `{"n":1}`), scripted.Call("sub", `{"n":1}`), scripted.Text("No.")
	everywhere(t, func(t *testing.T, c caller) {
		q := question{functions: []string{"add", "sub"}}
		for _, want := range []struct {
			choice, called string
			first, second  scripted.Reply
		}{{"none", "", add, words}, {"required", "add", words, add}, {"sub", "sub", add, sub}} {
			q.turns, q.choice = prompt(c.Model.Script(want.first, want.second).Marker).turns, want.choice
			var called []string
			for _, made := range c.ask(t, q).calls {
				called = append(called, made.Name)
			}
			if strings.Join(called, " ") != want.called {
				t.Errorf("with the choice %q the calls are %q, want %q", want.choice, called, want.called)
			}
		}
		q.choice = "mul"
		c.refused(t, q, http.StatusBadRequest, "mul")
	})
}

func TestParallelCallsAreStreamedApart(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Call("square", `{"n":2}`).Then(scripted.Call("square", `{"n":3}`)))
		got := c.ask(t, question{turns: prompt(script.Marker).turns, functions: []string{"square"}, stream: true})
		if len(got.calls) != 2 || got.calls[0].ID == got.calls[1].ID || got.finish != c.route.called ||
			got.calls[0].Arguments != `{"n":2}` || got.calls[1].Arguments != `{"n":3}` {
			t.Errorf("got %v, ended as %q", got.calls, got.finish)
		}
	})
}

func TestProseNeverPassesForSchemaOutput(t *testing.T) {
	everywhere(t, func(t *testing.T, c caller) {
		q := prompt(c.Model.Script(scripted.Prose("Try the usual site.")).Marker)
		q.schema, q.stream = `{"type":"object","properties":{"site":{"type":"string","format":"uri"}},"required":["site"]}`, true
		if got := c.try(t, q); !strings.HasPrefix(got.failure, "invalid_model_output") || got.text != "" {
			t.Errorf("got %d %s, want an error and no text", got.Status, got.Body)
		}
	})
}

func TestLooseSchemaIsAdaptedAndStillEnforced(t *testing.T) {
	const schema = `{"type":"object","required":["home"],
		"properties":{"home":{"$ref":"#/$defs/address"},"nickname":{"type":"string"}},
		"$defs":{"address":{"type":"object","required":["zip"],"properties":{"zip":{"type":"string","pattern":"^[0-9]{4}$"},"street":{"type":"string"}}}}}`
	everywhere(t, func(t *testing.T, c caller) {
		// Strict mode makes a model write null for each field that it would leave out.
		script := c.Model.Script(
			scripted.JSON(`{"home":{"zip":"north","street":null},"nickname":null}`),
			scripted.JSON(`{"home":{"zip":"0150","street":null},"nickname":null}`),
		)
		var got object
		if err := json.Unmarshal([]byte(c.ask(t, question{turns: prompt(script.Marker).turns, schema: schema}).text), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(object{"home": object{"zip": "0150"}}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		var sent struct {
			Required             []string
			AdditionalProperties *bool
		}
		asked := script.Request(t, 0).Schema
		if json.Unmarshal(asked, &sent) != nil || len(sent.Required) != 2 || sent.AdditionalProperties == nil || *sent.AdditionalProperties {
			t.Errorf("the model was given %s, which strict mode refuses", asked)
		}
	})
}

// The model's words come before a call that can never be accepted.
func TestBufferedStreamReleasesNothingOfARefusedAnswer(t *testing.T) {
	t.Parallel()
	onEachRoute(t, suite.Shared(t), "codex", func(t *testing.T, c caller) {
		for mode, sent := range map[string]bool{"live": true, "buffered": false} {
			q := prompt(c.Model.Script(scripted.Text("Half").Then(scripted.Call("undeclared", `{}`))).Marker)
			q.functions, q.stream, q.extra = []string{"add"}, true, object{"bridge": object{"stream": mode}}
			if got := c.try(t, q); got.failure == "" || strings.Contains(got.Body, "Half") != sent {
				t.Errorf("%s: got %d %s", mode, got.Status, got.Body)
			}
		}
	})
}

func TestCallersFunctionsAreAuditedAsTheCallers(t *testing.T) {
	t.Parallel()
	onEachRoute(t, suite.Shared(t), "codex", func(t *testing.T, c caller) {
		q := prompt(c.Model.Script(scripted.Call("add", `{"n":1}`), scripted.Text("Done.")).Marker)
		q.functions = []string{"add"}
		asked := c.ask(t, q)
		wantOutcome := func(want api.ToolOutcome) {
			t.Helper()
			calls, err := client.Collect(c.Client.JobTools(t.Context(), asked.Header.Get("X-Bridge-Job-Id")))
			if err != nil || len(calls) != 1 || calls[0].Provenance != api.ProvenanceCaller || calls[0].Outcome != want {
				t.Errorf("got %+v and %v, want one call that is %s", calls, err, want)
			}
		}
		wantOutcome(api.ToolUnknown)
		q.turns = append(q.turns, turn{role: "assistant", call: asked.calls[0]}, turn{role: "tool", texts: []string{"2"}, call: asked.calls[0]})
		c.ask(t, q)
		wantOutcome(api.ToolReported)
	})
}
