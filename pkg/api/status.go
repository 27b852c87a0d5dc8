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
	// Jobs counts the caller's jobs in each state.
	Jobs map[JobState]int64 `json:"jobs"`
}

// ProfileStatus says whether a profile can take work.
type ProfileStatus struct {
	Name       string `json:"name"`
	Provider   string `json:"provider"`
	Executable string `json:"executable,omitempty"`
	Version    string `json:"version,omitempty"`
	Model      string `json:"model,omitempty"`
	// Mode is the one in use: "native" or "envelope".
	Mode string `json:"mode"`
	// Billing is how the CLI is signed in, such as "subscription".
	Billing string `json:"billing,omitempty"`
	Ready   bool   `json:"ready"`
	// Error says why the profile is not ready.
	Error    *Error   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// ProviderStatus is the quota that all profiles of one provider share.
type ProviderStatus struct {
	Name string `json:"name"`
	// Pause is set while the provider's gate is closed.
	Pause   *Pause        `json:"pause,omitempty"`
	Windows []UsageWindow `json:"windows,omitempty"`
}

// UsageWindow is a usage limit, as the CLI last reported it.
type UsageWindow struct {
	Name        string    `json:"name"`
	UsedPercent float64   `json:"used_percent"`
	ResetsAt    time.Time `json:"resets_at,omitzero"`
}

// Scheduler says whether queued work is being started.
type Scheduler struct {
	Paused bool `json:"paused"`
}
