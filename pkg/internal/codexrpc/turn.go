package codexrpc

import "encoding/json"

// TurnStartParams starts a turn. With no Input the model answers the history as it is.
type TurnStartParams struct {
	ThreadID     string          `json:"threadId"`
	Input        []UserInput     `json:"input"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

// UserInput is text, in which Codex expands $skill, or an image with a data URL.
type UserInput struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	URL  string `json:"url,omitempty"`
}

// TurnParams names a turn.
type TurnParams struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

// TurnResult answers turn/start.
type TurnResult struct {
	Turn Turn `json:"turn"`
}

// The statuses with which a turn ends.
const (
	TurnCompleted   = "completed"
	TurnFailed      = "failed"
	TurnInterrupted = "interrupted"
)

// Turn is one user message and all that follows from it.
type Turn struct {
	ID     string     `json:"id"`
	Status string     `json:"status"`
	Error  *TurnError `json:"error"`
}

// TurnError says why a turn, or one try at it, failed.
type TurnError struct {
	Message string    `json:"message"`
	Info    ErrorInfo `json:"codexErrorInfo"`
	Details string    `json:"additionalDetails"`
}

// ErrorInfo is the class of a [TurnError], with the provider's HTTP status if there was one.
type ErrorInfo struct {
	Kind       string
	HTTPStatus int
}

// UnmarshalJSON reads both forms: "kind", and {"kind":{"httpStatusCode":500}}.
func (e *ErrorInfo) UnmarshalJSON(data []byte) error {
	var tagged map[string]struct {
		Status int `json:"httpStatusCode"`
	}
	if data[0] != '{' {
		return json.Unmarshal(data, &e.Kind)
	}
	err := json.Unmarshal(data, &tagged)
	for kind, detail := range tagged {
		*e = ErrorInfo{Kind: kind, HTTPStatus: detail.Status}
	}
	return err
}

// TokenUsage counts tokens. Input includes the cached ones, and output those of reasoning.
type TokenUsage struct {
	InputTokens       int64 `json:"inputTokens"`
	CachedInputTokens int64 `json:"cachedInputTokens"`
	CacheWriteTokens  int64 `json:"cacheWriteInputTokens"`
	OutputTokens      int64 `json:"outputTokens"`
	ReasoningTokens   int64 `json:"reasoningOutputTokens"`
}

// ThreadUsage counts the last model call, and the whole thread.
type ThreadUsage struct {
	Last  TokenUsage `json:"last"`
	Total TokenUsage `json:"total"`
}

// The types of an [Item] that involve no tool of Codex's own.
const (
	ItemUserMessage     = "userMessage"
	ItemAgentMessage    = "agentMessage"
	ItemReasoning       = "reasoning"
	ItemDynamicToolCall = "dynamicToolCall"
	ItemCompaction      = "contextCompaction"
)

// Item is a step of a turn, as item/started and item/completed report it.
type Item struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	// Text is an agent message's.
	Text string `json:"text"`
	// Phase is "commentary" in an agent message that is not the final answer.
	Phase string `json:"phase"`
	// Summary is a reasoning item's.
	Summary []string `json:"summary"`
}

// Event holds the fields of every notification about a thread. Its method says which are set.
type Event struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
	Turn     Turn   `json:"turn"`
	// Item is an [Item], or a [ResponseItem] in rawResponseItem/completed.
	Item         json.RawMessage `json:"item"`
	ItemID       string          `json:"itemId"`
	Delta        string          `json:"delta"`
	SummaryIndex int             `json:"summaryIndex"`
	CallID       string          `json:"callId"`
	Error        *TurnError      `json:"error"`
	WillRetry    bool            `json:"willRetry"`
	// Usage is that of rawResponse/completed.
	Usage      TokenUsage  `json:"usage"`
	TokenUsage ThreadUsage `json:"tokenUsage"`
}
