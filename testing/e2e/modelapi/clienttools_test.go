package modelapi

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func TestCodexClientsToolsAreTheCallers(t *testing.T) {
	const tools = `[{"type":"web_search"},{"type":"custom","name":"apply_patch","format":{"type":"grammar","syntax":"lark","definition":"start: PATCH"}}]`
	const added = `{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"files","description":"The user's disk.",
		"tools":[{"type":"function","name":"read","parameters":{"type":"object"}}]}]}`
	onEachProfile(t, "responses", func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Call("apply_patch", `{"input":"*** \"a\"\n"}`).Then(scripted.Call("files__read", `{"path":"a"}`)), scripted.Text("Done."))
		q := question{extra: object{"tools": json.RawMessage(tools), "input": []any{json.RawMessage(added), object{"role": "user", "content": script.Marker}}}}
		got := c.ask(t, q)
		var response struct {
			Output []struct{ Type, Namespace, Name, Input, Arguments string }
		}
		got.Decode(t, &response)
		want := []struct{ Type, Namespace, Name, Input, Arguments string }{
			{Type: "custom_tool_call", Name: "apply_patch", Input: "*** \"a\"\n"},
			{Type: "function_call", Namespace: "files", Name: "read", Arguments: `{"path":"a"}`},
		}
		if diff := cmp.Diff(want, response.Output); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
		if first := script.Request(t, 0); !first.Contains("start: PATCH") || !first.Contains("The user's disk.") || got.Header.Get(api.HeaderIgnored) != "tools.web_search" {
			t.Errorf("ignored: %q; the model got %s", got.Header.Get(api.HeaderIgnored), first.Body)
		}

		// The tools that an item added belong to the conversation, and need not be sent again.
		q.extra["previous_response_id"], q.extra["input"] = got.id, []object{
			{"type": "custom_tool_call_output", "call_id": got.calls[0].ID, "output": "patched"},
			{"type": "function_call_output", "call_id": got.calls[1].ID, "output": "content"},
		}
		c.ask(t, q)
		expectInOrder(t, script.Request(t, 1), "apply_patch", "files__read", "patched", "content")
		if !script.Request(t, 1).Contains("The user's disk.") {
			t.Error("the added tool is no longer offered")
		}
	})
}

func TestToolsThatAnthropicDefinesAreTheCallers(t *testing.T) {
	const tools = `[{"type":"bash_20250124","name":"bash"},{"type":"text_editor_20250728","name":"str_replace_based_edit_tool"},
		{"type":"web_search_20250305","name":"web_search"}]`
	onEachProfile(t, "messages", func(t *testing.T, c caller) {
		script := c.Model.Script(
			scripted.Call("bash", `{"command":"ls"}`).Then(scripted.Call("str_replace_based_edit_tool", `{"command":"view","path":"a"}`)),
			scripted.Text("Done."),
		)
		q := prompt(script.Marker)
		q.extra = object{"tools": json.RawMessage(tools)}
		got := c.ask(t, q)
		if len(got.calls) != 2 || got.calls[0].Name != "bash" || got.calls[1].Arguments != `{"command":"view","path":"a"}` ||
			!strings.Contains(got.Header.Get(api.HeaderIgnored), "tools.web_search_20250305") || !script.Request(t, 0).Contains("insert_text") {
			t.Fatalf("got %v %s", got.Header, got.Body)
		}

		q.turns = append(q.turns, turn{role: "assistant", call: got.calls[0]})
		body := c.body(q)
		body["messages"] = append(body["messages"].([]object), object{"role": "user", "content": []object{{
			"type": "tool_result", "tool_use_id": got.calls[0].ID, "content": []object{{"type": "tool_reference", "tool_name": "get_weather"}},
		}}})
		if answer := c.route.read(t, c.Do(t, http.MethodPost, c.route.path, c.token, body)); answer.text != "Done." {
			t.Fatalf("got %d %s", answer.Status, answer.Body)
		}
		expectInOrder(t, script.Request(t, 1), "ls", "get_weather")
	})
}

func TestFunctionThatIsNotStrictTakesWhatModelsWrite(t *testing.T) {
	const schema = `{"type":"object","required":["at","owner"],"$defs":{"Size":{"type":"integer"}},"properties":{"at":{"type":"string","format":"date-time"},
		"owner":{"type":"string","nullable":true},"note":{"type":"string"},"size":{"$ref":"/$defs/Size"}}}`
	const written = `{"at":"2026-01-02T10:00:00","owner":null,"note":null,"size":3}`
	everywhere(t, func(t *testing.T, c caller) {
		script := c.Model.Script(scripted.Call("book", written))
		q := question{turns: prompt(script.Marker).turns, functions: []string{"book"}, schemas: map[string]string{"book": schema}}
		got := c.ask(t, q)
		if want := `{"at":"2026-01-02T10:00:00","owner":null,"size":3}`; len(got.calls) != 1 || got.calls[0].Arguments != want || len(script.Requests()) != 1 {
			t.Errorf("got %v after %d model calls, want %s after one", got.calls, len(script.Requests()), want)
		}

		q.strict = true
		c.refused(t, q, http.StatusBadGateway, "invalid_model_output")

		q.strict, q.turns = false, prompt(c.Model.Script(scripted.Call("book", `{"at":"noon","owner":"me","size":"big"}`)).Marker).turns
		c.refused(t, q, http.StatusBadGateway, "size")
	})
}
