package codex

import (
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

const (
	// maxInput is the most text that turn/start takes.
	maxInput = 1 << 20
	// maxWholeSchema is the size past which Codex strips a function's schema of its descriptions and depth.
	maxWholeSchema = 4000
)

// isLost reports whether a keyword says something that Codex removes from a function's schema.
func isLost(keyword string) bool {
	return !slices.Contains([]string{
		"type", "title", "description", "properties", "required", "additionalProperties", "items", "enum", "anyOf", "$ref", "$id", "$comment",
	}, keyword)
}

// isReserved reports whether Codex refuses a function of this name, or silently leaves it out.
func isReserved(name string) bool {
	return name == "exec_command" || name == "shell_command" || name == "mcp" || strings.HasPrefix(name, "mcp__")
}

// dynamicTools repeats in the description any schema that Codex would not pass on
// whole, since the arguments will be held to all of it.
func dynamicTools(functions []inference.Function, names worker.Names) []codexrpc.DynamicTool {
	tools := make([]codexrpc.DynamicTool, len(functions))
	for i, function := range functions {
		parameters, description := worker.Parameters(function), function.Description
		if len(parameters) > maxWholeSchema || slices.ContainsFunc(schema.Keywords(parameters), isLost) {
			description = strings.TrimLeft(description+"\n\nThe arguments must match this JSON Schema: "+string(parameters), "\n")
		}
		tools[i] = codexrpc.DynamicTool{Type: "function", Name: names.Offered(function.Name), Description: description, InputSchema: parameters}
	}
	return tools
}

// splitInput takes a last user message as the turn's input, which saves a call,
// and leaves the rest to be injected. Codex looks for $skill in input and labels
// its images, so where it can, such a message is injected too.
func splitInput(messages []inference.Message, native bool) (history []inference.Message, input []codexrpc.UserInput) {
	input = []codexrpc.UserInput{}
	if len(messages) == 0 {
		return nil, input
	}
	last, size := messages[len(messages)-1], 0
	for _, part := range last.Parts {
		size += len(part.Text)
	}
	altered := func(part inference.Part) bool { return part.Image != nil || strings.Contains(part.Text, "$") }
	if last.Role != inference.RoleUser || size > maxInput || len(last.Parts) == 0 || native && slices.ContainsFunc(last.Parts, altered) {
		return messages, input
	}
	for _, part := range last.Parts {
		if part.Image != nil {
			input = append(input, codexrpc.UserInput{Type: "image", URL: inference.DataURL(part.Image.MediaType, part.Image.Data)})
		} else {
			input = append(input, codexrpc.UserInput{Type: "text", Text: part.Text})
		}
	}
	return messages[:len(messages)-1], input
}

func responseItems(messages []inference.Message, names worker.Names) []codexrpc.ResponseItem {
	items := make([]codexrpc.ResponseItem, 0, len(messages))
	ids := worker.NewCallIDs(messages)
	say := func(role, textType string, parts []inference.Part) {
		items = append(items, codexrpc.ResponseItem{Type: codexrpc.ResponseMessage, Role: role, Content: content(textType, parts)})
	}
	for _, message := range messages {
		switch message.Role {
		case inference.RoleSystem:
			say("developer", "input_text", message.Parts)
		case inference.RoleUser:
			say("user", "input_text", message.Parts)
		case inference.RoleAssistant:
			if len(message.Parts) > 0 {
				say("assistant", "output_text", message.Parts)
			}
			for _, call := range message.Calls {
				items = append(items, codexrpc.ResponseItem{
					Type: codexrpc.ResponseFunctionCall, CallID: ids.Call(call.ID), Name: names.Offered(call.Name), Arguments: call.Arguments,
				})
			}
		case inference.RoleTool:
			items = append(items, codexrpc.ResponseItem{Type: codexrpc.ResponseFunctionOutput, CallID: ids.Result(message.CallID), Output: output(message)})
		}
	}
	return items
}

// content has an empty text if there is no part, since the provider refuses an empty list.
func content(textType string, parts []inference.Part) []codexrpc.Content {
	if len(parts) == 0 {
		parts = []inference.Part{{}}
	}
	all := make([]codexrpc.Content, len(parts))
	for i, part := range parts {
		if part.Image != nil {
			all[i] = codexrpc.Content{Type: "input_image", ImageURL: inference.DataURL(part.Image.MediaType, part.Image.Data)}
		} else {
			all[i] = codexrpc.Content{Type: textType, Text: &part.Text}
		}
	}
	return all
}

// output is a result as Codex itself would record it: a lone text as a string.
func output(result inference.Message) any {
	all := content("input_text", worker.ResultParts(result))
	if len(all) == 1 && all[0].Text != nil {
		return *all[0].Text
	}
	return all
}

func toolCallResult(result inference.Message) codexrpc.ToolCallResult {
	reply := codexrpc.ToolCallResult{Success: !result.Failed}
	for _, part := range content("inputText", worker.ResultParts(result)) {
		reply.ContentItems = append(reply.ContentItems, codexrpc.ToolContent{Type: part.Type, Text: part.Text})
	}
	return reply
}
