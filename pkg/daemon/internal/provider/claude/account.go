package claude

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
)

// CheckAccount returns how an account is billed, with an error if it may not be used.
func CheckAccount(account streamjson.Account, allowAPIBilling bool) (billing string, err error) {
	isSet := func(source string) bool { return source != "" && source != "none" }
	switch {
	case account.SubscriptionType != "":
		return "subscription", nil
	case isSet(account.APIProvider) && account.APIProvider != "firstParty":
		billing = account.APIProvider
	case isSet(account.APIKeySource):
		billing = "api_key"
	case isSet(account.TokenSource):
		billing = "token"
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

// Quota converts a rate limit event. It has no window if the event does not say how much is used.
func Quota(limit streamjson.RateLimit) inference.Quota {
	quota := inference.Quota{Overage: limit.IsUsingOverage}
	window := api.UsageWindow{Name: limit.Type, ResetsAt: inference.ResetTime(limit.ResetsAt)}
	switch {
	case limit.Status == "rejected":
		window.UsedPercent = 100
		quota.ResetsAt = window.ResetsAt
	case limit.Utilization != nil:
		window.UsedPercent = min(max(*limit.Utilization, 0), 1) * 100
	default:
		return quota
	}
	if window.Name != "" {
		quota.Windows = []api.UsageWindow{window}
	}
	return quota
}
