package codexagent_test

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/testing/mangle"
)

func FuzzAgentStream(f *testing.F) {
	const thread = `{"id":"thread/start","result":{"thread":{"id":"T"}}}`
	mangle.Seed(f,
		mangle.Array(initialized, subscribed, thread, injected, turnStarted, commandRuns,
			`{"id":7,"method":"item/commandExecution/requestApproval","params":{"itemId":"c","command":"make"}}`,
			`{"method":"item/completed","params":{"item":{"type":"fileChange","id":"f","status":"completed","changes":[{"path":"a","kind":{"type":"add"}}]}}}`,
			`{"method":"thread/tokenUsage/updated","params":{"threadId":"T","tokenUsage":{"last":{"inputTokens":1},"total":{"inputTokens":1}}}}`,
			answer, completed),
		mangle.Array(initialized, `{"method":"account/rateLimits/updated","params":{"rateLimits":{"primary":{"usedPercent":1,"resetsAt":2000000000000}}}}`),
		mangle.Array(initialized, subscribed, thread, injected, turnStarted, onCredits, commandRuns, interrupted),
		mangle.Array(initialized, subscribed, thread, injected, turnStarted, failed(`"usageLimitExceeded"`),
			`{"id":"account/rateLimits/read","result":{"rateLimits":{"primary":{"usedPercent":100,"resetsAt":2000000000}}}}`),
	)
	f.Fuzz(func(t *testing.T, stream string, edits []byte) {
		start(t, driver.Task{}).PlayAny(mangle.Lines(stream, edits), len(edits)-1)
	})
}
