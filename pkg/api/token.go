package api

import "time"

// Scope is a kind of authority that a token may hold.
type Scope string

// The scopes.
const (
	ScopeInfer            Scope = "infer"
	ScopeJobsRead         Scope = "jobs:read"
	ScopeJobsSubmit       Scope = "jobs:submit"
	ScopeJobsControl      Scope = "jobs:control"
	ScopeJobsApprove      Scope = "jobs:approve"
	ScopeWorkflowsRead    Scope = "workflows:read"
	ScopeWorkflowsRun     Scope = "workflows:run"
	ScopeMetrics          Scope = "metrics"
	ScopeAgentsRead       Scope = "agents:read"
	ScopeAgentsExecute    Scope = "agents:execute"
	ScopeAgentsStop       Scope = "agents:stop"
	ScopeBusRead          Scope = "bus:read"
	ScopeBusSend          Scope = "bus:send"
	ScopeTerminalsExecute Scope = "terminals:execute"
	// ScopeWatch reads every principal's jobs, runs, agents and messages. It acts on none, whatever other scopes go with it.
	ScopeWatch Scope = "watch"
	// ScopeOwner holds every other scope, and sees every principal's work.
	ScopeOwner Scope = "owner"
)

// Scopes lists every scope.
func Scopes() []Scope {
	return []Scope{
		ScopeInfer, ScopeJobsRead, ScopeJobsSubmit, ScopeJobsControl, ScopeJobsApprove, ScopeWorkflowsRead, ScopeWorkflowsRun,
		ScopeMetrics, ScopeAgentsRead, ScopeAgentsExecute, ScopeAgentsStop, ScopeBusRead, ScopeBusSend,
		ScopeTerminalsExecute, ScopeWatch, ScopeOwner,
	}
}

// Token describes a principal. Its ID, and so its jobs, survive rotation.
type Token struct {
	ID     string  `json:"id"`
	Name   string  `json:"name"`
	Scopes []Scope `json:"scopes"`
	// Profiles and Nodes restrict where its work may run. Empty means anywhere.
	Profiles []string `json:"profiles,omitempty"`
	Nodes    []string `json:"nodes,omitempty"`
	TokenLimits
	// Secret is the bearer token. It is shown only on creation and rotation.
	Secret    string    `json:"secret,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	// OutlastingAgents is set on revocation: the live agents that it launched, and whose grants do not end with it.
	OutlastingAgents []AgentRef `json:"outlasting_agents,omitempty"`
}

// CreateToken asks for a new token.
type CreateToken struct {
	Name             string   `json:"name" maxLength:"100" doc:"A name that can stand for the token's ID."`
	Scopes           []Scope  `json:"scopes,omitempty" doc:"Default: infer."`
	Profiles         []string `json:"profiles,omitempty" doc:"The only profiles that its work may run on. Default: any."`
	Nodes            []string `json:"nodes,omitempty" doc:"The only nodes that its work may run on. Default: any."`
	ExpiresInSeconds int64    `json:"expires_in_seconds,omitempty" minimum:"0" maximum:"3153600000" doc:"Default: never."`
	TokenLimits
}

// TokenLimits bound what a token may spend. In an update, one that is left out stays as it is.
type TokenLimits struct {
	Budget *Allowance `json:"budget,omitempty" doc:"The tokens that its work may use in each hour, day or week."`
	Rate   *Allowance `json:"rate,omitempty" doc:"The completions, jobs, follow-ups and runs that it may ask for."`
}
