package compat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	messagesPath  = "/v1/messages"
)

// smallest holds the members of the smallest request on each route.
func smallest() map[string]string {
	return map[string]string{
		chatPath:      `"model":"bridge/codex","messages":[{"role":"user","content":"hi"}]`,
		responsesPath: `"model":"bridge/codex","input":"hi"`,
		messagesPath:  `"model":"bridge/codex","messages":[{"role":"user","content":"hi"}]`,
	}
}

func failureIn(t *testing.T, reply *httptest.ResponseRecorder) api.Error {
	t.Helper()
	var body api.ErrorResponse
	if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || body.Error == nil {
		t.Fatalf("got %d %s, want an error", reply.Code, reply.Body)
	}
	return *body.Error
}

func TestRefusalNamesTheParameterAndAdmitsNothing(t *testing.T) {
	user := func(list, part string) string { return `"` + list + `":[{"role":"user","content":[` + part + `]}]` }
	// Each case's members replace those of the smallest request.
	for _, c := range []struct{ path, members, param, says string }{
		{chatPath, `"model":null`, "model", "/v1/models"},
		{chatPath, `"model":4`, "model", "a string"},
		{chatPath, `"messages":[]`, "messages", "at least one"},
		{chatPath, `"messages":"hi"`, "messages", "an array"},
		{chatPath, `"messages":[null]`, "messages[0]", "an object"},
		{chatPath, `"messages":[{"role":"user"}]`, "messages[0].content", "required"},
		{chatPath, `"messages":[{"role":"user","content":{"text":"hi"}}]`, "messages[0].content", "a string or an array"},
		{chatPath, `"messages":[{"role":"user","content":"a"},{"role":"robot","content":"b"}]`, "messages[1].role", "robot"},
		{chatPath, `"messages":[{"role":"tool","content":"4"}]`, "messages[0].tool_call_id", "required"},
		{chatPath, user("messages", `{"type":"input_audio"}`), "messages[0].content[0].type", "input_audio"},
		{chatPath, user("messages", `{"type":"text"}`), "messages[0].content[0].text", "required"},
		{chatPath, user("messages", `{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}`), "messages[0].content[0].image_url.url", "data URL"},
		{chatPath, user("messages", `{"type":"image_url","image_url":"data:image/png;base64,%%"}`), "messages[0].content[0].image_url", "base64"},
		{chatPath, user("messages", `{"type":"file","file":{"file_data":"AAEC/w=="}}`), "messages[0].content[0].file.file_data", "neither a PDF nor text"},
		{chatPath, `"n":9`, "n", "from 1 to 8"},
		{chatPath, `"n":1.5`, "n", "from 1 to 8"},
		{chatPath, `"n":2,"bridge":{"execution":"agent"}`, "n", "must be 1"},
		{chatPath, `"logprobs":true`, "logprobs", "log probabilities"},
		{chatPath, `"top_logprobs":3`, "top_logprobs", "log probabilities"},
		{chatPath, `"modalities":["text","audio"]`, "modalities", "audio"},
		{chatPath, `"audio":{"voice":"alloy"}`, "audio", "text"},
		{chatPath, `"tool_choice":{"type":"web_search"}`, "tool_choice", "hosts no tools"},
		{chatPath, `"temperature":"hot"`, "temperature", "a number"},
		{chatPath, `"stream":"yes"`, "stream", "true or false"},
		{chatPath, `"Stream":true,"stream":false`, "stream", "twice"},
		{chatPath, `"stop":[1]`, "stop", "strings"},
		{chatPath, `"reasoning_effort":"extreme"`, "reasoning_effort", "xhigh"},
		{chatPath, `"tools":[{"type":"custom","custom":{"name":"sql"}}]`, "tools[0].type", "custom"},
		{chatPath, `"tools":[{"type":"function","name":"add"}]`, "tools[0].function", "required"},
		{chatPath, `"tools":[{"type":"function","function":{"name":"add","parameters":[]}}]`, "tools[0].function.parameters", "an object"},
		{chatPath, `"tools":[{"function":{"name":"a"}}],"functions":[{"name":"b"}]`, "functions", "together"},
		{chatPath, `"tool_choice":"any"`, "tool_choice", "required"},
		{chatPath, `"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[]}}`, "tool_choice.allowed_tools.tools", "at least one"},
		{chatPath, `"response_format":{"type":"yaml"}`, "response_format.type", "yaml"},
		{chatPath, `"response_format":{"type":"json_schema","json_schema":{"name":"a"}}`, "response_format.json_schema.schema", "required"},
		{chatPath, `"bridge":{"execution":"remote"}`, "bridge.execution", "remote"},
		{chatPath, `"bridge":{"backgroud":true}`, "bridge.backgroud", "not an option"}, //nolint:misspell // That is the case.

		{responsesPath, `"input":null`, "input", "required"},
		{responsesPath, `"input":[],"instructions":"be brief"`, "input", "required"},
		{responsesPath, `"input":[{"type":"computer_call"}]`, "input[0].type", "computer_call"},
		{responsesPath, `"input":[{"type":"function_call_output","output":"4"}]`, "input[0].call_id", "required"},
		{responsesPath, `"input":[{"type":"item_reference"}]`, "input[0].id", "required"},
		{responsesPath, user("input", `{"type":"input_file","file_id":"f"}`), "input[0].content[0].file_id", "no files"},
		{responsesPath, user("input", `{"type":"input_file","file_url":"https://example.com/a.pdf"}`), "input[0].content[0].file_url", "fetches nothing"},
		{responsesPath, user("input", `{"type":"input_image","file_id":"f"}`), "input[0].content[0].file_id", "no files"},
		{responsesPath, `"tools":[{"type":"code_interpreter"}]`, "tools[0].type", "code_interpreter"},
		{responsesPath, `"tools":[{"type":"web_search"}],"tool_choice":"required"`, "tool_choice", "forces a web search"},
		{responsesPath, `"tools":[{"type":"web_search"}],"tool_choice":{"type":"web_search_preview"}`, "tool_choice", "forces a web search"},
		{responsesPath, `"tools":[{"name":"a__b"},{"type":"namespace","name":"a","tools":[{"name":"b"}]}]`, "tools[1].tools[0].name", "rename one"},
		{responsesPath, `"tool_choice":{"type":"file_search"}`, "tool_choice.type", "file_search"},
		{responsesPath, `"include":["message.output_text.logprobs"]`, "include", "log probabilities"},
		{responsesPath, `"conversation":"conv_1"`, "conversation", "previous_response_id"},
		{responsesPath, `"prompt":{"id":"p"}`, "prompt", "instructions"},
		{responsesPath, `"background":true,"store":false`, "store", "background"},

		{messagesPath, `"messages":[],"system":"be brief"`, "messages", "at least one"},
		{messagesPath, user("messages", `{"type":"document","source":{"type":"url"}}`), "messages[0].content[0].source.type", "fetches nothing"},
		{messagesPath, user("messages", `{"type":"tool_use"}`), "messages[0].content[0].type", "assistant"},
		{messagesPath, user("messages", `{"type":"tool_result","tool_use_id":"a","content":[{"type":"search_result"}]}`), "messages[0].content[0].content[0].type", "search_result"},
		{messagesPath, user("messages", `{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}`), "messages[0].content[0].source.url", "fetches nothing"},
		{messagesPath, `"tools":[{"type":"code_execution_20250825","name":"code_execution"}]`, "tools[0].type", "code_execution_20250825"},
		{messagesPath, `"tools":[{"type":"web_search_20250305","name":"find"}],"tool_choice":{"type":"tool","name":"find"}`, "tool_choice", "forces a web search"},
		{messagesPath, `"tools":[{"type":"web_search_20250305","name":"find"}],"tool_choice":{"type":"any"}`, "tool_choice", "forces a web search"},
		{messagesPath, `"tools":[{"name":"add"}]`, "tools[0].input_schema", "required"},
		{messagesPath, `"tool_choice":{"type":"tool"}`, "tool_choice.name", "required"},
		{messagesPath, `"mcp_servers":[{"type":"url"}]`, "mcp_servers", "not supported"},
		{messagesPath, `"compaction":{"type":"summarize"}`, "compaction", "not supported"},
		{messagesPath, `"thread":{"type":"continue"}`, "thread.previous_message_id", "required"},
		{messagesPath, `"thread":{"type":"continue","previous_message_id":"msg_k1"},"system":"new"`, "system", "new thread"},
	} {
		t.Run(c.param, func(t *testing.T) {
			gateway, fake := newGateway()
			reply := post(gateway, c.path, "{"+smallest()[c.path]+","+c.members+"}")
			failure := failureIn(t, reply)
			if reply.Code != http.StatusBadRequest || failure.Param != c.param || !strings.Contains(failure.Message, c.says) || len(fake.jobs) > 0 {
				t.Errorf("%s: got %d %s and %d jobs, want a 400 on %s that says %q", c.members, reply.Code, reply.Body, len(fake.jobs), c.param, c.says)
			}
		})
	}
}

func TestBodyIsReadAsPeopleSaveIt(t *testing.T) {
	for path, members := range smallest() {
		nested := func(depth int) string {
			return "{" + members + `,"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
		}
		for name, c := range map[string]struct {
			body   string
			status int
			says   string
		}{
			"a byte order mark and CRLF": {"\ufeff{\r\n" + members + "\r\n}\r\n", 200, "ok"},
			"other letter case":          {"{" + strings.NewReplacer(`"model"`, `"Model"`, `"user"`, `" User"`).Replace(members) + "}", 200, "ok"},
			"brackets in text":           {"{" + members + `,"x":"\"` + strings.Repeat("[", 200) + `"}`, 200, "ok"},
			"nested to the limit":        {nested(128), 200, "ok"},
			"nested past the limit":      {nested(129), 413, "limits.json_depth"},
			"past the size limit":        {"{" + members + strings.Repeat(" ", 1000) + "}", 413, "limits.request_body"},
			"Latin-1":                    {"{" + members + `,"x":"n` + "\xe9" + `"}`, 400, "UTF-8"},
			"a trailing comma":           {"{" + members + ",}", 400, "not valid JSON at byte"},
			"two objects":                {"{" + members + "}{}", 400, "not valid JSON"},
			"empty":                      {"", 400, "not valid JSON"},
			"null":                       {"null", 400, "a JSON object"},
			"an array":                   {"[]", 400, "a JSON object"},
		} {
			gateway, fake := newGateway()
			fake.limits.RequestBody = 1000
			if reply := post(gateway, path, c.body); reply.Code != c.status || !strings.Contains(reply.Body.String(), c.says) {
				t.Errorf("%s, %s: got %d %s, want %d with %q", path, name, reply.Code, reply.Body, c.status, c.says)
			}
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestBodyOfUnknownLengthIsCutOffAtTheLimit(t *testing.T) {
	gateway, fake := newGateway()
	fake.limits.RequestBody = 1000
	reply := httptest.NewRecorder()
	gateway.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, chatPath, endless{}))
	if failure := failureIn(t, reply); failure.Code != api.CodeLimitExceeded {
		t.Errorf("got %+v, want the limit", failure)
	}
}

func TestIgnoredHeaderStaysSmallAndPlain(t *testing.T) {
	var members strings.Builder
	members.WriteString(smallest()[chatPath] + `,"a\r\nset-cookie: x":1,"` + strings.Repeat("b", 9000) + `":1`)
	for i := range 5000 {
		fmt.Fprintf(&members, `,"p%d":1`, i)
	}
	gateway, _ := newGateway()
	ignored := post(gateway, chatPath, "{"+members.String()+"}").Header().Get("X-Bridge-Ignored")
	if len(ignored) > 4096 || !strings.HasPrefix(ignored, "a%0D%0Aset-cookie%3A+x, bbb") {
		t.Errorf("got a header of %d bytes: %.100q", len(ignored), ignored)
	}
}

func TestReferencesCountTowardsTheSizeLimit(t *testing.T) {
	gateway, fake := newGateway()
	fake.limits.RequestBody, fake.next.Result.Text = 1000, strings.Repeat("x", 400)
	post(gateway, responsesPath, "{"+smallest()[responsesPath]+"}")
	reply := post(gateway, responsesPath, `{"model":"bridge/codex","input":[{"id":"msg_k1"},{"id":"msg_k1"},{"id":"msg_k1"}]}`)
	if failure := failureIn(t, reply); !strings.Contains(failure.Message, "limits.request_body") {
		t.Errorf("got %+v, want the limit", failure)
	}
}
