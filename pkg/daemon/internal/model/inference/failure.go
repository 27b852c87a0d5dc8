package inference

import (
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// StatusOverloaded is Anthropic's HTTP status for a service that is too busy.
const StatusOverloaded = 529

// BrokenOffError is the failure of an answer that had begun. Another try may well succeed.
type BrokenOffError struct{ Err error }

func (e BrokenOffError) Error() string { return e.Err.Error() }
func (e BrokenOffError) Unwrap() error { return e.Err }

// TooLong is the error of a conversation that does not fit. Clients look for the phrase of one of
// the three APIs, and some for Anthropic's counts, which are empty if unknown.
func TooLong(tokens, most string) *api.Error {
	counts, limit := "", "less than that"
	if tokens != "" {
		counts, limit = ": "+tokens+" tokens > "+most+" maximum", most+" tokens"
	}
	return api.Errorf(api.CodeContextLengthExceeded,
		"prompt is too long%s. Your input exceeds the context window. This model's maximum context length is %s; shorten the conversation", counts, limit)
}

var advisedWait = regexp.MustCompile(`(?i)try again in (\d[\d.hms]*s)\b`)

// WithRetryTime gives a passing rate limit its end: after the wait that its message
// advises, or else after the given one. Any other failure comes back as it is.
func WithRetryTime(failure *api.Error, wait time.Duration) *api.Error {
	if failure.Code != api.CodeProviderRateLimited {
		return failure
	}
	if match := advisedWait.FindStringSubmatch(failure.Message); match != nil {
		if advised, err := time.ParseDuration(match[1]); err == nil {
			wait = advised
		}
	}
	failure.RetryAt = time.Now().Add(wait).UTC()
	return failure
}

// MayHideUsage reports whether a model may have been at work when err ended its call. A refusal costs nothing.
func MayHideUsage(err error) bool {
	if _, brokenOff := errors.AsType[BrokenOffError](err); brokenOff || err == nil {
		return brokenOff
	}
	return !slices.Contains([]api.Code{
		api.CodeQuotaExceeded, api.CodePaidOverage, api.CodeProviderRateLimited, api.CodeProviderOverloaded, api.CodeProviderRefused, api.CodeContextLengthExceeded,
		api.CodeCLINotInstalled, api.CodeCLINotSignedIn, api.CodeCLINotSubscription, api.CodeSubscriptionUnusable, api.CodeModelNotFound,
		api.CodeInvalidRequest, api.CodeUnsupportedParameter, api.CodeInvalidConfig, api.CodeLimitExceeded, api.CodeSessionMissing,
	}, api.AsError(err).Code)
}
