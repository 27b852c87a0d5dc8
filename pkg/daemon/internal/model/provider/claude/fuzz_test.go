package claude

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

func FuzzAnswerBeginsWithWhatWasStreamed(f *testing.F) {
	event := func(body string) string { return `{"type":"stream_event","event":` + body + `}` }
	begin := event(`{"type":"message_start","message":{"usage":{"input_tokens":1}}}`)
	mangle.Seed(f,
		mangle.Array(`{"type":"system","subtype":"init","tools":[]}`, begin,
			event(`{"type":"content_block_start","content_block":{"type":"thinking","thinking":"hm"}}`),
			event(`{"type":"content_block_start","content_block":{"type":"text","text":"a"}}`),
			event(`{"type":"content_block_delta","delta":{"text":"b"}}`),
			event(`{"type":"content_block_start","content_block":{"type":"tool_use","id":"c","name":"add","input":{}}}`),
			event(`{"type":"content_block_delta","delta":{"partial_json":"{}"}}`), event(`{"type":"content_block_stop"}`),
			event(`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":2}}`), event(`{"type":"message_stop"}`)),
		mangle.Array(begin, `{"type":"assistant","error":"rate_limit","message":{"content":"no"}}`,
			`{"type":"result","is_error":true,"api_error_status":429,"result":"no"}`),
	)
	f.Fuzz(func(t *testing.T, stream string, edits []byte) {
		var streamed strings.Builder
		a := newAnswer(worker.NewDraft(func(delta inference.Delta) { streamed.WriteString(delta.Text) }, 1<<20), offer{})
		for _, text := range mangle.Lines(stream, edits) {
			var line streamjson.Line
			if _ = json.Unmarshal([]byte(text), &line); !a.isDone() {
				a.take(line, len(text))
			}
		}
		if a.err != nil && api.AsError(a.err).Code == api.CodeInternal {
			t.Errorf("the failure has no code: %v", a.err)
		}
		if a.err == nil && !strings.HasPrefix(a.result().Text, streamed.String()) {
			t.Errorf("%q was streamed, but the answer is %q", &streamed, a.result().Text)
		}
	})
}
