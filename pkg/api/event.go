package api

import (
	"encoding/json"
	"time"
)

// EventType names a kind of notification.
type EventType string

// The notifications about jobs and their scheduling.
const (
	// EventJobState carries a [JobChange].
	EventJobState EventType = "job.state"
	// EventSchedulerState carries a [Scheduler].
	EventSchedulerState EventType = "scheduler.state"
	// EventProviderState carries a [ProviderStatus].
	EventProviderState EventType = "provider.state"
)

// Event is a light notification. The whole record is in the audit trail.
type Event struct {
	// ID orders events. It is the cursor from which to replay later ones.
	ID   string    `json:"id"`
	Type EventType `json:"type"`
	// Subject is the ID or name of what changed.
	Subject string          `json:"subject,omitempty"`
	Time    time.Time       `json:"time"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// JobChange is a job's move from one state to another.
type JobChange struct {
	// From is empty when the job has just been admitted.
	From      JobState  `json:"from,omitempty"`
	State     JobState  `json:"state"`
	Execution Execution `json:"execution"`
	Turn      int       `json:"turn"`
	Code      Code      `json:"code,omitempty"`
	// Reason is why the job is paused.
	Reason PauseReason `json:"reason,omitempty"`
}

// OldestEvent is the [EventFilter.After] that starts from the oldest event still retained.
const OldestEvent = "oldest"

// EventFilter selects notifications.
type EventFilter struct {
	// After is the ID of the last event seen, or a list's EventCursor. Empty means from now on.
	After string
	// Subject keeps only the events about one job or run, given by its whole ID.
	Subject string
	// Stored ends the iteration with the events that exist already, rather than waiting for more.
	Stored bool
}
