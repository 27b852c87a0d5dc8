package gates

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// An outage reports no end, so it is tried again after a wait that grows
// fourfold with each try, from firstRetry up to lastRetry.
const (
	firstRetry = time.Minute
	lastRetry  = time.Hour
)

// reasons lists the failures that close a gate.
var reasons = map[api.Code]api.PauseReason{
	api.CodeQuotaExceeded:       api.PauseQuota,
	api.CodePaidOverage:         api.PauseOverage,
	api.CodeCLINotSignedIn:      api.PauseSignedOut,
	api.CodeProviderUnreachable: api.PauseUnreachable,
}

// PauseFor returns the pause that a failure calls for, or nil if the failure is
// the work's own. tries counts the times that the work has met such a pause before.
func PauseFor(failure *api.Error, tries int, now time.Time) *api.Pause {
	reason, closes := reasons[failure.Code]
	if !closes {
		return nil
	}
	pause := &api.Pause{Reason: reason, Message: failure.Message, ResumeAt: now.Add(backoff(tries))}
	if reason == api.PauseQuota || reason == api.PauseOverage {
		pause.ResumeAt = futureOrNone(failure.RetryAt, now)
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

// Check refuses a caller who cannot wait at the profile's gate. It lets one
// through to an outage or an unreported limit, because trying costs nothing and
// is the only way to learn that it is over.
func Check(ctx context.Context, tx *store.Tx, profile config.Profile) error {
	pause, err := Closed(ctx, tx, profile.Provider)
	if err != nil || !Holds(pause, profile) {
		return err
	}
	if certain(*pause) {
		return Refusal(*pause)
	}
	return nil
}

// Refusal returns the failure behind a pause, or nil if a person asked for it.
func Refusal(pause api.Pause) *api.Error {
	for code, reason := range reasons {
		if reason == pause.Reason {
			refusal := api.Errorf(code, "%s", pause.Message)
			refusal.RetryAt = pause.ResumeAt
			return refusal
		}
	}
	return nil
}

// certain reports whether the provider itself has said that the pause lasts.
func certain(pause api.Pause) bool {
	return pause.Reason == api.PauseOverage || pause.Reason == api.PauseQuota && !pause.ResumeAt.IsZero()
}
