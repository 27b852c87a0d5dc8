package codexagent

import (
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// Steer implements [driver.Driver]. Codex stops waiting for a tool when it is steered, and might
// then end the turn with the tool still at work. So the message is held until the tool has ended.
// Codex refuses it once the turn has ended.
func (d *Driver) Steer(step *driver.Step, message driver.Message) {
	if d.state.TurnID != "" && d.state.Pass(message) {
		d.state.Held = append(d.state.Held, message)
	}
	if d.state.Awaited == "" {
		d.release(step)
	}
}

// release sends the held messages, now that the agent waits for no tool.
func (d *Driver) release(step *driver.Step) {
	for _, message := range d.state.Held {
		if !d.state.Interrupted {
			d.steer(step, message)
		}
	}
	d.state.Held, d.state.Awaited = nil, ""
}

func (d *Driver) steer(step *driver.Step, message driver.Message) {
	step.Send(outgoing{ID: methodSteer + " " + message.ID, Method: methodSteer, Params: map[string]any{
		"threadId": d.state.ThreadID, "expectedTurnId": d.state.TurnID, "clientUserMessageId": message.ID,
		"input": []codexrpc.UserInput{{Type: "text", Text: message.Text}},
	}})
}
