package scripted

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"
)

func picture(width int, padding int) string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1)))
	return base64.StdEncoding.EncodeToString(append(data.Bytes(), make([]byte, padding)...))
}

// breach is a request that breaks one rule, and words that the service's answer has.
type breach struct{ rule, body, words string }

func claudeBreaches() (sound string, all []breach) {
	user := func(blocks string) string { return `{"role":"user","content":[` + blocks + `]}` }
	assistant := func(blocks string) string { return `{"role":"assistant","content":[` + blocks + `]}` }
	messages := func(list ...string) string { return `{"messages":[` + strings.Join(list, ",") + `]}` }
	call := func(id, name string) string {
		return `{"type":"tool_use","id":"` + id + `","name":"` + name + `","input":{}}`
	}
	result := func(id, rest string) string { return `{"type":"tool_result","tool_use_id":"` + id + `"` + rest + `}` }
	cached := func(ttl string) string { return `{"type":"text","text":"a","cache_control":{"ttl":"` + ttl + `"}}` }
	img := func(kind, data string) string {
		return `{"type":"image","source":{"media_type":"image/` + kind + `","data":"` + data + `"}}`
	}
	const text = `{"type":"text","text":"hi"}`
	tools := func(list string) string { return `{"messages":[` + user(text) + `],"tools":[` + list + `]}` }
	schema := func(rest string) string { return tools(`{"name":"f","input_schema":{"type":"object",` + rest + `}}`) }
	small := img("png", picture(1, 0))
	return messages(user(small+","+cached("1h")), assistant(text+","+call("a", "f")), user(result("a", "")+","+cached("5m"))), []breach{
		{"request size", messages(user(`{"type":"text","text":"` + strings.Repeat("a", claudeMaxRequest) + `"}`)), "request_too_large"},
		{"last message", messages(user(text), assistant(text)), "must end with a user message"},
		{"empty message", messages(user("")), "non-empty content"},
		{"blank text", messages(user(text), assistant(`{"type":"text","text":"\n"},`+call("a", "f")), user(result("a", ""))), "non-whitespace"},
		{"blank text", messages(user(`{"type":"text","text":""}`)), "must be non-empty"},
		{"call ID and name", messages(assistant(call("a:1", "f")), user(result("a:1", ""))), "tool_use.id"},
		{"call ID and name", messages(assistant(call("a", "dice.roll")), user(result("a", ""))), "tool_use.name"},
		{"unique call IDs", messages(assistant(call("a", "f")), user(result("a", "")), assistant(call("a", "f")), user(result("a", ""))), "must be unique"},
		{"results follow calls", messages(assistant(call("a", "f")), user(text+","+result("a", ""))), "immediately after: a"},
		{"results follow calls", messages(user(result("a", ""))), "unexpected `tool_use_id`"},
		{"error result", messages(assistant(call("a", "f")), user(result("a", `,"is_error":true`))), "cannot be empty"},
		{"error result", messages(assistant(call("a", "f")), user(result("a", `,"is_error":true,"content":[`+small+`]`))), "must be type `text`"},
		{"tool name", tools(`{"name":"a b"}`), "should match pattern"},
		{"tool name", tools(`{"name":"a"},{"name":"a"}`), "must be unique"},
		{"schema root", schema(`"anyOf":[{}]`), "at the top level"},
		{"schema draft", schema(`"properties":{"a":{"items":[{}]}}`), "draft 2020-12"},
		{"schema draft", schema(`"properties":{"a":{"exclusiveMinimum":true}}`), "draft 2020-12"},
		{"schema draft", schema(`"required":null`), "draft 2020-12"},
		{"property name", schema(`"properties":{"page[size]":{}}`), "Property keys"},
		{"breakpoint count", messages(user(strings.Repeat(cached("1h")+",", 5) + text)), "Found 5"},
		{"breakpoint order", messages(user(cached("5m") + "," + cached("1h"))), "must not come after"},
		{"image type", messages(user(img("jpeg", picture(1, 0)))), "media type image/jpeg"},
		{"PDF", messages(user(`{"type":"document","source":{"media_type":"application/pdf","data":"JVBERi0x"}}`)), "PDF specified was not valid"},
		{"image limits", messages(user(strings.Repeat(small+",", 101) + text)), "too many images"},
		{"image limits", messages(user(img("png", picture(8001, 0)))), "8000 pixels"},
		{"image limits", messages(user(strings.Repeat(small+",", 20) + img("png", picture(2001, 0)))), "2000 pixels"},
		{"image limits", messages(user(img("png", picture(1, 4<<20)))), "5 MB"},
	}
}

func codexBreaches() (sound string, all []breach) {
	request := func(rest string) string { return `{"model":"small",` + rest + `}` }
	input := func(items ...string) string { return request(`"input":[` + strings.Join(items, ",") + `]`) }
	call := func(id, name string) string {
		return `{"type":"function_call","call_id":"` + id + `","name":"` + name + `"}`
	}
	result := func(id string) string { return `{"type":"function_call_output","call_id":"` + id + `","output":""}` }
	say := func(role, block string) string {
		return `{"type":"message","role":"` + role + `","content":[` + block + `]}`
	}
	img := func(data string) string {
		return `{"type":"input_image","image_url":"data:image/png;base64,` + data + `"}`
	}
	tool := func(name, rest string) string {
		return input(`{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"function","name":"` + name + `","parameters":{"type":"object"` + rest + `}}]}]}`)
	}
	strict := func(rest string) string {
		return request(`"text":{"format":{"strict":true,"schema":{"type":"object"` + rest + `}}}`)
	}
	long := strings.Repeat("a", 65)
	return input(say("user", img(picture(1, 0))), call(long[1:], "f"), result(long[1:])), []breach{
		{"model in plan", `{"model":"large"}`, "The 'large' model is not supported"},
		{"call ID", input(call(long, "f"), result(long)), "maximum length 64"},
		{"called name", input(call("a", "dice.roll"), result("a")), "input[0].name"},
		{"results follow calls", input(call("a", "f")), "No tool output found"},
		{"results follow calls", input(result("a")), "No tool call found"},
		{"text length", input(say("user", `{"text":"`+strings.Repeat("a", codexMaxText+1)+`"}`)), "string too long"},
		{"image data", input(say("user", img("AAAA"))), "valid image"},
		{"image data", input(say("assistant", img(picture(1, 0)))), "output_text"},
		{"tool name", tool(long+long, ""), "maximum length 128"},
		{"schema root", tool("f", `,"oneOf":[{}]`), "at the top level"},
		{"array items", tool("f", `,"properties":{"a":{"type":["array","null"]}}`), "('properties', 'a'), array schema missing items"},
		{"strict mode", strict(""), "'additionalProperties' is required"},
		{"strict mode", strict(`,"additionalProperties":false,"properties":{"a":{"type":"string"}}`), "Missing 'a'"},
		{"strict mode", strict(`,"additionalProperties":false,"required":["a"],"properties":{"a":{"oneOf":[]}}`), "'oneOf' is not permitted"},
	}
}

func TestEachRuleRefuses(t *testing.T) {
	t.Run("claude", func(t *testing.T) { tryRules(t, "/v1/messages", claudeRules, claudeBreaches) })
	t.Run("codex", func(t *testing.T) { tryRules(t, "/v1/responses", codexRules, codexBreaches) })
}

func tryRules[Wire any](t *testing.T, path string, rules []rule[Wire], cases func() (string, []breach)) {
	m, err := Start(Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	m.SetAccount(Account{CodexModels: []string{"small"}})
	post := func(body string) (int, string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, m.URL()+path, strings.NewReader(body))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(answer)
	}

	sound, breaches := cases()
	if status, answer := post(sound); status != http.StatusOK {
		t.Fatalf("a sound request got %d %s", status, answer)
	}
	tried := map[string]bool{}
	for _, b := range breaches {
		status, answer := post(b.body)
		refusals := m.TakeRefusals()
		if tried[b.rule] = true; status/100 != 4 || !strings.Contains(answer, b.words) || len(refusals) != 1 || refusals[0].Rule != b.rule {
			t.Errorf("%s: got %d %.300s and %v, want %q", b.rule, status, answer, refusals, b.words)
		}
	}
	for _, r := range rules {
		if !tried[r.name] || r.source == "" {
			t.Errorf("the rule %q lacks a test or a source", r.name)
		}
	}
}
