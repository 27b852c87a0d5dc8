package responses

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// history gathers a conversation from items. It joins the text and the calls of
// one answer into one message, as they were when the model gave them.
type history struct {
	archive  archive
	messages []inference.Message
	tools    toolset
	// effort is that of the last item that set one.
	effort string
	// answers holds the responses that items refer to, by key.
	answers map[string]inference.Result
	// referred counts the bytes that references stand for.
	referred int
}

// readHistory completes a request and its echo with the conversation and the tools.
func readHistory(ctx context.Context, archive archive, body compat.Body, request *inference.Request, settings *echo) error {
	h := history{
		archive: archive, answers: map[string]inference.Result{},
		tools: toolset{origins: origins{}, places: map[string]int{}, limit: archive.service.Limits().Functions},
	}
	if h.tools.read(body.Object, origin{}, ""); body.Err() != nil {
		return body.Err()
	}
	if settings.Instructions {
		h.add(inference.TextMessage(inference.RoleSystem, body.String("instructions")))
	}
	preamble := len(h.messages)
	if settings.Previous != "" {
		if err := h.addPrevious(ctx, settings.Previous); err != nil {
			return api.AsError(err).WithParam("previous_response_id")
		}
	}
	if err := h.addInput(ctx, body); err != nil {
		return api.AsError(err).WithParam("input")
	}
	if len(h.messages) == preamble {
		body.Invalid("input", "is required, as a string or as an array with at least one message")
	}
	if h.tools.searches && len(h.tools.functions) == 0 && request.ToolChoice.Mode == inference.ChoiceRequired {
		body.Unsupported("tool_choice", compat.NoWebSearch)
	}
	request.Messages, request.Functions, request.Effort = h.messages, h.tools.functions, cmp.Or(h.effort, request.Effort)
	settings.Tools = h.tools.origins
	return body.Err()
}

func (h *history) add(message inference.Message) {
	if n := len(h.messages); n > 0 && message.Role == inference.RoleAssistant {
		if last := &h.messages[n-1]; last.Role == inference.RoleAssistant && len(last.Calls)+len(message.Calls) > 0 {
			last.Parts = append(last.Parts, message.Parts...)
			last.Calls = append(last.Calls, message.Calls...)
			return
		}
	}
	h.messages = append(h.messages, message)
}

// addPrevious adds a stored conversation and its answer. Instructions are not inherited.
func (h *history) addPrevious(ctx context.Context, id string) error {
	saved, err := h.archive.load(ctx, id)
	if err != nil {
		return err
	}
	result, err := answerOf(saved.storedResponse, id)
	if err != nil {
		return err
	}
	earlier := saved.request.Messages
	if saved.echo.Instructions && len(earlier) > 0 {
		earlier = earlier[1:]
	}
	for _, function := range saved.request.Functions {
		if from := saved.echo.Tools.of(function.Name); from.InInput && !h.tools.has(function.Name) {
			h.tools.put(from, function)
		}
	}
	h.messages = append(h.messages, earlier...)
	h.messages = append(h.messages, compat.AnswerMessage(result))
	return nil
}

func answerOf(stored storedResponse, id string) (inference.Result, error) {
	if stored.Result == nil {
		return inference.Result{}, api.Errorf(api.CodeInvalidRequest,
			"%.80q is %s, and has no answer to continue from; use a response that has completed", id, statusOf(stored.Job.State))
	}
	return *stored.Result, nil
}

func (h *history) addInput(ctx context.Context, body compat.Body) error {
	if body.IsString("input") {
		h.add(inference.Message{Role: inference.RoleUser, Parts: compat.Content(body.Object, "input", readPart)})
		return nil
	}
	for item := range body.Children("input") {
		switch kind := kindOf(item); kind {
		case "message":
			h.add(readMessage(item))
		case "function_call", "custom_tool_call", "tool_search_call":
			h.add(inference.Message{Role: inference.RoleAssistant, Calls: []inference.Call{readCall(item, kind)}})
		case "function_call_output", "custom_tool_call_output":
			item.Require("output")
			h.add(inference.Message{Role: inference.RoleTool, CallID: item.Required("call_id"), Parts: compat.Content(item, "output", readPart)})
		case "tool_search_output":
			h.addFound(item)
		case "additional_tools":
			h.tools.read(item, origin{InInput: true}, "")
		case "configuration_update":
			h.effort = cmp.Or(compat.Effort(item.Child("reasoning"), "effort"), h.effort)
		case "reasoning", "web_search_call":
			// Neither can be handed to a CLI, and what came of them is in the messages.
		case "item_reference":
			if err := h.addReference(ctx, item); err != nil {
				return err
			}
		default:
			item.Unsupported("type", "%.64q is not supported: an item must be a message, a call or the output of a tool that you run, additional_tools, reasoning or item_reference", kind)
		}
	}
	return nil
}

func readCall(item compat.Object, kind string) inference.Call {
	call := inference.Call{ID: item.Required("call_id"), Name: mentioned(item)}
	switch kind {
	case "custom_tool_call":
		arguments, _ := json.Marshal(freeformArguments{item.String("input")}) // a string always encodes
		call.Arguments = string(arguments)
	case "tool_search_call":
		call.Arguments = string(item.Raw("arguments"))
	default:
		call.Arguments = item.String("arguments")
	}
	return call
}

// addFound offers the tools that the caller's search has found, and gives their names as its result.
func (h *history) addFound(item compat.Object) {
	found := toolset{origins: origins{}, places: map[string]int{}, limit: h.tools.limit}
	found.read(item, origin{InInput: true}, "")
	text := "These tools are now available:"
	for _, function := range found.functions {
		h.tools.add(item, found.origins[function.Name], function, "")
		text += "\n" + function.Name
	}
	if len(found.functions) == 0 {
		text = "No tool was found."
	}
	h.add(inference.Message{Role: inference.RoleTool, CallID: item.Required("call_id"), Parts: []inference.Part{{Text: text}}})
}

// kindOf returns an item's type, which a message or a reference may leave out.
func kindOf(item compat.Object) string {
	switch kind := item.Keyword("type"); {
	case kind != "":
		return kind
	case item.Has("id") && !item.Has("role") && !item.Has("content"):
		return "item_reference"
	default:
		return "message"
	}
}

// addReference adds the output item of a stored response that item names.
func (h *history) addReference(ctx context.Context, item compat.Object) error {
	id := item.Required("id")
	if id == "" {
		return nil
	}
	kind, rest, _ := strings.Cut(id, "_")
	key, place, _ := strings.Cut(rest, "_")
	result, err := h.answer(ctx, key, id)
	if err != nil {
		return err
	}
	index, err := strconv.Atoi(place)
	switch prefix := kind + "_"; {
	case prefix == reasoningPrefix:
	case prefix == messagePrefix && place == "":
		h.referred += len(result.Text)
		h.add(inference.TextMessage(inference.RoleAssistant, result.Text))
	case prefix == callPrefix && err == nil && index >= 0 && index < len(result.Calls):
		h.referred += len(result.Calls[index].Arguments)
		h.add(inference.Message{Role: inference.RoleAssistant, Calls: []inference.Call{result.Calls[index]}})
	default:
		return notStored(id)
	}
	if limit := h.archive.service.Limits().RequestBody; int64(h.referred) > int64(limit) {
		return api.Errorf(api.CodeLimitExceeded, "the items referred to are over %d bytes; send fewer, or raise limits.request_body", limit)
	}
	return nil
}

func (h *history) answer(ctx context.Context, key, itemID string) (inference.Result, error) {
	if result, ok := h.answers[key]; ok {
		return result, nil
	}
	stored, err := h.archive.find(ctx, responsePrefix+key)
	if api.HasCode(err, api.CodeNotFound) {
		err = notStored(itemID)
	}
	if err != nil {
		return inference.Result{}, err
	}
	h.answers[key], err = answerOf(stored, responsePrefix+key)
	return h.answers[key], err
}

func readMessage(item compat.Object) inference.Message {
	item.Required("role")
	item.Require("content")
	role := inference.Role(item.Keyword("role", "system", "developer", "user", "assistant"))
	if role == "developer" {
		role = inference.RoleSystem
	}
	return inference.Message{Role: role, Parts: compat.Content(item, "content", readPart)}
}

func readPart(part compat.Object, kind string) inference.Part {
	switch kind {
	case "input_text", "output_text", "text":
		return compat.Text(part, "text")
	case "refusal":
		return compat.Text(part, "refusal")
	case "input_file":
		return compat.File(part)
	case "input_image":
		part.Refuse("file_id", "Firefly keeps no files, so send the image as a data URL in image_url")
		if part.Keyword("detail") != "auto" {
			part.Ignore("detail")
		}
		return compat.ImageURL(part, "image_url")
	default:
		return compat.UnsupportedPart(part, kind)
	}
}
