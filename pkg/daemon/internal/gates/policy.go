package gates

import (
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// An outage reports no end, so it is tried again after a wait that grows
// fourfold with each try, from firstRetry up to lastRetry.
const (
	firstRetry = time.Minute
	lastRetry  = time.Hour
)

// PauseFor returns the pause that a failure calls for, or nil if the failure is
// the work's own. tries counts the times that the work has met such a pause before.
func PauseFor(failure *api.Error, tries int, now time.Time) *api.Pause {
	pause := &api.Pause{Message: failure.Message}
	switch failure.Code {
	case api.CodeQuotaExceeded:
		pause.Reason, pause.ResumeAt = api.PauseQuota, futureOrNone(failure.RetryAt, now)
	case api.CodePaidOverage:
		pause.Reason, pause.ResumeAt = api.PauseOverage, futureOrNone(failure.RetryAt, now)
	case api.CodeNotSignedIn:
		pause.Reason, pause.ResumeAt = api.PauseSignedOut, now.Add(backoff(tries))
	case api.CodeProviderUnreachable:
		pause.Reason, pause.ResumeAt = api.PauseUnreachable, now.Add(backoff(tries))
	default:
		return nil
	}
	return pause
}

func backoff(tries int) time.Duration { return min(firstRetry<<(2*min(tries, 8)), lastRetry) }

// futureOrNone moves a reset that has just passed a little ahead: clocks differ,
// and trying at once would only spend an automatic resume.
func futureOrNone(reset, now time.Time) time.Time {
	const skew = 5 * time.Second
	if reset.IsZero() || reset.After(now) {
		return reset.UTC()
	}
	return now.Add(skew)
}

// Holds reports whether a gate in this state keeps the profile's queued work waiting.
func Holds(pause *api.Pause, profile config.Profile) bool {
	return pause != nil && (pause.Reason != api.PauseOverage || !profile.AllowOverage)
}

// Refusal is the answer for a caller who cannot wait at the gate. It is nil if
// the request should be tried anyway, because that costs nothing and is the only
// way to learn that an outage or an unreported limit is over.
func Refusal(pause *api.Pause, profile config.Profile) *api.Error {
	var refusal *api.Error
	switch {
	case !Holds(pause, profile):
		return nil
	case pause.Reason == api.PauseOverage:
		refusal = api.Errorf(api.CodePaidOverage, "%s", pause.Message)
	case pause.Reason == api.PauseQuota && !pause.ResumeAt.IsZero():
		refusal = api.Errorf(api.CodeQuotaExceeded, "%s", pause.Message)
	default:
		return nil
	}
	refusal.RetryAt = pause.ResumeAt
	return refusal
}
