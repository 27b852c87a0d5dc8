package codex

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// CheckAccount returns how an account is billed, with an error if it may not be used.
// Advice, if there is any, replaces the usual for a CLI that is signed out.
func CheckAccount(account *codexrpc.Account, allowAPIBilling bool, advice string) (billing string, err error) {
	switch {
	case account == nil && advice != "":
		return "", api.Errorf(api.CodeCLINotSignedIn, "%s", advice)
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

// AccountUnchecked explains a refused account/read. Codex checks the account with
// its provider, so this is where an outage first shows.
func AccountUnchecked(reason string) *api.Error {
	return api.Errorf(api.CodeProviderUnreachable,
		"Codex cannot check its account with OpenAI (%s); check the network and the proxy settings, or run `codex login`", reason)
}
