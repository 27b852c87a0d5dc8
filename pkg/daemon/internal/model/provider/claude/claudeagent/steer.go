package claudeagent

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
)

// Steer implements [driver.Driver]. Claude Code takes the message after the running tool, or
// else answers it with a further result.
func (d *Driver) Steer(step *driver.Step, message driver.Message) {
	if d.state.Steerable && d.state.Pass(message) {
		input := streamjson.UserMessage(streamjson.TextBlock(message.Text))
		input.UUID = message.ID
		step.Send(input)
	}
}

// messageMoved follows a message's lifecycle. One that Claude Code drops stays with the job, and becomes its next turn.
func (d *Driver) messageMoved(step *driver.Step, in line) {
	switch in.State {
	case "queued", "completed":
	case "started":
		d.state.Answered = false
		d.state.Read(step, in.CommandID)
	default:
		d.state.Unread = slices.DeleteFunc(d.state.Unread, func(id string) bool { return id == in.CommandID })
		if d.state.Answered && len(d.state.Unread) == 0 {
			d.state.End(nil)
		}
	}
}
