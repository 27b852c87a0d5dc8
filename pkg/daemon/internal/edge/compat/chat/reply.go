package chat

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// envelope is what a completion and each of its chunks begin with.
type envelope struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	Model   string `json:"model"`
}

func newEnvelope(head compat.Head, object string) envelope {
	return envelope{ID: "chatcmpl-" + head.Key, Object: object, Created: head.Created.Unix(), Model: head.Model}
}

type completion struct {
	envelope
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage"`
}

type choice struct {
	Index        int         `json:"index"`
	Message      message     `json:"message"`
	Logprobs     compat.Null `json:"logprobs"`
	FinishReason string      `json:"finish_reason"`
}

type message struct {
	Role         string      `json:"role"`
	Content      *string     `json:"content"`
	Refusal      compat.Null `json:"refusal"`
	Reasoning    string      `json:"reasoning_content,omitempty"`
	ToolCalls    []toolCall  `json:"tool_calls,omitempty"`
	FunctionCall *function   `json:"function_call,omitempty"`
}

type toolCall struct {
	// Index is only in chunks.
	Index    *int     `json:"index,omitempty"`
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func newToolCall(call inference.Call) toolCall {
	return toolCall{ID: call.ID, Type: "function", Function: function{Name: call.Name, Arguments: call.Arguments}}
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	Prompt           struct {
		CachedTokens     int64 `json:"cached_tokens"`
		CacheWriteTokens int64 `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	Completion struct {
		ReasoningTokens int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func newUsage(counted api.Usage) *usage {
	u := &usage{PromptTokens: counted.InputTokens, CompletionTokens: counted.OutputTokens, TotalTokens: counted.InputTokens + counted.OutputTokens}
	u.Prompt.CachedTokens, u.Prompt.CacheWriteTokens = counted.CachedInputTokens, counted.CacheWriteTokens
	u.Completion.ReasoningTokens = counted.ReasoningTokens
	return u
}

// renderer holds what a request asked of its reply's form.
type renderer struct {
	choices int
	// usageChunk ends a stream with a chunk that has the usage and no choices.
	usageChunk bool
	// functionCall puts the one call in the deprecated "function_call".
	functionCall bool
}

func (r renderer) Choices() int { return r.choices }

func (r renderer) Whole(head compat.Head, result inference.Result) any {
	return r.WholeOf(head, []inference.Result{result})
}

func (r renderer) WholeOf(head compat.Head, results []inference.Result) any {
	var choices []choice
	var total api.Usage
	for i, result := range results {
		choices, total = append(choices, choice{Index: i, Message: r.message(result), FinishReason: r.finishReason(result.Finish)}), total.Add(result.Usage)
	}
	return completion{envelope: newEnvelope(head, "chat.completion"), Choices: choices, Usage: newUsage(total)}
}

func (r renderer) message(result inference.Result) message {
	answer := message{Role: "assistant", Reasoning: result.Reasoning}
	if result.Text != "" || len(result.Calls) == 0 {
		answer.Content = &result.Text
	}
	for _, call := range result.Calls {
		answer.ToolCalls = append(answer.ToolCalls, newToolCall(call))
	}
	if r.functionCall && len(answer.ToolCalls) > 0 {
		answer.FunctionCall, answer.ToolCalls = &answer.ToolCalls[0].Function, nil
	}
	return answer
}

func (r renderer) finishReason(finish inference.Finish) string {
	switch finish {
	case inference.FinishCalls:
		if r.functionCall {
			return "function_call"
		}
		return "tool_calls"
	case inference.FinishLength:
		return "length"
	case inference.FinishRefusal:
		return "content_filter"
	default:
		return "stop"
	}
}
