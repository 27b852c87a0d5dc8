package responses

import (
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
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

type callItem struct {
	ID        string `json:"id"`
	Type      string `json:"type"`
	Status    status `json:"status"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func newCallItem(head compat.Head, index int, call inference.Call) callItem {
	return callItem{
		ID: callPrefix + head.Key + "_" + strconv.Itoa(index), Type: "function_call", Status: completed,
		CallID: call.ID, Name: call.Name, Arguments: call.Arguments,
	}
}

// outputOf returns the items of a whole answer.
func outputOf(head compat.Head, result inference.Result) []any {
	output := []any{}
	if result.Reasoning != "" {
		output = append(output, newReasoningItem(reasoningPrefix+head.Key, newSummaryPart(result.Reasoning)))
	}
	if hasMessage(result) {
		output = append(output, newMessageItem(messagePrefix+head.Key, finishStatus(result), newTextPart(result.Text)))
	}
	for index, call := range result.Calls {
		output = append(output, newCallItem(head, index, call))
	}
	return output
}

// hasMessage holds for an empty answer too: agent loops go on until they see a message or a call.
func hasMessage(result inference.Result) bool { return result.Text != "" || len(result.Calls) == 0 }
