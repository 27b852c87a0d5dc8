package codexrpc

// InitializeParams opens a connection.
type InitializeParams struct {
	ClientInfo   ClientInfo   `json:"clientInfo"`
	Capabilities Capabilities `json:"capabilities"`
}

// ClientInfo names the client.
type ClientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Capabilities is what a client asks of the server.
type Capabilities struct {
	ExperimentalAPI bool `json:"experimentalApi"`
	// OptOut lists notifications that the server is not to send.
	OptOut []string `json:"optOutNotificationMethods,omitempty"`
}

// AccountResult answers account/read. Account is nil when signed out.
type AccountResult struct {
	Account *Account `json:"account"`
}

// AccountChatGPT is the type of an account with a subscription.
const AccountChatGPT = "chatgpt"

// Account is how Codex is signed in.
type Account struct {
	Type  string `json:"type"`
	Email string `json:"email"`
}

// RateLimitsResult answers account/rateLimits/read, and is the content of account/rateLimits/updated.
type RateLimitsResult struct {
	RateLimits RateLimits `json:"rateLimits"`
	// ByID has every bucket, and only in an answer.
	ByID map[string]RateLimits `json:"rateLimitsByLimitId"`
}

// AccountBucket is the ID of the limits that all models share.
const AccountBucket = "codex"

// RateLimits are one bucket of usage windows. Whatever was not reported is empty.
type RateLimits struct {
	ID string `json:"limitId"`
	// Name is that of the bucket's model.
	Name string `json:"limitName"`

	Primary   *RateLimitWindow `json:"primary"`
	Secondary *RateLimitWindow `json:"secondary"`
	Credits   *Credits         `json:"credits"`
}

// RateLimitWindow is one usage limit.
type RateLimitWindow struct {
	UsedPercent float64 `json:"usedPercent"`
	Minutes     int64   `json:"windowDurationMins"`
	// ResetsAt is in Unix seconds, or zero if unknown.
	ResetsAt int64 `json:"resetsAt"`
}

// Credits pay for usage beyond the plan's.
type Credits struct {
	HasCredits bool `json:"hasCredits"`
	Unlimited  bool `json:"unlimited"`
}

// ModelListParams asks for a page of models.
type ModelListParams struct {
	Cursor        string `json:"cursor,omitempty"`
	IncludeHidden bool   `json:"includeHidden"`
}

// ModelListResult is a page of models.
type ModelListResult struct {
	Data       []Model `json:"data"`
	NextCursor string  `json:"nextCursor"`
}

// Model is one that Codex knows.
type Model struct {
	ID        string         `json:"id"`
	Hidden    bool           `json:"hidden"`
	IsDefault bool           `json:"isDefault"`
	Efforts   []EffortOption `json:"supportedReasoningEfforts"`
}

// EffortOption is a reasoning effort that a model takes.
type EffortOption struct {
	Effort string `json:"reasoningEffort"`
}

// Warning is the content of warning, which has a Message, and of configWarning, which has the rest.
type Warning struct {
	Message string `json:"message"`
	Summary string `json:"summary"`
	Details string `json:"details"`
}

// ConfigResult answers config/read.
type ConfigResult struct {
	Config struct {
		// BaseURL is empty unless the built-in provider's address has been changed.
		BaseURL string `json:"openai_base_url"`
	} `json:"config"`
}
