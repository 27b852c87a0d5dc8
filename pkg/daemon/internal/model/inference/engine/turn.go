package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// maxQuoted bounds how much of a rejected answer is shown to the model again.
const maxQuoted = 16_000

// turn asks for the answer to messages in the form that the backend can take.
func (p *Plan) turn(messages []inference.Message, enveloped bool) inference.Turn {
	turn := inference.Turn{
		Request:  inference.Request{Model: p.request.Model, Effort: p.request.Effort},
		Envelope: enveloped,
	}
	rules := p.outputRule()
	if enveloped && p.mayCall() {
		turn.Format, rules = p.envelopeFormat(), paragraphs(p.envelopeRule(), rules)
	} else {
		turn.Functions = p.request.Functions
		// What has been sent cannot be restored.
		if p.output != nil && p.output.strict != nil && (p.output.verbatim || !p.isEager()) {
			format := *p.request.Format
			format.Schema = p.output.strict
			// No CLI has a place for a format's description.
			turn.Format, rules = &format, format.Description
		}
	}
	if rules != "" {
		messages = slices.Insert(slices.Clip(messages), leadingSystem(messages), inference.TextMessage(inference.RoleSystem, rules))
	}
	if enveloped {
		messages = flatten(messages)
	}
	turn.Messages = messages
	return turn
}

// repairHistory tells the model what was wrong. The rejected answer is quoted
// and not replayed, since a provider refuses a history with a malformed call.
func (p *Plan) repairHistory(rejected inference.Result, fault error) []inference.Message {
	var quoted strings.Builder
	quoted.WriteString(rejected.Text)
	for _, call := range rejected.Calls {
		fmt.Fprintf(&quoted, "\n%s(%s)", call.Name, call.Arguments)
	}
	note := fmt.Sprintf("Your last answer was rejected, and no function was run: %v.\n\nIt was:\n%.*s\n\n"+
		"Answer again with this corrected, and do not mention the correction.", fault, maxQuoted, strings.TrimSpace(quoted.String()))
	return append(slices.Clip(p.request.Messages), inference.TextMessage(inference.RoleUser, note))
}
