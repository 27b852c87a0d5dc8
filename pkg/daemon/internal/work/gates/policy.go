package gates

import (
	"context"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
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
	api.CodeCLINotInstalled:     api.PauseNotInstalled,
}

// For returns the gate that some work's failure closes, or nil if the failure is the work's
// own. Tries counts the times that the work has met such a failure before.
func For(work Scope, failure *api.Error, tries int, now time.Time) *Gate {
	if failure.Code == api.CodeSubscriptionUnusable { // only a person can mend it, so it is not tried again
		return &Gate{Scope{Account: work.Account}, api.Pause{Reason: api.PauseSignedOut, Message: failure.Message}}
	}
	reason, closes := reasons[failure.Code]
	if !closes {
		return nil
	}
	gate := &Gate{Scope{Account: work.Account}, api.Pause{Reason: reason, Message: failure.Message, ResumeAt: now.Add(backoff(tries))}}
	switch {
	case reason == api.PauseNotInstalled: // each profile may name a program of its own
		gate.Profile = work.Profile
	case gate.IsLimit():
		// A refusal names this parameter if the limit is one model's.
		if gate.ResumeAt = futureOrNone(failure.RetryAt, now); failure.Param == "model" {
			gate.Model = work.Model
		}
		if gate.Model == DefaultModel { // each profile may have its own
			gate.Profile = work.Profile
		}
	}
	return gate
}

// IsLimit reports whether the account's usage closed the gate. That holds on every
// machine, and is what a fallback is for.
func (g Gate) IsLimit() bool { return g.Reason == api.PauseQuota || g.Reason == api.PauseOverage }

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

// Holding returns the gates that keep a profile's queued work waiting, whatever its model.
func Holding(ctx context.Context, tx *store.Tx, profile *profiles.Profile) ([]Gate, error) {
	closed, err := Closed(ctx, tx, Scope{Account: profile.Account, Profile: profile.Name})
	return slices.DeleteFunc(closed, func(gate Gate) bool { return gate.Reason == api.PauseOverage && profile.Config.AllowOverage }), err
}

// Check refuses a caller who cannot wait at a gate. It lets one through to an outage
// or an unreported limit, because trying costs nothing and is the only way to learn
// that it is over.
func Check(ctx context.Context, tx *store.Tx, profile *profiles.Profile, model string) error {
	holding, err := Holding(ctx, tx, profile)
	for _, gate := range holding {
		if gate.isCertain() && gate.overlaps(Work(profile.Account, profile.Name, model)) {
			refusal := Refusal(gate.Pause)
			if gate.Model != "" {
				refusal.Param = "model"
			}
			return refusal
		}
	}
	return err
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

// isCertain reports whether the provider itself has said that the gate stays closed.
func (g Gate) isCertain() bool {
	return g.Reason == api.PauseOverage || g.Reason == api.PauseQuota && !g.ResumeAt.IsZero()
}

// IsLimit reports whether a failure says that an account's quota is spent.
func IsLimit(failure *api.Error) bool {
	return Gate{Pause: api.Pause{Reason: reasons[failure.Code]}}.IsLimit()
}
