package codex

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// play feeds an answer lines of a method and its parameters, and returns it with the text that it emitted.
func play(t *testing.T, lines ...string) (*answer, string) {
	t.Helper()
	var emitted strings.Builder
	a := newAnswer(worker.NewDraft(func(delta inference.Delta) { emitted.WriteString(delta.Text) }, 1<<20), worker.Names{}, false)
	for _, line := range lines {
		method, params, _ := strings.Cut(line, " ")
		var event codexrpc.Event
		if err := json.Unmarshal([]byte(params), &event); err != nil {
			t.Fatal(err)
		}
		a.take(codexrpc.Message{Method: method, Params: []byte(params)}, event)
	}
	return a, emitted.String()
}

const completed = `turn/completed {"turn":{"status":"completed"}}`

// With its tools off the real CLI cannot be made to send these.
func TestNativeToolEndsTheAnswerBeforeItsOutput(t *testing.T) {
	for _, tool := range []string{
		`item/started {"item":{"type":"commandExecution"}}`,
		`item/completed {"item":{"type":"somethingNew"}}`,
		`rawResponseItem/completed {"item":{"type":"custom_tool_call","name":"exec"}}`,
	} {
		a, emitted := play(t, tool, `item/agentMessage/delta {"itemId":"m","delta":"the file says"}`, completed)
		if !api.HasCode(a.err, api.CodeIsolationFailed) || emitted != "" {
			t.Errorf("%s gave %v, and emitted %q", tool, a.err, emitted)
		}
	}
}

func TestMessagesJoinWhetherOrNotTheyStreamed(t *testing.T) {
	a, emitted := play(t,
		`item/agentMessage/delta {"itemId":"1","delta":"o"}`,
		`item/completed {"item":{"type":"agentMessage","id":"1","text":"one"}}`,
		`item/completed {"item":{"type":"agentMessage","id":"2","text":"two"}}`,
		completed)
	if a.finish != inference.FinishEnd || a.draft.Text() != "one\n\ntwo" || emitted != a.draft.Text() {
		t.Errorf("the text is %q, and %q was emitted", a.draft.Text(), emitted)
	}
}
