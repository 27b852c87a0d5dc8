package responses

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

type messageItem struct {
	ID      string     `json:"id"`
	Type    string     `json:"type"`
	Status  status     `json:"status"`
	Role    string     `json:"role"`
	Content []textPart `json:"content"`
}

type textPart struct {
	Type        string `json:"type"`
	Text        string `json:"text"`
	Annotations none   `json:"annotations"`
	Logprobs    none   `json:"logprobs"`
}

// none is an array that the format requires and that is always empty.
type none = [0]struct{}

func newMessageItem(id string, state status, content ...textPart) messageItem {
	return messageItem{ID: id, Type: "message", Status: state, Role: "assistant", Content: append([]textPart{}, content...)}
}

func newTextPart(text string) textPart { return textPart{Type: "output_text", Text: text} }

type reasoningItem struct {
	ID      string        `json:"id"`
	Type    string        `json:"type"`
	Summary []summaryPart `json:"summary"`
}

type summaryPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func newReasoningItem(id string, summary ...summaryPart) reasoningItem {
	return reasoningItem{ID: id, Type: "reasoning", Summary: append([]summaryPart{}, summary...)}
}

func newSummaryPart(text string) summaryPart { return summaryPart{Type: "summary_text", Text: text} }

// callItem has the members of a call to each type of tool.
type callItem struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	Status    status `json:"status"`
	CallID    string `json:"call_id"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Arguments is a string for a function, and an object for a tool search.
	Arguments any     `json:"arguments,omitempty"`
	Input     *string `json:"input,omitempty"`
	Execution string  `json:"execution,omitempty"`
}

func callItemID(head compat.Head, index int) string {
	return callPrefix + head.Key + "_" + strconv.Itoa(index)
}

// callItem writes a call in the form of the tool that the caller declared.
func (all origins) callItem(id string, call inference.Call) callItem {
	from := all.of(call.Name)
	item := callItem{ID: id, Type: "function_call", Status: completed, CallID: call.ID, Name: from.Name, Namespace: from.Namespace}
	switch from.Type {
	case customTool:
		var arguments freeformArguments
		_ = json.Unmarshal([]byte(call.Arguments), &arguments) // they have been checked, or were written here
		item.Type, item.Input = "custom_tool_call", &arguments.Input
	case searchTool:
		item.Type, item.Execution, item.Arguments = "tool_search_call", "client", json.RawMessage(cmp.Or(call.Arguments, "{}"))
	default:
		item.Arguments = call.Arguments
	}
	return item
}

// outputOf returns the items of a whole answer.
func (r renderer) outputOf(head compat.Head, result inference.Result) []any {
	output := []any{}
	if result.Reasoning != "" {
		output = append(output, newReasoningItem(reasoningPrefix+head.Key, newSummaryPart(result.Reasoning)))
	}
	if hasMessage(result) {
		output = append(output, newMessageItem(messagePrefix+head.Key, finishStatus(result), newTextPart(result.Text)))
	}
	for index, call := range result.Calls {
		output = append(output, r.tools.callItem(callItemID(head, index), call))
	}
	return output
}

// hasMessage holds for an empty answer too: agent loops go on until they see a message or a call.
func hasMessage(result inference.Result) bool { return result.Text != "" || len(result.Calls) == 0 }
