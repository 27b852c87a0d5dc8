package codex

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

func FuzzAnswerBeginsWithWhatWasStreamed(f *testing.F) {
	mangle.Seed(f, mangle.Array(
		`{"method":"item/reasoning/summaryTextDelta","params":{"itemId":"r","summaryIndex":0,"delta":"hm"}}`,
		`{"method":"error","params":{"willRetry":true,"error":{"message":"again"}}}`,
		`{"method":"item/started","params":{"item":{"type":"agentMessage","id":"1","text":""}}}`,
		`{"method":"item/agentMessage/delta","params":{"itemId":"1","delta":"né"}}`,
		`{"method":"item/completed","params":{"item":{"type":"agentMessage","id":"1","text":"né 雪"}}}`,
		`{"method":"rawResponseItem/completed","params":{"item":{"type":"function_call","call_id":"c","name":"add","arguments":"{}"}}}`,
		`{"method":"thread/tokenUsage/updated","params":{"tokenUsage":{"last":{"inputTokens":1}}}}`,
		`{"method":"turn/completed","params":{"turn":{"status":"completed","error":{"message":"no","codexErrorInfo":"other"}}}}`,
	))
	f.Fuzz(func(t *testing.T, stream string, edits []byte) {
		var streamed strings.Builder
		a := newAnswer(worker.NewDraft(func(delta inference.Delta) { streamed.WriteString(delta.Text) }, 1<<20), worker.Names{}, false)
		for _, text := range mangle.Lines(stream, edits) {
			var line struct {
				Method string
				Params json.RawMessage
			}
			var event codexrpc.Event
			_ = json.Unmarshal([]byte(text), &line)
			_ = json.Unmarshal(line.Params, &event)
			a.take(codexrpc.Message{Method: line.Method, Params: line.Params}, event)
		}
		if a.err != nil && api.AsError(a.err).Code == api.CodeInternal {
			t.Errorf("the failure has no code: %v", a.err)
		}
		if a.finish != "" && !strings.HasPrefix(a.draft.Text(), streamed.String()) {
			t.Errorf("%q was streamed, but the answer is %q", &streamed, a.draft.Text())
		}
	})
}
