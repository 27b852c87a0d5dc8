package engine

import (
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// prepareHistory refuses what the providers would: each call has one result,
// before the conversation goes on.
func (p *Plan) prepareHistory() error {
	messages := p.request.Messages
	if len(messages) == 0 {
		return invalid("messages", "the request has no messages; send at least one")
	}
	open := map[string]bool{}
	for _, message := range messages {
		if err := follow(open, message); err != nil {
			return err
		}
	}
	// A CLI needs something to answer, and the APIs take a system prompt alone.
	if last := len(messages) - 1; leadingSystem(messages) > last {
		p.request.Messages = append(slices.Clone(messages[:last]), inference.Message{Role: inference.RoleUser, Parts: messages[last].Parts})
	}
	return allAnswered(open)
}

// follow updates the set of calls that await a result.
func follow(open map[string]bool, message inference.Message) error {
	switch message.Role {
	case inference.RoleSystem:
	case inference.RoleUser:
		return allAnswered(open)
	case inference.RoleAssistant:
		for _, call := range message.Calls {
			if call.ID == "" || call.Name == "" || open[call.ID] {
				return invalid("messages", "each function call in the history needs a name and an ID of its own, unlike %.100q with the ID %.100q", call.Name, call.ID)
			}
			open[call.ID] = true
		}
	case inference.RoleTool:
		if !open[message.CallID] {
			return invalid("messages", "the history has a result for %.100q, but no such call awaits one; send the assistant message with the call first, and one result for it", message.CallID)
		}
		delete(open, message.CallID)
	default:
		return invalid("messages", "a message has the unknown role %.40q", message.Role)
	}
	return nil
}

func allAnswered(open map[string]bool) error {
	if len(open) == 0 {
		return nil
	}
	return invalid("messages", "the function call %.100q has no result; send one for each call, straight after the assistant message that made it",
		slices.Min(slices.Collect(maps.Keys(open))))
}

// leadingSystem counts the messages that make up the system prompt.
func leadingSystem(messages []inference.Message) int {
	count := 0
	for count < len(messages) && messages[count].Role == inference.RoleSystem {
		count++
	}
	return count
}
