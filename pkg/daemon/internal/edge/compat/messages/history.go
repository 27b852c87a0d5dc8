package messages

import (
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

func readMessages(body compat.Body) []inference.Message {
	var history []inference.Message
	// Claude Code as a client opens with a line for Anthropic's billing, which is no part of its prompt.
	isBilling := func(part inference.Part) bool {
		return strings.HasPrefix(part.Text, "x-anthropic-billing-header:") && !strings.Contains(part.Text, "\n")
	}
	if system := slices.DeleteFunc(compat.Content(body.Object, "system", readPart), isBilling); len(system) > 0 {
		history = append(history, inference.Message{Role: inference.RoleSystem, Parts: system})
	}
	preamble := len(history)
	for entry := range body.Children("messages") {
		history = append(history, readMessage(entry)...)
	}
	if len(history) == preamble {
		body.Invalid("messages", "must hold at least one message")
	}
	return history
}

// readMessage returns a message for each tool result in entry, and then one
// with whatever else it holds.
func readMessage(entry compat.Object) []inference.Message {
	entry.Required("role")
	entry.Require("content")
	message := inference.Message{Role: inference.Role(entry.Keyword("role", "user", "assistant", "system"))}
	var results []inference.Message
	parts := compat.Content(entry, "content", func(block compat.Object, kind string) inference.Part {
		switch kind {
		case "tool_use":
			requireRole(block, message.Role, inference.RoleAssistant)
			message.Calls = append(message.Calls, readToolUse(block))
		case "tool_result":
			requireRole(block, message.Role, inference.RoleUser)
			results = append(results, readToolResult(block))
		case "thinking", "redacted_thinking":
			// Earlier reasoning cannot be handed to a CLI, and is no part of the answer.
		default:
			return readPart(block, kind)
		}
		return inference.Part{}
	})
	if len(parts) == 0 && len(results) > 0 {
		return results
	}
	message.Parts = parts
	return append(results, message)
}

func requireRole(block compat.Object, role, want inference.Role) {
	if role != want {
		block.Invalid("type", "%q belongs in a message whose role is %q", block.Keyword("type"), want)
	}
}

func readToolUse(block compat.Object) inference.Call {
	block.Require("input")
	return inference.Call{ID: block.Required("id"), Name: block.Required("name"), Arguments: string(block.Raw("input"))}
}

func readToolResult(block compat.Object) inference.Message {
	return inference.Message{
		Role:   inference.RoleTool,
		CallID: block.Required("tool_use_id"),
		Parts:  compat.Content(block, "content", readPart),
		Failed: block.Bool("is_error", false),
	}
}

func readPart(block compat.Object, kind string) inference.Part {
	switch kind {
	case "text":
		return compat.Text(block, "text")
	case "image":
		block.Require("source")
		return readImage(block.Child("source"))
	case "document":
		block.Require("source")
		return readDocument(block, block.Child("source"))
	case "tool_reference":
		// Every tool of the request is offered from the start, deferred or not.
		return inference.Part{Text: "The tool " + block.Required("tool_name") + " is now available."}
	default:
		return compat.UnsupportedPart(block, kind)
	}
}

func readDocument(block, source compat.Object) inference.Part {
	title := block.String("title")
	if context := block.String("context"); context != "" {
		title = strings.TrimSpace(title + " (" + context + ")")
	}
	if block.Child("citations").Bool("enabled", false) {
		block.Ignore("citations")
	}
	switch kind := source.Keyword("type"); kind {
	case "base64":
		return compat.Document(source, "data", title, source.Required("data"))
	case "text":
		return compat.TextDocument(title, source.String("data"))
	case "content":
		var texts []string
		for _, part := range compat.Content(source, "content", readPart) {
			if texts = append(texts, part.Text); !part.IsText() {
				source.Unsupported("content", "may hold only text; send an image as a block of its own")
			}
		}
		return compat.TextDocument(title, strings.Join(texts, "\n"))
	default:
		source.Unsupported("type", `%.64q is not supported: Firefly fetches nothing and keeps no files, so send the document as "base64" or "text"`, kind)
		return inference.Part{}
	}
}

func readImage(source compat.Object) inference.Part {
	switch kind := source.Keyword("type"); kind {
	case "base64":
		return compat.Image(source, "data", source.Required("media_type"), source.Required("data"))
	case "url":
		return compat.ImageURL(source, "url")
	default:
		source.Unsupported("type", `%.64q is not supported: Firefly keeps no files, so send the image as "base64"`, kind)
		return inference.Part{}
	}
}
