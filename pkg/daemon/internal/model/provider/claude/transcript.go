package claude

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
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
func transcript(messages []inference.Message, o offer) []streamjson.Input {
	var turns []streamjson.Input
	add := func(input streamjson.Input) {
		if last := len(turns) - 1; last >= 0 && turns[last].Type == input.Type {
			turns[last].Message.Content = append(turns[last].Message.Content, input.Message.Content...)
		} else {
			turns = append(turns, input)
		}
	}
	ids := worker.NewCallIDs(messages)
	for _, message := range messages {
		switch message.Role {
		case inference.RoleAssistant:
			add(streamjson.AssistantMessage(append(blocks(message.Parts), callBlocks(message.Calls, ids, o)...)...))
		case inference.RoleTool:
			add(streamjson.UserMessage(resultBlock(message, ids)))
		default:
			add(streamjson.UserMessage(blocks(message.Parts)...))
		}
	}
	switch {
	case len(turns) == 0:
		add(streamjson.UserMessage())
	case turns[len(turns)-1].Type == streamjson.TypeAssistant:
		add(streamjson.UserMessage(streamjson.TextBlock(goOn)))
	}
	for i := range turns {
		if len(turns[i].Message.Content) == 0 {
			turns[i].Message.Content = streamjson.Blocks{streamjson.TextBlock(noContent)}
		}
	}
	markCacheable(turns[:len(turns)-1])
	return turns
}

func callBlocks(calls []inference.Call, ids worker.CallIDs, o offer) []streamjson.Block {
	all := make([]streamjson.Block, len(calls))
	for i, call := range calls {
		// Claude Code would round a long integer, and it keeps the digits of a string.
		arguments := schema.QuoteLongIntegers(schema.RenameKeys(call.Arguments, o.aliases))
		all[i] = streamjson.Block{Type: streamjson.BlockToolUse, ID: ids.Call(call.ID), Name: o.names.Offered(call.Name), Input: input(arguments)}
	}
	return all
}

func resultBlock(result inference.Message, ids worker.CallIDs) streamjson.Block {
	block := streamjson.Block{Type: streamjson.BlockToolResult, ToolUseID: ids.Result(result.CallID), Content: blocks(result.Parts), IsError: result.Failed}
	// The provider takes only text in an error, and needs some.
	if result.Failed && (len(block.Content) == 0 || !worker.IsAllText(result.Parts)) {
		block.Content, block.IsError = blocks(worker.ResultParts(result)), worker.IsAllText(result.Parts)
	}
	return block
}

// markCacheable puts a cache breakpoint near the end of the replayed part. The CLI's own is on
// the newest turn, with reminders that the next replay will move. It strips one from a call.
func markCacheable(replayed []streamjson.Input) {
	for _, turn := range slices.Backward(replayed) {
		for i, block := range slices.Backward(turn.Message.Content) {
			if block.Type != streamjson.BlockToolUse {
				turn.Message.Content[i].CacheControl = json.RawMessage(`{"type":"ephemeral","ttl":"` + cacheLifetime + `"}`)
				return
			}
		}
	}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// blocks leaves out blank text, which the provider refuses.
func blocks(parts []inference.Part) []streamjson.Block {
	all := make([]streamjson.Block, 0, len(parts))
	for _, part := range parts {
		switch {
		case part.Image != nil:
			all = append(all, streamjson.Block{Type: streamjson.BlockImage, Source: streamjson.Base64(part.Image.MediaType, part.Image.Data)})
		case part.PDF != nil:
			all = append(all, streamjson.Block{Type: streamjson.BlockDocument, Title: part.PDF.Name, Source: streamjson.Base64(inference.PDFType, part.PDF.Data)})
		case !isBlank(part.Text):
			all = append(all, streamjson.TextBlock(part.Text))
		}
	}
	return all
}

// input returns a call's arguments as the object that the provider insists on.
func input(arguments string) json.RawMessage {
	switch {
	case isBlank(arguments):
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
