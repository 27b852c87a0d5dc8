package inference

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Backend runs model turns on one profile's CLI. It is safe for concurrent use.
type Backend interface {
	// Native reports whether the backend takes histories and functions as what
	// they are. If not, every turn must be an envelope.
	Native(ctx context.Context) (bool, error)
	// Run makes one model call and validates nothing. It ends soon after ctx
	// does. Errors are *api.Error; a usage limit carries its reset as RetryAt.
	Run(ctx context.Context, turn Turn) (Result, error)
}

// Turn is one model call. A backend ignores the request's ToolChoice,
// SingleCall, Stop and MaxTokens, which the engine applies.
type Turn struct {
	// Request has a Format only with a Schema whose root is an object, already
	// adapted to strict mode. The result's Text is then the JSON value.
	Request
	// Envelope marks a request of at most one system message and one user message,
	// with no functions, which needs only documented CLI features. It is never continued.
	Envelope bool
	// Principal is who asks. A held conversation continues only for the same one.
	Principal string
	// Emit receives deltas in order, and must not block. What was emitted cannot
	// be taken back, so a turn fails if its CLI voids text already sent. With a
	// nil Emit nothing is sent, and the CLI's second try is as good as its first.
	Emit func(Delta)
}

// ResetTime reads a reset that a CLI gave in Unix seconds. One that is absent, or that
// no date could be, such as one in milliseconds, is unknown: it could not be stored.
func ResetTime(seconds int64) time.Time {
	if seconds <= 0 || seconds > time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC).Unix() {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// Quota is what a CLI reported of its provider's usage limits.
type Quota struct {
	Windows []api.UsageWindow
	// Overage is set when the last answer was served on paid extra usage, which
	// lasts until ResetsAt if that is known.
	Overage  bool
	ResetsAt time.Time
	// OneModel says that the overage is only of the model that was asked for, whose name in
	// the request was Model.
	OneModel bool
	Model    string
}

// Refusal is the error of work that would be paid overage. Its profile has the given name.
func (q Quota) Refusal(profile string) *api.Error {
	cause, wait := "the plan's quota is used up, and further work is", "wait for the reset"
	if q.OneModel {
		cause, wait = "further work on this model is", "use another model"
	}
	refusal := api.Errorf(api.CodePaidOverage, "%s paid extra usage; %s, or set profiles.%s.allow_overage = true", cause, wait, profile)
	if refusal.RetryAt = q.ResetsAt; q.OneModel {
		refusal.Param = "model"
	}
	return refusal
}
