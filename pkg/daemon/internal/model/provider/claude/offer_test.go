package claude

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestWhatTheCLIOffersMustBeWhatWasSent(t *testing.T) {
	o := newOffer(worker.Settings{Functions: []inference.Function{{Name: "add"}, {Name: "Agent"}}, Schema: []byte(`{"type":"object"}`)})
	assert.NoError(t, o.check([]string{"add", toolPrefix + "caller_Agent", structuredOutput}))
	assert.Refused(t, o.check([]string{"add", structuredOutput}), api.CodeInvalidSchema, `"Agent"`)
	assert.Refused(t, o.check([]string{"add", "caller_Agent"}), api.CodeInvalidSchema, "output schema")
	assert.Refused(t, o.check([]string{"add", "caller_Agent", structuredOutput, "Bash"}), api.CodeIsolationFailed, "Bash")
}
