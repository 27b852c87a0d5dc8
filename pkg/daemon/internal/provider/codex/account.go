package codex

import (
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// CheckAccount returns how an account is billed, with an error if it may not be used.
func CheckAccount(account *codexrpc.Account, allowAPIBilling bool) (billing string, err error) {
	switch {
	case account == nil:
		return "", signedOut("")
	case account.Type == codexrpc.AccountChatGPT:
		return "subscription", nil
	case account.Type == "apiKey":
		billing = "api_key"
	default:
		billing = account.Type
	}
	if allowAPIBilling {
		return billing, nil
	}
	return billing, api.Errorf(api.CodeCLINotSubscription,
		"Codex is signed in by %s, which is billed by use; run `codex login` to use a subscription, or set allow_api_billing = true in the profile", billing)
}

func signedOut(detail string) *api.Error {
	if detail != "" {
		detail = " (" + detail + ")"
	}
	return api.Errorf(api.CodeCLINotSignedIn, "Codex is not signed in%s; run `codex login`", detail)
}

// Usage converts Codex's token counts.
func Usage(usage codexrpc.TokenUsage) api.Usage {
	return api.Usage{
		InputTokens:       usage.InputTokens,
		CachedInputTokens: usage.CachedInputTokens,
		CacheWriteTokens:  usage.CacheWriteTokens,
		OutputTokens:      usage.OutputTokens,
		ReasoningTokens:   usage.ReasoningTokens,
	}
}

// Quota converts Codex's usage windows. Its ResetsAt is when the last full window empties.
func Quota(limits codexrpc.RateLimits) inference.Quota {
	var quota inference.Quota
	for _, reported := range []*codexrpc.RateLimitWindow{limits.Primary, limits.Secondary} {
		if reported == nil {
			continue
		}
		window := api.UsageWindow{Name: windowName(reported.Minutes), UsedPercent: reported.UsedPercent}
		window.ResetsAt = inference.ResetTime(reported.ResetsAt)
		quota.Windows = append(quota.Windows, window)
		if window.UsedPercent < 100 {
			continue
		}
		quota.Overage = limits.Credits != nil && limits.Credits.HasCredits && !limits.Credits.Unlimited
		if window.ResetsAt.After(quota.ResetsAt) {
			quota.ResetsAt = window.ResetsAt
		}
	}
	return quota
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

// AccountUnchecked explains a refused account/read. Codex checks the account with
// its provider, so this is where an outage first shows.
func AccountUnchecked(reason string) *api.Error {
	return api.Errorf(api.CodeProviderUnreachable,
		"Codex cannot check its account with OpenAI (%s); check the network and the proxy settings, or run `codex login`", reason)
}
