package api

import "time"

// Health is the answer of /healthz, which needs no token.
type Health struct {
	Service  string `json:"service"`
	Protocol int    `json:"protocol"`
}

// Status is the state of the service as a whole.
type Status struct {
	Version   string    `json:"version"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	// URLs are the HTTP addresses that the daemon holds, such as "http://127.0.0.1:8766".
	URLs           []string         `json:"urls" nullable:"false"`
	DefaultProfile string           `json:"default_profile"`
	Profiles       []ProfileStatus  `json:"profiles" nullable:"false"`
	Providers      []ProviderStatus `json:"providers" nullable:"false"`
	Scheduler      Scheduler        `json:"scheduler"`
	// Nodes is set once another machine is enrolled.
	Nodes []Node `json:"nodes,omitempty"`
	// Jobs counts the caller's jobs in each state.
	Jobs map[JobState]int64 `json:"jobs"`
	// Attention counts what waits for the caller, by kind.
	Attention map[AttentionKind]int64 `json:"attention,omitempty"`
	// Stuck has a message for each program of the suite that does not answer, by its name.
	// No profile is ready meanwhile.
	Stuck map[string]string `json:"stuck,omitempty"`
	// Warnings describe the values in the config that are probably mistakes, and the jobs that
	// wait for a profile which it lacks. Only the owner gets them.
	Warnings []string `json:"warnings,omitempty"`
}

// ProfileStatus says whether a profile can take work.
type ProfileStatus struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	// Account is the name of the [ProviderStatus] whose quota the profile uses.
	Account    string `json:"account,omitempty"`
	Executable string `json:"executable,omitempty"`
	Version    string `json:"version,omitempty"`
	Model      string `json:"model,omitempty"`
	// Mode is the one in use: "native" or "envelope". It is empty if the CLI serves no model API.
	Mode string `json:"mode"`
	// Billing is how the CLI is signed in, such as "subscription".
	Billing string `json:"billing,omitempty"`
	Ready   bool   `json:"ready"`
	// Error says why the profile is not ready.
	Error *Error `json:"error,omitempty"`
	// AgentError says why a ready profile cannot run agent jobs on this machine.
	AgentError *Error `json:"agent_error,omitempty"`
	// SetupFaults say what is wrong, on this machine, with the profile's MCP servers and with the user's files that it inherits.
	SetupFaults []string `json:"setup_faults,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	// Lacks is what the profile's CLI cannot do, or does not report.
	Lacks []Ability `json:"lacks,omitempty"`
	// ReservePercent is how much of each usage window queued work leaves unused. Reserved is set while that holds it back.
	ReservePercent int    `json:"reserve_percent,omitempty"`
	Reserved       *Pause `json:"reserved,omitempty"`
}

// ProviderStatus is the quota that all profiles of one provider share.
type ProviderStatus struct {
	// Name is the provider's. If only some of its profiles allow API billing, those are a
	// second account, whose name ends in "/api".
	Name string `json:"name"`
	// Pause is set while all of the account's work is held.
	Pause   *Pause        `json:"pause,omitempty"`
	Holds   []Hold        `json:"holds,omitempty"`
	Windows []UsageWindow `json:"windows,omitempty"`
}

// Hold is a pause of only one profile's or one model's work.
type Hold struct {
	Profile string `json:"profile,omitempty"`
	// Model is the name that the work asks for, or "default" if it names none.
	Model string `json:"model,omitempty"`
	// Pause is missing from the event that says that the hold has ended.
	Pause *Pause `json:"pause,omitempty"`
}

// UsageWindow is a usage limit, as the CLI last reported it.
type UsageWindow struct {
	// Name is the window's length, such as "seven_day", followed by a model's name if the limit is only that model's.
	Name        string    `json:"name"`
	UsedPercent float64   `json:"used_percent"`
	ResetsAt    time.Time `json:"resets_at,omitzero"`
}

// Scheduler says whether queued work is being started.
type Scheduler struct {
	Paused bool `json:"paused"`
}
