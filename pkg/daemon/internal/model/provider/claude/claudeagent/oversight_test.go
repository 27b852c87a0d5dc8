package claudeagent_test

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver/drivertest"
)

const (
	steerable = `{"type":"system","subtype":"init","session_id":"S","capabilities":["msg_lifecycle_v1"]}`
	succeeded = `{"type":"result","subtype":"success","result":"done","usage":{"output_tokens":7}}`
)

func moved(state string) string {
	return `{"type":"command_lifecycle","command_uuid":"M","state":"` + state + `"}`
}

func TestATurnWaitsForAMessageThatCameAfterItsLastTool(t *testing.T) {
	message := driver.Message{ID: "M", Text: "and this"}
	running(t, driver.Task{}).Steer(message).WantSent()
	for fate, lines := range map[string][]string{"taken": {moved("started"), succeeded}, "dropped": {moved("cancelled")}} {
		c := prompted(t, driver.Task{}).Play(steerable)
		c.Steer(message).WantSent(`"uuid":"M"`)
		c.Steer(message).WantSent()
		if c.Play(moved("queued"), succeeded); c.Outcome.Done {
			t.Fatal("the turn ended with the message still queued")
		}
		c.Play(lines...)
		taken := len(drivertest.Observed[driver.Steered](c))
		if !c.Outcome.Done || c.Outcome.Error != nil || (taken == 1) != (fate == "taken") || c.Outcome.Usage.OutputTokens != int64(7+7*taken) {
			t.Errorf("with the message %s, the outcome is %+v", fate, c.Outcome)
		}
	}
}

func TestRequestsThatComeTogetherAreShownOneAtATime(t *testing.T) {
	asks := func(id string) string {
		return `{"type":"control_request","request_id":"` + id + `","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"make ` + id + `"}}}`
	}
	c := running(t, driver.Task{Asks: true}).Play(asks("a"), asks("b"), asks("c"), `{"type":"control_cancel_request","request_id":"b"}`)
	c.WantSent()
	c.Decide("a", driver.Decision{Allow: true}).WantSent(`"request_id":"a","response":{"behavior":"allow"}`)
	c.Decide("a", driver.Decision{Allow: true}).WantSent()
	c.Stop().WantSent(`"interrupt"`)
	c.Decide("c", driver.Decision{Allow: true}).WantSent()
	shown := drivertest.Observed[driver.Request](c)
	if len(shown) != 2 || shown[1].Detail != "make c" || len(drivertest.Observed[driver.Closed](c)) != 2 {
		t.Errorf("the requests shown are %+v", shown)
	}
}
