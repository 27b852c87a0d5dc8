package claude

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude/streamjson"
)

// Failure classifies a result that has IsError set. The class is in notice, the
// turn's last assistant line with an Error, which is zero if there was none.
func Failure(result, notice streamjson.Line) *api.Error {
	detail := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.TerminalReason, result.Subtype)
	switch {
	case notice.APIError == "usage_limit_reached":
		exceeded := api.Errorf(api.CodeQuotaExceeded, "Claude Code is out of quota: %s", detail)
		if limit := notice.APIErrorParams.RateLimit; limit != nil {
			exceeded.RetryAt = Quota(*limit).ResetsAt
		}
		return exceeded
	case notice.Error == "authentication_failed", result.APIErrorStatus == http.StatusUnauthorized:
		return signedOut(detail)
	case result.TerminalReason == "prompt_too_long", result.TerminalReason == "blocking_limit":
		return api.Errorf(api.CodeContextLengthExceeded, "the conversation does not fit the model's context window; shorten it")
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
