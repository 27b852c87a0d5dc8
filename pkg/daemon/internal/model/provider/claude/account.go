package claude

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

// CheckAccount returns how an account is billed, with an error if it may not be used.
// Advice, if there is any, replaces the usual for a CLI that is signed out.
func CheckAccount(account streamjson.Account, allowAPIBilling bool, advice string) (billing string, err error) {
	isSet := func(source string) bool { return source != "" && source != "none" }
	switch {
	case account.SubscriptionType != "":
		return "subscription", nil
	case isSet(account.APIProvider) && account.APIProvider != "firstParty":
		billing = account.APIProvider
	case isSet(account.APIKeySource):
		billing = "api_key"
	case account.TokenSource == "CLAUDE_CODE_OAUTH_TOKEN": // from `claude setup-token`, which needs a subscription
		return "subscription", nil
	case isSet(account.TokenSource):
		billing = "token"
	case advice != "":
		return "", api.Errorf(api.CodeCLINotSignedIn, "%s", advice)
	default:
		return "", signedOut("")
	}
	if allowAPIBilling {
		return billing, nil
	}
	return billing, api.Errorf(api.CodeCLINotSubscription,
		"Claude Code is signed in by %s, which may be billed by use; run `claude auth login` to use a subscription, or set allow_api_billing = true in the profile", billing)
}

func signedOut(detail string) *api.Error {
	if detail != "" {
		detail = " (" + detail + ")"
	}
	return api.Errorf(api.CodeCLINotSignedIn, "Claude Code is not signed in%s; run `claude auth login`", detail)
}

// Usage converts Claude Code's token counts.
func Usage(usage streamjson.Usage) api.Usage {
	return api.Usage{
		InputTokens:       usage.InputTokens + usage.CacheReadTokens + usage.CacheWriteTokens,
		CachedInputTokens: usage.CacheReadTokens,
		CacheWriteTokens:  usage.CacheWriteTokens,
		OutputTokens:      usage.OutputTokens,
		ReasoningTokens:   usage.OutputDetails.ThinkingTokens,
	}
}

// Quota converts a rate limit event.
func Quota(limit streamjson.RateLimit) inference.Quota {
	quota := inference.Quota{
		Overage: limit.IsUsingOverage || limit.OverageInUse,
		// A model's limit is named after it, as in seven_day_opus.
		OneModel: strings.HasPrefix(limit.Type, "seven_day_") || limit.OverageInUse && !limit.IsUsingOverage || limit.ErrorCode == "credits_required",
	}
	add := func(name string, utilization float64, reset int64) {
		quota.Windows = append(quota.Windows, api.UsageWindow{
			Name: name, UsedPercent: math.Round(min(max(utilization, 0), 1)*10_000) / 100, ResetsAt: inference.ResetTime(reset),
		})
	}
	utilization := limit.Utilization
	if limit.Status == "rejected" {
		utilization, quota.ResetsAt = new(1.0), inference.ResetTime(limit.ResetsAt)
	}
	if utilization != nil && limit.Type != "" {
		add(limit.Type, *utilization, limit.ResetsAt)
	}
	for _, name := range slices.Sorted(maps.Keys(limit.Windows)) {
		if utilization == nil || name != limit.Type {
			add(name, limit.Windows[name].Utilization, limit.Windows[name].ResetsAt)
		}
	}
	return quota
}
