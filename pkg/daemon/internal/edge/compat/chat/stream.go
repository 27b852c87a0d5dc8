package chat

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

type chunk struct {
	envelope
	Choices []chunkChoice `json:"choices"`
	Usage   *usage        `json:"usage,omitempty"`
}

type chunkChoice struct {
	Index        int             `json:"index"`
	Delta        delta           `json:"delta"`
	Logprobs     compat.Null     `json:"logprobs"`
	FinishReason compat.Nullable `json:"finish_reason"`
}

type delta struct {
	Role         string     `json:"role,omitempty"`
	Content      *string    `json:"content,omitempty"`
	Reasoning    string     `json:"reasoning_content,omitempty"`
	ToolCalls    []toolCall `json:"tool_calls,omitempty"`
	FunctionCall *function  `json:"function_call,omitempty"`
}

type encoder struct {
	renderer
	events   *compat.Events
	envelope envelope
	// choice is the one being sent, and usage that of those before it.
	choice int
	usage  api.Usage
}

func (r renderer) Stream(events *compat.Events) compat.Encoder {
	return &encoder{renderer: r, events: events}
}

func (e *encoder) Begin(head compat.Head) {
	if e.choice == 0 {
		e.envelope = newEnvelope(head, "chat.completion.chunk")
	}
	e.add(chunkChoice{Delta: delta{Role: "assistant", Content: new("")}})
}

func (e *encoder) Reasoning(piece string) { e.add(chunkChoice{Delta: delta{Reasoning: piece}}) }

func (e *encoder) Text(piece string) { e.add(chunkChoice{Delta: delta{Content: &piece}}) }

func (e *encoder) End(_ compat.Head, result inference.Result) {
	for index, call := range result.Calls {
		whole := newToolCall(call)
		whole.Index = &index
		if e.functionCall {
			e.add(chunkChoice{Delta: delta{FunctionCall: &whole.Function}})
		} else {
			e.add(chunkChoice{Delta: delta{ToolCalls: []toolCall{whole}}})
		}
	}
	e.add(chunkChoice{FinishReason: compat.Nullable(e.finishReason(result.Finish))})
	if e.choice, e.usage = e.choice+1, e.usage.Add(result.Usage); e.choice < e.choices {
		return
	}
	if e.usageChunk {
		e.events.Add("", chunk{envelope: e.envelope, Choices: []chunkChoice{}, Usage: newUsage(e.usage)})
	}
	e.events.AddLine([]byte("[DONE]"))
}

// Fail sends no [DONE], which a client would take for a clean end.
func (e *encoder) Fail(failure *api.Error) { e.events.Add("", compat.NewOpenAIError(failure)) }

func (e *encoder) add(choice chunkChoice) {
	choice.Index = e.choice
	e.events.Add("", chunk{envelope: e.envelope, Choices: []chunkChoice{choice}})
}
