package claudeagent_test

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

func FuzzAgentStream(f *testing.F) {
	account := initialized(`{"subscriptionType":"Claude Max"}`)
	mangle.Seed(f,
		mangle.Array(account, began, warning, commandRuns, commandFails("Exit code 2"), answer,
			`{"type":"system","subtype":"compact_boundary","compact_metadata":{"pre_tokens":9,"post_tokens":1}}`,
			`{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{}}}`,
			`{"type":"result","subtype":"success","result":"done","usage":{"input_tokens":1},"permission_denials":[{"tool_name":"Bash","tool_use_id":"c","tool_input":{}}]}`),
		mangle.Array(account, began, `{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","utilization":1e308,"rateLimitType":"w","resetsAt":2000000000000}}`),
		mangle.Array(account, began, overage, commandRuns, aborted),
		mangle.Array(account, began, `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":2000000000}}`,
			`{"type":"assistant","error":"rate_limit","api_error":"usage_limit_reached","message":{"content":[{"type":"text","text":"no"}]}}`,
			`{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"no"}`),
	)
	f.Fuzz(func(t *testing.T, stream string, edits []byte) {
		start(t, driver.Task{}).PlayAny(mangle.Lines(stream, edits), len(edits)-1)
	})
}
