package driver

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Step collects what a driver makes of some lines. It commits before any input is sent.
type Step struct {
	// Inputs are messages for the CLI, each to be written as one line of JSON.
	Inputs       []any
	Observations []Observation
}

// Send adds a message for the CLI.
func (s *Step) Send(message any) { s.Inputs = append(s.Inputs, message) }

// Observe adds something that the CLI reported.
func (s *Step) Observe(observation Observation) {
	s.Observations = append(s.Observations, observation)
}

// Noticef adds a [Notice].
func (s *Step) Noticef(format string, args ...any) {
	s.Observe(Notice{Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a [Warning].
func (s *Step) Warnf(format string, args ...any) {
	s.Observe(Warning{Message: fmt.Sprintf(format, args...)})
}

// Decode reads what a CLI wrote, and reports whether that was JSON. A field
// whose type a newer CLI has changed is left zero, so that the rest is not lost.
func Decode(data []byte, into any) bool {
	err := json.Unmarshal(data, into)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mistyped
}

// Observation is one of the types below. A Payload is the CLI's own report, whole.
type Observation interface{ observation() }

// Session says that the CLI has saved a session, which can now be resumed.
type Session struct{ ID string }

// Text is a message that the agent wrote.
type Text struct{ Text string }

// Call is the start of a tool call if its outcome is running, and else its result.
type Call struct {
	api.ToolCall
	Payload json.RawMessage
}

// Denial is an action that was refused.
type Denial struct {
	api.Denial
	CallID  string
	Payload json.RawMessage
}

// Compaction is a boundary in the session, before which only a summary remains.
type Compaction struct {
	api.Compaction
	Payload json.RawMessage
}

// Notice explains a wait or an oddity.
type Notice struct{ Message string }

// Warning says what the job does without. It stays on the job.
type Warning struct{ Message string }

// Quota is the provider's usage, as the CLI reports it.
type Quota struct{ inference.Quota }

// WebSocketBlocked says that the CLI cannot reach its provider over a WebSocket.
type WebSocketBlocked struct{}

func (WebSocketBlocked) observation() {}
func (Session) observation()          {}
func (Text) observation()             {}
func (Call) observation()             {}
func (Denial) observation()           {}
func (Compaction) observation()       {}
func (Notice) observation()           {}
func (Warning) observation()          {}
func (Quota) observation()            {}
