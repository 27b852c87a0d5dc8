package claude

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/claude/streamjson"
)

// Failure classifies a result that has IsError set. The class is in notice, the
// turn's last assistant line with an Error, which is zero if there was none.
func Failure(result, notice streamjson.Line) *api.Error {
	detail := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.TerminalReason, result.Subtype)
	switch {
	case notice.APIError == "usage_limit_reached":
		exceeded := api.Errorf(api.CodeQuotaExceeded, "Claude Code is out of quota: %s", detail)
		if limit := notice.APIErrorParams.RateLimit; limit != nil {
			quota := Quota(*limit)
			if exceeded.RetryAt = quota.ResetsAt; quota.OneModel {
				exceeded.Param = "model"
			}
		}
		return exceeded
	case result.APIErrorStatus == http.StatusTooManyRequests, notice.Error == "rate_limit":
		return rateLimited(detail)
	case result.APIErrorStatus == inference.StatusOverloaded, notice.Error == "overloaded":
		return api.Errorf(api.CodeProviderOverloaded, "Anthropic is overloaded; try again shortly: %s", detail)
	case result.APIErrorStatus == http.StatusForbidden && !strings.Contains(detail, "/login"),
		slices.Contains([]string{"oauth_org_not_allowed", "account_on_hold", "verification_required", "billing_error"}, notice.Error):
		return api.Errorf(api.CodeSubscriptionUnusable, "Anthropic does not let the account be used; check its plan and payment, then run `firefly reload`: %s", detail)
	case notice.Error == "authentication_failed", result.APIErrorStatus == http.StatusUnauthorized:
		return signedOut(detail)
	case result.TerminalReason == "prompt_too_long", result.TerminalReason == "blocking_limit":
		return tooLong(detail)
	case notice.Error == "model_not_found":
		return api.Errorf(api.CodeModelNotFound, "Anthropic does not offer this model to the account: %s", detail)
	case notice.Error == "invalid_request", result.APIErrorStatus == http.StatusBadRequest:
		return api.Errorf(api.CodeProviderRefused, "Anthropic refused the request: %s", detail)
	case notice.Error == "server_error" && result.APIErrorStatus == 0:
		return api.Errorf(api.CodeProviderUnreachable, "Claude Code cannot reach Anthropic (%s); check the network and the proxy settings", detail)
	case notice.Error != "" || result.APIErrorStatus != 0:
		return api.Errorf(api.CodeProviderFailed, "Anthropic failed to answer: %s", detail)
	default:
		return api.Errorf(api.CodeWorkerFailed, "Claude Code failed: %s", detail)
	}
}

// tokenCounts matches the provider's "9 tokens > 8 maximum", and the CLI's "9 tokens (limit 8)".
var tokenCounts = regexp.MustCompile(`(\d+) tokens (?:>|\\u003e|\(limit) (\d+)`)

func tooLong(detail string) *api.Error {
	if counts := tokenCounts.FindStringSubmatch(detail); counts != nil {
		return inference.TooLong(counts[1], counts[2])
	}
	return inference.TooLong("", "")
}

func rateLimited(detail string) *api.Error {
	return api.Errorf(api.CodeProviderRateLimited, "Anthropic is limiting requests for a moment, and this is no usage limit: %s", detail)
}
