package chat

import (
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

func readMessages(body compat.Body) []inference.Message {
	var history []inference.Message
	var speakers []string
	for entry := range body.Children("messages") {
		history, speakers = append(history, readMessage(entry, len(history))), append(speakers, strings.TrimSpace(entry.String("name")))
	}
	nameSpeakers(history, speakers)
	if len(history) == 0 {
		body.Invalid("messages", "must hold at least one message")
	}
	return history
}

// nameSpeakers begins each message that has a name with it, since neither CLI has a field for one.
// A model would copy that from its own messages, so a lone assistant stays unnamed.
func nameSpeakers(history []inference.Message, speakers []string) {
	assistants := map[string]bool{}
	for i, message := range history {
		if message.Role == inference.RoleAssistant && speakers[i] != "" {
			assistants[speakers[i]] = true
		}
	}
	for i, message := range history {
		switch {
		case speakers[i] == "", len(message.Parts) == 0, message.Role == inference.RoleTool, message.Role == inference.RoleAssistant && len(assistants) == 1:
		case message.Parts[0].IsText():
			message.Parts[0].Text = speakers[i] + ": " + message.Parts[0].Text
		default:
			history[i].Parts = slices.Insert(message.Parts, 0, inference.Part{Text: speakers[i] + ":"})
		}
	}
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
	}
	return message
}

func readAssistant(entry compat.Object, position int, message *inference.Message) {
	entry.Refuse("audio", "the CLIs take no audio")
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
	case "file":
		return compat.File(wrapped(part, kind))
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
