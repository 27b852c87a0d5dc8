package messages

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// event has the members of every kind of event. Each kind sets its own.
type event struct {
	Type    string   `json:"type"`
	Message *message `json:"message,omitempty"`
	Index   *int     `json:"index,omitempty"`
	Block   any      `json:"content_block,omitempty"`
	Delta   any      `json:"delta,omitempty"`
	Usage   *usage   `json:"usage,omitempty"`
}

type blockDelta struct {
	Type        string `json:"type"`
	Text        string `json:"text,omitempty"`
	Thinking    string `json:"thinking,omitempty"`
	Signature   string `json:"signature,omitempty"`
	PartialJSON string `json:"partial_json,omitempty"`
}

// encoder keeps one content block open at a time.
type encoder struct {
	renderer
	events *compat.Events
	// open is the type of the open block, if any, and index is its place or the next one's.
	open  string
	index int
}

func (r renderer) Stream(events *compat.Events) compat.Encoder {
	return &encoder{renderer: r, events: events}
}

func (e *encoder) Begin(head compat.Head) {
	e.add(event{Type: "message_start", Message: new(newMessage(head))})
}

func (e *encoder) Reasoning(piece string) {
	if e.hideThinking {
		return
	}
	if e.open != "thinking" {
		e.startBlock("thinking", thinkingBlock{Type: "thinking"})
	}
	e.extendBlock(blockDelta{Type: "thinking_delta", Thinking: piece})
}

func (e *encoder) Text(piece string) {
	if e.open != "text" {
		e.startBlock("text", textBlock{Type: "text"})
	}
	e.extendBlock(blockDelta{Type: "text_delta", Text: piece})
}

func (e *encoder) End(_ compat.Head, result inference.Result) {
	for _, call := range result.Calls {
		e.startBlock("tool_use", newToolUse(call, "{}"))
		e.extendBlock(blockDelta{Type: "input_json_delta", PartialJSON: call.Arguments})
	}
	e.stopBlock()
	e.add(event{Type: "message_delta", Delta: newEnding(result), Usage: new(newUsage(result.Usage))})
	e.add(event{Type: "message_stop"})
}

func (e *encoder) Fail(failure *api.Error) { e.events.Add("error", compat.NewAnthropicError(failure)) }

func (e *encoder) startBlock(kind string, empty any) {
	e.stopBlock()
	e.open = kind
	e.add(event{Type: "content_block_start", Index: &e.index, Block: empty})
}

func (e *encoder) extendBlock(delta blockDelta) {
	e.add(event{Type: "content_block_delta", Index: &e.index, Delta: delta})
}

func (e *encoder) stopBlock() {
	if e.open == "" {
		return
	}
	if e.open == "thinking" {
		e.extendBlock(blockDelta{Type: "signature_delta", Signature: signature})
	}
	e.add(event{Type: "content_block_stop", Index: &e.index})
	e.open = ""
	e.index++
}

func (e *encoder) add(next event) { e.events.Add(next.Type, next) }
