package chat

import (
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

func readMessages(body compat.Body) []inference.Message {
	var history []inference.Message
	for entry := range body.Children("messages") {
		history = append(history, readMessage(entry, len(history)))
	}
	if len(history) == 0 {
		body.Invalid("messages", "must hold at least one message")
	}
	return history
}

func readMessage(entry compat.Object, position int) inference.Message {
	entry.Required("role")
	role := entry.Keyword("role", "system", "developer", "user", "assistant", "tool", "function")
	message := inference.Message{Role: inference.Role(role), Parts: compat.Content(entry, "content", readPart)}
	switch role {
	case "assistant":
		readAssistant(entry, position, &message)
	case "tool":
		message.CallID = entry.Required("tool_call_id")
	case "function":
		message.Role, message.CallID = inference.RoleTool, functionCallID(position-1)
	case "developer", "system":
		message.Role = inference.RoleSystem
		fallthrough
	default:
		entry.Require("content")
		entry.Ignore("name")
	}
	return message
}

func readAssistant(entry compat.Object, position int, message *inference.Message) {
	entry.Ignore("name")
	entry.Refuse("audio", "the CLIs take only text and images")
	if refusal := entry.String("refusal"); refusal != "" {
		message.Parts = append(message.Parts, inference.Part{Text: refusal})
	}
	for call := range entry.Children("tool_calls") {
		if kind := call.Keyword("type"); kind != "function" && kind != "" {
			compat.UnsupportedTool(call, kind)
		}
		message.Calls = append(message.Calls, readCall(call.Required("id"), wrapped(call, "function")))
	}
	if function := entry.Child("function_call"); function.Present() {
		message.Calls = append(message.Calls, readCall(functionCallID(position), function))
	}
}

func readCall(id string, function compat.Object) inference.Call {
	return inference.Call{ID: id, Name: function.Required("name"), Arguments: function.String("arguments")}
}

// functionCallID names a deprecated "function_call", which has no ID and is
// answered by the next message.
func functionCallID(position int) string { return "call_function_" + strconv.Itoa(position) }

func readPart(part compat.Object, kind string) inference.Part {
	switch kind {
	case "text", "refusal":
		return compat.Text(part, kind)
	case "image_url":
		if part.IsString(kind) {
			return compat.ImageURL(part, kind)
		}
		image := wrapped(part, kind)
		if image.Keyword("detail") != "auto" {
			image.Ignore("detail")
		}
		return compat.ImageURL(image, "url")
	default:
		return compat.UnsupportedPart(part, kind)
	}
}
