// Package inference is the one model of a request and its answer. Every wire
// format translates to it and every provider runs it, so neither sees the other.
//
// The JSON form of these types is stored, and must stay readable.
package inference

import (
	"encoding/base64"
	"encoding/json"
	"slices"
)

// Request asks for the next assistant turn of a conversation.
type Request struct {
	// Model is the provider's name for a model, or empty for the profile's.
	Model string `json:"model,omitempty"`
	// Messages is the whole history, system messages included, in the caller's order.
	Messages   []Message  `json:"messages,omitempty"`
	Functions  []Function `json:"functions,omitempty"`
	ToolChoice ToolChoice `json:"tool_choice,omitzero"`
	// SingleCall allows at most one function call in the answer.
	SingleCall bool `json:"single_call,omitempty"`
	// Format, if set, makes the answer's text JSON.
	Format *Format `json:"format,omitempty"`
	// Effort is empty or one of [api.Efforts]. A provider uses its nearest.
	Effort string `json:"effort,omitempty"`
	// Stop cuts the text before the first of these.
	Stop []string `json:"stop,omitempty"`
	// MaxTokens, unless it is zero, cuts the text at that many tokens as [Request.EstimateTokens] counts them.
	MaxTokens int `json:"max_tokens,omitempty"`
}

// Role says whose message it is.
type Role string

// The roles. A format's "developer" is RoleSystem.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a history.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts,omitempty"`
	// Calls are the functions that an assistant message asked for.
	Calls []Call `json:"calls,omitempty"`
	// CallID is the call that a tool message answers, and Failed marks its result as an error.
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// TextMessage returns a message with one text part.
func TextMessage(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Text: text}}}
}

// Part is an image or a PDF if one of those is set, and otherwise text.
type Part struct {
	Text  string `json:"text,omitempty"`
	Image *Image `json:"image,omitempty"`
	PDF   *PDF   `json:"pdf,omitempty"`
}

// IsText reports whether the part is neither an image nor a PDF.
func (p Part) IsText() bool { return p.Image == nil && p.PDF == nil }

// PDF is a document, carried whole.
type PDF struct {
	Name string `json:"name,omitempty"`
	Data []byte `json:"data"`
}

// PDFType is the media type of a [PDF].
const PDFType = "application/pdf"

// DataURL returns an image or a PDF as a data: URL.
func DataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

// HasPDF reports whether any message has one.
func HasPDF(messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool {
		return slices.ContainsFunc(m.Parts, func(part Part) bool { return part.PDF != nil })
	})
}

// Image is a picture, carried whole: Firefly fetches nothing.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// Call is a model's request that the caller run a function.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is JSON text. In a history it is as the caller sent it, valid or not.
	Arguments string `json:"arguments"`
}

// Function is something that the caller offers to run.
type Function struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is the JSON Schema of the arguments.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Strict holds the arguments to "format" too, and takes no null in place of an optional one.
	Strict bool `json:"strict,omitempty"`
}

// ChoiceMode says whether the model must, may or must not call a function.
type ChoiceMode string

// The modes of a tool choice.
const (
	ChoiceAuto     ChoiceMode = ""
	ChoiceNone     ChoiceMode = "none"
	ChoiceRequired ChoiceMode = "required"
)

// ToolChoice constrains function calls. Naming one function is ChoiceRequired with one name.
type ToolChoice struct {
	Mode ChoiceMode `json:"mode,omitempty"`
	// Names are the only functions that may be called. Empty means any.
	Names []string `json:"names,omitempty"`
}

// Format is the shape of an answer that must be JSON.
type Format struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Schema is a JSON Schema. Without one, any JSON object will do.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Eager sends the JSON as it comes, before it has been checked.
	Eager bool `json:"eager,omitempty"`
}
