package codex

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// Limits are the usage windows that Codex has reported: a bucket of the account's, and one for
// each model that has limits of its own. The zero value knows of none.
type Limits struct {
	Buckets map[string]codexrpc.RateLimits `json:"buckets,omitempty"`
	// HasCredits says that use beyond a limit is paid for, and not refused.
	HasCredits bool `json:"has_credits,omitempty"`
	// Partial says that the latest report was of a model's bucket. Codex passes on only the last
	// bucket of a response, so the account's may have filled unseen.
	Partial bool `json:"partial,omitempty"`
}

// Merge takes a report, and says whether it had any window.
func (l *Limits) Merge(report codexrpc.RateLimitsResult) bool {
	bucket := report.RateLimits
	id := cmp.Or(bucket.ID, codexrpc.AccountBucket)
	if len(report.ByID) == 0 && bucket.Primary == nil && bucket.Secondary == nil {
		return false
	}
	if credits := bucket.Credits; credits != nil {
		l.HasCredits = credits.HasCredits && !credits.Unlimited
	}
	if len(report.ByID) > 0 || l.Buckets == nil {
		l.Buckets = map[string]codexrpc.RateLimits{}
		maps.Copy(l.Buckets, report.ByID)
	}
	bucket.Name = cmp.Or(bucket.Name, l.Buckets[id].Name)
	l.Buckets[id], l.Partial = bucket, id != codexrpc.AccountBucket && len(report.ByID) == 0
	return true
}

// Quota returns every window, and what they mean for a model.
func (l *Limits) Quota(model string) inference.Quota {
	var quota inference.Quota
	for _, id := range slices.Sorted(maps.Keys(l.Buckets)) {
		// A bucket's name may come only with the next report, and its ID would say nothing to a person.
		if bucket := l.Buckets[id]; id == codexrpc.AccountBucket {
			quota.Windows = append(quota.Windows, windows(bucket, "")...)
		} else if bucket.Name != "" {
			quota.Windows = append(quota.Windows, windows(bucket, "_"+modelOf(bucket))...)
		}
	}
	full, reset := fullUntil(l.Buckets[codexrpc.AccountBucket])
	for id, bucket := range l.Buckets {
		if !full && id != codexrpc.AccountBucket && modelOf(bucket) == strings.ToLower(model) {
			full, reset = fullUntil(bucket)
			quota.OneModel = full
		}
	}
	quota.Overage, quota.ResetsAt = full && l.HasCredits, reset
	return quota
}

// Explain gives a usage-limit error its reset, and marks it as one model's if the account has quota left.
func (l *Limits) Explain(exceeded *api.Error, model string) *api.Error {
	quota := l.Quota(model)
	// A bucket need not be named exactly as its model is, but Codex names it in the refusal.
	for _, bucket := range l.Buckets {
		if quota.ResetsAt.IsZero() && bucket.Name != "" && strings.Contains(exceeded.Message, "for "+bucket.Name+".") {
			quota = l.Quota(modelOf(bucket))
		}
	}
	if exceeded.RetryAt, exceeded.Param = quota.ResetsAt, ""; quota.OneModel {
		exceeded.Param = "model"
	}
	return exceeded
}

func modelOf(bucket codexrpc.RateLimits) string {
	return strings.ToLower(strings.ReplaceAll(cmp.Or(bucket.Name, bucket.ID), " ", "-"))
}

func windows(bucket codexrpc.RateLimits, suffix string) (all []api.UsageWindow) {
	for _, w := range []*codexrpc.RateLimitWindow{bucket.Primary, bucket.Secondary} {
		if w != nil {
			all = append(all, api.UsageWindow{Name: windowName(w.Minutes) + suffix, UsedPercent: w.UsedPercent, ResetsAt: inference.ResetTime(w.ResetsAt)})
		}
	}
	return all
}

// fullUntil reports whether a bucket has a full window, and when the last such window empties.
func fullUntil(bucket codexrpc.RateLimits) (full bool, reset time.Time) {
	for _, window := range windows(bucket, "") {
		if window.UsedPercent < 100 {
			continue
		}
		if full = true; window.ResetsAt.After(reset) {
			reset = window.ResetsAt
		}
	}
	return full, reset
}

// windowName uses Claude's names for the two windows that both providers have.
func windowName(minutes int64) string {
	switch minutes {
	case 0:
		return "usage"
	case 5 * 60:
		return "five_hour"
	case 7 * 24 * 60:
		return "seven_day"
	default:
		return fmt.Sprintf("%d_minute", minutes)
	}
}
