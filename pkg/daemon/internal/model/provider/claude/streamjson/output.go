// Package streamjson is the protocol of `claude -p` with stream-json input and
// output: the part of its lines that Firefly uses.
//
// Unknown types and fields are ignored, so that a newer Claude Code still works.
package streamjson

import "encoding/json"

// The types of a [Line].
const (
	TypeSystem          = "system"
	TypeUser            = "user"
	TypeAssistant       = "assistant"
	TypeStreamEvent     = "stream_event"
	TypeRateLimit       = "rate_limit_event"
	TypeResult          = "result"
	TypeReset           = "conversation_reset"
	TypeControlRequest  = "control_request"
	TypeControlResponse = "control_response"
)

// Line is one line of output. Its Type says which fields are set.
type Line struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`

	// Tools are those that system/init says the model is offered.
	Tools []string `json:"tools"`

	// Message is a [Message] in a user or assistant line, and text in some system lines.
	Message json.RawMessage `json:"message"`
	// Error classes the API failure that an assistant line or a system/api_retry
	// stands for. Such an assistant line's text is not the model's.
	Error    string `json:"error"`
	APIError string `json:"api_error"`
	// RetryDelay is how many milliseconds a system/api_retry waits, after ErrorStatus.
	RetryDelay  int64 `json:"retry_delay_ms"`
	ErrorStatus int   `json:"error_status"`
	// APIErrorParams comes with a usage limit.
	APIErrorParams struct {
		RateLimit *RateLimit `json:"rate_limit_info"`
	} `json:"api_error_params"`

	Event     *Event     `json:"event"`
	RateLimit *RateLimit `json:"rate_limit_info"`

	// The fields of a result. A failure of the API has the subtype "success", and IsError set.
	IsError          bool            `json:"is_error"`
	Result           string          `json:"result"`
	Errors           []string        `json:"errors"`
	TerminalReason   string          `json:"terminal_reason"`
	APIErrorStatus   int             `json:"api_error_status"`
	StructuredOutput json.RawMessage `json:"structured_output"`
	Usage            Usage           `json:"usage"`

	RequestID string           `json:"request_id"`
	Request   *InboundRequest  `json:"request"`
	Response  *ControlResponse `json:"response"`
}

// Message is one of the Messages API.
type Message struct {
	ID      string `json:"id,omitempty"`
	Role    string `json:"role"`
	Content Blocks `json:"content"`
	Usage   Usage  `json:"usage,omitzero"`
}

// Blocks is content. A plain string reads as one text block.
type Blocks []Block

// UnmarshalJSON reads a list of blocks, or a string.
func (b *Blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(b))
	}
	*b = Blocks{{Type: BlockText}}
	return json.Unmarshal(data, &(*b)[0].Text)
}

// The types of a [Block].
const (
	BlockText             = "text"
	BlockImage            = "image"
	BlockDocument         = "document"
	BlockThinking         = "thinking"
	BlockRedactedThinking = "redacted_thinking"
	BlockToolUse          = "tool_use"
	BlockToolResult       = "tool_result"
)

// Block is a piece of content.
type Block struct {
	Type     string  `json:"type"`
	Text     string  `json:"text,omitempty"`
	Thinking string  `json:"thinking,omitempty"`
	Source   *Source `json:"source,omitempty"`
	Title    string  `json:"title,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	Content   Blocks `json:"content,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`

	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

// Base64 returns the source of an image or a document.
func Base64(mediaType string, data []byte) *Source {
	return &Source{Type: "base64", MediaType: mediaType, Data: data}
}

// Source is the content of an image or a document.
type Source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// Event is a streaming event of the Messages API, as the provider sent it.
type Event struct {
	Type    string   `json:"type"`
	Index   int      `json:"index"`
	Message *Message `json:"message"`
	Block   *Block   `json:"content_block"`
	Delta   struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
	Usage Usage `json:"usage"`
}

// Usage counts tokens. InputTokens leaves out those read from and written to the cache.
type Usage struct {
	InputTokens      int64 `json:"input_tokens"`
	CacheReadTokens  int64 `json:"cache_read_input_tokens"`
	CacheWriteTokens int64 `json:"cache_creation_input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	OutputDetails    struct {
		ThinkingTokens int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details,omitzero"`
}

// RateLimit is the state of the usage limit that is nearest to being reached.
type RateLimit struct {
	// Status is allowed, allowed_warning or rejected.
	Status string `json:"status"`
	Type   string `json:"rateLimitType"`
	// ResetsAt is in Unix seconds, or zero if unknown.
	ResetsAt int64 `json:"resetsAt"`
	// Utilization is a fraction of the limit, if that was reported.
	Utilization *float64 `json:"utilization"`
	// IsUsingOverage says that credits pay for a limit that is reached, and OverageInUse that
	// they pay at all, as they always do for some models.
	IsUsingOverage bool `json:"isUsingOverage"`
	OverageInUse   bool `json:"overageInUse"`
	// ErrorCode is credits_required if only credits could pay for the model.
	ErrorCode string `json:"errorCode"`
	// Windows are all of the account's, by name.
	Windows map[string]struct {
		Utilization float64 `json:"utilization"`
		ResetsAt    int64   `json:"resetsAt"`
	} `json:"unifiedWindows"`
}

// InboundRequest is a control request from the CLI.
type InboundRequest struct {
	Subtype string `json:"subtype"`
	// Message is the JSON-RPC message of an mcp_message.
	Message json.RawMessage `json:"message"`
	// Input is that of a hook_callback. ErrorDetails is the provider's own answer to a failed request.
	Input struct {
		ErrorDetails string `json:"error_details"`
	} `json:"input"`
}

// Initialized answers the initialize request.
type Initialized struct {
	Account Account `json:"account"`
	Models  []Model `json:"models"`
}

// Account is how Claude Code is signed in. Only a subscription has a SubscriptionType.
type Account struct {
	Email            string `json:"email"`
	SubscriptionType string `json:"subscriptionType"`
	TokenSource      string `json:"tokenSource"`
	APIKeySource     string `json:"apiKeySource"`
	APIProvider      string `json:"apiProvider"`
}

// Model is one that Claude Code offers.
type Model struct {
	Value         string   `json:"value"`
	ResolvedModel string   `json:"resolvedModel"`
	Description   string   `json:"description"`
	Efforts       []string `json:"supportedEffortLevels"`
}
