package responses

import (
	"strconv"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// event has the members of every kind of event. Each kind sets its own.
type event struct {
	Type           string    `json:"type"`
	SequenceNumber int       `json:"sequence_number"`
	Response       *response `json:"response,omitempty"`
	ItemID         string    `json:"item_id,omitempty"`
	OutputIndex    *int      `json:"output_index,omitempty"`
	ContentIndex   *int      `json:"content_index,omitempty"`
	SummaryIndex   *int      `json:"summary_index,omitempty"`
	Item           any       `json:"item,omitempty"`
	Part           any       `json:"part,omitempty"`
	Delta          string    `json:"delta,omitempty"`
	Text           *string   `json:"text,omitempty"`
	Name           string    `json:"name,omitempty"`
	Arguments      string    `json:"arguments,omitempty"`
	Input          *string   `json:"input,omitempty"`
	Logprobs       *none     `json:"logprobs,omitempty"`
}

// errorEvent has its fields twice. The API reference puts them at the top, and
// the SDKs raise an error only for an event that has an "error" member.
type errorEvent struct {
	Type           string          `json:"type"`
	SequenceNumber int             `json:"sequence_number"`
	Code           api.Code        `json:"code"`
	Message        string          `json:"message"`
	Param          compat.Nullable `json:"param"`
	compat.OpenAIError
}

// encoder keeps one output item open at a time.
type encoder struct {
	renderer
	events   *compat.Events
	head     compat.Head
	sequence int
	// output is the items that are done.
	output []any
	// openID is the ID of the open item, if any, and text is what it holds so far.
	openID string
	text   strings.Builder
	// spoke is set once the one message item has been opened.
	spoke bool
	// afterthought is reasoning that waits until the message's status is known.
	afterthought string
}

func (r renderer) Stream(events *compat.Events) compat.Encoder {
	return &encoder{renderer: r, events: events, output: []any{}}
}

func (e *encoder) Begin(head compat.Head) {
	e.head = head
	if e.settings.Background {
		e.addResponse("response.created", e.unanswered(head, queued))
		e.addResponse("response.queued", e.unanswered(head, queued))
	} else {
		e.addResponse("response.created", e.unanswered(head, inProgress))
	}
	e.addResponse("response.in_progress", e.unanswered(head, inProgress))
}

func (e *encoder) Reasoning(piece string) {
	if e.spoke {
		e.afterthought += piece
		return
	}
	e.addReasoning(piece)
}

func (e *encoder) addReasoning(piece string) {
	if e.openID == "" {
		e.openID = reasoningPrefix + e.head.Key
		if len(e.output) > 0 {
			e.openID += "_" + strconv.Itoa(len(e.output))
		}
		e.addItem("response.output_item.added", newReasoningItem(e.openID))
		e.addToSummary(event{Type: "response.reasoning_summary_part.added", Part: newSummaryPart("")})
	}
	e.text.WriteString(piece)
	e.addToSummary(event{Type: "response.reasoning_summary_text.delta", Delta: piece})
}

func (e *encoder) Text(piece string) {
	e.openMessage()
	e.text.WriteString(piece)
	e.addToContent(event{Type: "response.output_text.delta", Delta: piece, Logprobs: &none{}})
}

func (e *encoder) End(head compat.Head, result inference.Result) {
	if hasMessage(result) {
		e.openMessage()
	}
	e.closeItem(finishStatus(result))
	if e.afterthought != "" {
		e.addReasoning(e.afterthought)
		e.closeItem(completed)
	}
	for index, call := range result.Calls {
		e.addCall(e.tools.callItem(callItemID(head, index), call))
	}
	reply := e.answered(head, result, time.Now())
	reply.Output = e.output
	e.addResponse("response."+string(reply.Status), reply)
}

func (e *encoder) Fail(failure *api.Error) {
	e.emit("error", errorEvent{
		Type: "error", SequenceNumber: e.sequence, Code: failure.Code, Message: failure.Message,
		Param: compat.Nullable(failure.Param), OpenAIError: compat.NewOpenAIError(failure),
	})
	reply := e.unanswered(e.head, failed)
	reply.Error = newResponseError(failure)
	e.addResponse("response.failed", reply)
}

func (e *encoder) openMessage() {
	if e.spoke {
		return
	}
	e.closeItem(completed)
	e.spoke, e.openID = true, messagePrefix+e.head.Key
	e.addItem("response.output_item.added", newMessageItem(e.openID, inProgress))
	e.addToContent(event{Type: "response.content_part.added", Part: newTextPart("")})
}

// closeItem ends the open item, if any. Only a message has a status.
func (e *encoder) closeItem(state status) {
	text := e.text.String()
	switch {
	case strings.HasPrefix(e.openID, reasoningPrefix):
		e.addToSummary(event{Type: "response.reasoning_summary_text.done", Text: &text})
		e.addToSummary(event{Type: "response.reasoning_summary_part.done", Part: newSummaryPart(text)})
		e.finishItem(newReasoningItem(e.openID, newSummaryPart(text)))
	case strings.HasPrefix(e.openID, messagePrefix):
		e.addToContent(event{Type: "response.output_text.done", Text: &text, Logprobs: &none{}})
		e.addToContent(event{Type: "response.content_part.done", Part: newTextPart(text)})
		e.finishItem(newMessageItem(e.openID, state, newTextPart(text)))
	}
}

func (e *encoder) addCall(call callItem) {
	opening := call
	opening.Status, e.openID = inProgress, call.ID
	switch arguments, isFunction := call.Arguments.(string); {
	case isFunction:
		opening.Arguments = ""
		e.addItem("response.output_item.added", opening)
		e.addToItem(event{Type: "response.function_call_arguments.delta", Delta: arguments})
		e.addToItem(event{Type: "response.function_call_arguments.done", Name: call.Name, Arguments: arguments})
	case call.Input != nil:
		opening.Input = new("")
		e.addItem("response.output_item.added", opening)
		if *call.Input != "" {
			e.addToItem(event{Type: "response.custom_tool_call_input.delta", Delta: *call.Input})
		}
		e.addToItem(event{Type: "response.custom_tool_call_input.done", Input: call.Input})
	default:
		e.addItem("response.output_item.added", opening)
	}
	e.finishItem(call)
}

func (e *encoder) finishItem(item any) {
	e.addItem("response.output_item.done", item)
	e.output = append(e.output, item)
	e.openID = ""
	e.text.Reset()
}

func (e *encoder) addResponse(kind string, reply response) {
	e.add(event{Type: kind, Response: &reply})
}

func (e *encoder) addItem(kind string, item any) {
	e.add(event{Type: kind, OutputIndex: new(len(e.output)), Item: item})
}

func (e *encoder) addToSummary(next event) {
	next.SummaryIndex = new(0)
	e.addToItem(next)
}

func (e *encoder) addToContent(next event) {
	next.ContentIndex = new(0)
	e.addToItem(next)
}

func (e *encoder) addToItem(next event) {
	next.ItemID, next.OutputIndex = e.openID, new(len(e.output))
	e.add(next)
}

func (e *encoder) add(next event) {
	next.SequenceNumber = e.sequence
	e.emit(next.Type, next)
}

func (e *encoder) emit(kind string, data any) {
	if e.sequence >= e.firstEvent {
		e.events.Add(kind, data)
	}
	e.sequence++
}
