package messages

import (
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

const messagePrefix = "msg_"

// signature fills a member that clients require before they keep a thinking
// block. It proves nothing, and is not checked when the block comes back.
const signature = "firefly"

type message struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Role    string `json:"role"`
	Model   string `json:"model"`
	Content []any  `json:"content"`
	ending
	Diagnostics compat.Null `json:"diagnostics"`
	Usage       usage       `json:"usage"`
}

func newMessage(head compat.Head) message {
	return message{ID: messagePrefix + head.Key, Type: "message", Role: "assistant", Model: head.Model, Content: []any{}}
}

// ending is the part of a message that is known last.
type ending struct {
	StopReason   compat.Nullable `json:"stop_reason"`
	StopSequence compat.Nullable `json:"stop_sequence"`
	StopDetails  compat.Null     `json:"stop_details"`
	Container    compat.Null     `json:"container"`
}

func newEnding(result inference.Result) ending {
	switch result.Finish {
	case inference.FinishCalls:
		return ending{StopReason: "tool_use"}
	case inference.FinishLength:
		return ending{StopReason: "max_tokens"}
	case inference.FinishStopSequence:
		return ending{StopReason: "stop_sequence", StopSequence: compat.Nullable(result.StopSequence)}
	case inference.FinishRefusal:
		return ending{StopReason: "refusal"}
	default:
		return ending{StopReason: "end_turn"}
	}
}

type textBlock struct {
	Type      string      `json:"type"`
	Text      string      `json:"text"`
	Citations compat.Null `json:"citations"`
}

type thinkingBlock struct {
	Type      string `json:"type"`
	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
}

type toolUseBlock struct {
	Type   string          `json:"type"`
	ID     string          `json:"id"`
	Name   string          `json:"name"`
	Input  json.RawMessage `json:"input"`
	Caller typed           `json:"caller"`
}

type typed struct {
	Type string `json:"type"`
}

func newToolUse(call inference.Call, input string) toolUseBlock {
	return toolUseBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(input), Caller: typed{"direct"}}
}

type usage struct {
	InputTokens      int64 `json:"input_tokens"`
	CacheWriteTokens int64 `json:"cache_creation_input_tokens"`
	CacheReadTokens  int64 `json:"cache_read_input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	Output           struct {
		ThinkingTokens int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	CacheCreation compat.Null `json:"cache_creation"`
	ServerToolUse compat.Null `json:"server_tool_use"`
	ServiceTier   compat.Null `json:"service_tier"`
	InferenceGeo  compat.Null `json:"inference_geo"`
	Speed         compat.Null `json:"speed"`
}

// newUsage takes the cached tokens out of the input, since this format counts them apart.
func newUsage(counted api.Usage) usage {
	u := usage{
		InputTokens:      max(0, counted.InputTokens-counted.CachedInputTokens-counted.CacheWriteTokens),
		CacheWriteTokens: counted.CacheWriteTokens,
		CacheReadTokens:  counted.CachedInputTokens,
		OutputTokens:     counted.OutputTokens,
	}
	u.Output.ThinkingTokens = counted.ReasoningTokens
	return u
}

// renderer holds what a request asked of its reply's form.
type renderer struct {
	hideThinking bool
}

func newRenderer(body compat.Body) renderer {
	thinking := body.Child("thinking")
	return renderer{hideThinking: thinking.Keyword("type") == "disabled" || thinking.Keyword("display") == "omitted"}
}

func (r renderer) Whole(head compat.Head, result inference.Result) any {
	reply := newMessage(head)
	reply.ending, reply.Usage = newEnding(result), newUsage(result.Usage)
	if result.Reasoning != "" && !r.hideThinking {
		reply.Content = append(reply.Content, thinkingBlock{Type: "thinking", Thinking: result.Reasoning, Signature: signature})
	}
	if result.Text != "" {
		reply.Content = append(reply.Content, textBlock{Type: "text", Text: result.Text})
	}
	for _, call := range result.Calls {
		reply.Content = append(reply.Content, newToolUse(call, call.Arguments))
	}
	return reply
}
