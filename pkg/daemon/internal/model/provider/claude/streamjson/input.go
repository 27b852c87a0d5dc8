package streamjson

import (
	"encoding/json"
	"time"
)

// Input is a user or an assistant message for the CLI.
type Input struct {
	Type    string  `json:"type"`
	Message Message `json:"message"`
	// UUID is the name under which the CLI reports what becomes of the message.
	UUID string `json:"uuid,omitempty"`
	// ClientComposed keeps the CLI from reading @path and running /command.
	ClientComposed bool `json:"client_composed,omitempty"`
	// ShouldQuery, if it points to false, adds the message without a model call.
	ShouldQuery *bool `json:"shouldQuery,omitempty"`
}

// Saved is one line of the file from which the CLI resumes a session.
type Saved struct {
	Type      string    `json:"type"`
	UUID      string    `json:"uuid"`
	Parent    *string   `json:"parentUuid"`
	SessionID string    `json:"sessionId"`
	Timestamp time.Time `json:"timestamp"`
	Message   Message   `json:"message"`
}

// UserMessage returns a message that reaches the model as it is written.
func UserMessage(content ...Block) Input {
	return Input{Type: TypeUser, Message: Message{Role: "user", Content: content}, ClientComposed: true}
}

// AssistantMessage returns an earlier answer, to be added to the history.
func AssistantMessage(content ...Block) Input {
	return Input{Type: TypeAssistant, Message: Message{Role: "assistant", Content: content}}
}

// TextBlock returns a block of text.
func TextBlock(text string) Block { return Block{Type: BlockText, Text: text} }

// Control is a control request or a control response for the CLI.
type Control struct {
	Type      string           `json:"type"`
	RequestID string           `json:"request_id,omitempty"`
	Request   map[string]any   `json:"request,omitempty"`
	Response  *ControlResponse `json:"response,omitempty"`
}

// ControlRequest returns a request, whose fields include its "subtype".
func ControlRequest(id string, fields map[string]any) Control {
	return Control{Type: TypeControlRequest, RequestID: id, Request: fields}
}

// ControlResponse answers a control request, in either direction. Its Subtype is "success" or "error".
type ControlResponse struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Response  json.RawMessage `json:"response,omitempty"`
	Error     string          `json:"error,omitempty"`
	ErrorCode string          `json:"error_code,omitempty"`
}
