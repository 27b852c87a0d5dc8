package api

import "time"

// Usage counts the tokens that a CLI reported.
type Usage struct {
	// InputTokens includes those read from and written to the prompt cache.
	InputTokens       int64 `json:"input_tokens"`
	CachedInputTokens int64 `json:"cached_input_tokens"`
	CacheWriteTokens  int64 `json:"cache_write_tokens"`
	// OutputTokens includes those spent on reasoning.
	OutputTokens    int64 `json:"output_tokens"`
	ReasoningTokens int64 `json:"reasoning_tokens"`
	// Partial says that more may have been used than was reported, as when a model's call was cut off.
	Partial bool `json:"partial,omitempty"`
}

// Add returns the sum of u and more.
func (u Usage) Add(more Usage) Usage {
	return Usage{
		InputTokens:       u.InputTokens + more.InputTokens,
		CachedInputTokens: u.CachedInputTokens + more.CachedInputTokens,
		CacheWriteTokens:  u.CacheWriteTokens + more.CacheWriteTokens,
		OutputTokens:      u.OutputTokens + more.OutputTokens,
		ReasoningTokens:   u.ReasoningTokens + more.ReasoningTokens,
		Partial:           u.Partial || more.Partial,
	}
}

// Total is what counts against a budget: the input, whether cached or not, and the output.
func (u Usage) Total() int64 { return u.InputTokens + u.OutputTokens }

// The reasons for which work waits on what has been spent.
const (
	// PauseBudget is work whose own budget, or its run's or its token's, is spent.
	PauseBudget PauseReason = "budget"
	// PauseReserve is queued work that would use what its profile keeps back.
	PauseReserve PauseReason = "reserve"
)

// Period is the time to which an [Allowance] applies.
type Period string

// The periods. A budget's hour, day and week are those of the service's clock, and a week begins on Monday.
const (
	PerSecond Period = "second"
	PerMinute Period = "minute"
	PerHour   Period = "hour"
	PerDay    Period = "day"
	PerWeek   Period = "week"
)

// Allowance is so many tokens, or so many requests, in each period.
type Allowance struct {
	Amount int64  `json:"amount" minimum:"0" doc:"0 means no limit."`
	Per    Period `json:"per,omitempty" enum:"second,minute,hour,day,week"`
}

// UsageGroup is what a report on usage has a row for.
type UsageGroup string

// The groups.
const (
	ByToken   UsageGroup = "token"
	ByProfile UsageGroup = "profile"
	ByModel   UsageGroup = "model"
	ByProject UsageGroup = "project"
	ByDay     UsageGroup = "day"
	// ByHour has the start of each hour as its key, in UTC.
	ByHour UsageGroup = "hour"
)

// UsageGroups lists every group.
func UsageGroups() []UsageGroup {
	return []UsageGroup{ByToken, ByProfile, ByModel, ByProject, ByDay, ByHour}
}

// UsageFilter asks for a report on usage.
type UsageFilter struct {
	Since time.Time  `query:"since" json:"since,omitzero" doc:"Count from the beginning of the hour that has this time. Default: seven days ago."`
	By    UsageGroup `query:"by" json:"by,omitempty" enum:"token,profile,model,project,day,hour" doc:"What each row is for. Default: profile."`
}

// UsageReport is what has been spent since a time.
type UsageReport struct {
	Since time.Time  `json:"since"`
	By    UsageGroup `json:"by"`
	// Rows are in the order of their days, or else have the largest first.
	Rows    []UsageRow    `json:"rows" nullable:"false"`
	Total   UsageRow      `json:"total"`
	Budgets []TokenBudget `json:"budgets,omitempty"`
}

// UsageRow is the usage of one group.
type UsageRow struct {
	// Key is a token's name or "owner", a profile, a model or "default", a project's folder or nothing, or a date.
	Key string `json:"key"`
	// Requests counts completions and agents' turns. Unknown counts those among them that may have used more than they reported.
	Requests int64 `json:"requests"`
	Unknown  int64 `json:"unknown"`
	Usage    Usage `json:"usage"`
}

// TokenBudget is how much of a token's budget is spent in the present period.
type TokenBudget struct {
	Token    string    `json:"token"`
	Budget   Allowance `json:"budget"`
	Spent    int64     `json:"spent"`
	ResetsAt time.Time `json:"resets_at"`
}
