package claude

import (
	"encoding/json"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
)

const (
	// Claude Code replaces results past these sizes with a preview. A replay passes them whole.
	maxResultsInPlace = 100_000
	maxErrorInPlace   = 8_000

	// cacheLifetime is what Claude Code uses on a subscription.
	cacheLifetime = "1h"

	// The provider refuses an empty message, and a conversation that does not end with the user.
	noContent = "(no content)"
	goOn      = "Continue from where your last message stops, without repeating it."
)

// transcript returns messages as alternating turns, of which the last is the user's.
func transcript(messages []inference.Message, names worker.Names) []streamjson.Input {
	var turns []streamjson.Input
	add := func(input streamjson.Input) {
		if last := len(turns) - 1; last >= 0 && turns[last].Type == input.Type {
			turns[last].Message.Content = append(turns[last].Message.Content, input.Message.Content...)
		} else {
			turns = append(turns, input)
		}
	}
	ids := newCallIDs(messages)
	for _, message := range messages {
		content := blocks(message.Parts)
		if len(content) == 0 && len(message.Calls) == 0 && message.Role != inference.RoleTool {
			content = append(content, streamjson.TextBlock(noContent))
		}
		switch message.Role {
		case inference.RoleAssistant:
			for _, call := range message.Calls {
				content = append(content, streamjson.Block{
					Type: streamjson.BlockToolUse, ID: ids.assign(call.ID), Name: names.Offered(call.Name), Input: input(call.Arguments),
				})
			}
			add(streamjson.AssistantMessage(content...))
		case inference.RoleTool:
			add(streamjson.UserMessage(streamjson.Block{
				Type: streamjson.BlockToolResult, ToolUseID: ids.current[message.CallID], Content: content, IsError: message.Failed,
			}))
		default:
			add(streamjson.UserMessage(content...))
		}
	}
	switch {
	case len(turns) == 0:
		add(streamjson.UserMessage(streamjson.TextBlock(noContent)))
	case turns[len(turns)-1].Type == streamjson.TypeAssistant:
		add(streamjson.UserMessage(streamjson.TextBlock(goOn)))
	}
	markCacheable(turns)
	return turns
}

// markCacheable puts a cache breakpoint at the end of the replayed part. The CLI's
// own is on the newest turn, with reminders that the next replay will move.
func markCacheable(turns []streamjson.Input) {
	if len(turns) > 1 {
		content := turns[len(turns)-2].Message.Content
		content[len(content)-1].CacheControl = json.RawMessage(`{"type":"ephemeral","ttl":"` + cacheLifetime + `"}`)
	}
}

func blocks(parts []inference.Part) []streamjson.Block {
	all := make([]streamjson.Block, len(parts))
	for i, part := range parts {
		all[i] = streamjson.TextBlock(part.Text)
		if image := part.Image; image != nil {
			all[i] = streamjson.Block{
				Type:   streamjson.BlockImage,
				Source: &streamjson.ImageSource{Type: "base64", MediaType: image.MediaType, Data: image.Data},
			}
		}
	}
	return all
}

// input returns a call's arguments as the object that the provider insists on.
func input(arguments string) json.RawMessage {
	switch {
	case strings.TrimSpace(arguments) == "":
		return json.RawMessage("{}")
	case isObject(arguments):
		return json.RawMessage(arguments)
	default:
		wrapped, _ := json.Marshal(map[string]string{"arguments": arguments}) // Strings always marshal.
		return wrapped
	}
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// fitsInPlace reports whether Claude Code would pass results on unchanged. It
// resizes images, fills in for a blank result, and trims and joins an error's text.
func fitsInPlace(results []inference.Message) bool {
	total := 0
	for _, result := range results {
		if len(result.Parts) == 0 || result.Failed && len(result.Parts) > 1 {
			return false
		}
		for _, part := range result.Parts {
			trimmed := strings.TrimSpace(part.Text)
			if trimmed == "" || result.Failed && (trimmed != part.Text || len(trimmed) > maxErrorInPlace) {
				return false
			}
			total += len(part.Text)
		}
	}
	return total <= maxResultsInPlace
}
