package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// Failure classifies a failed turn on a model. The error has no reset time of its own, so a
// usage limit takes it from limits.
func Failure(failure codexrpc.TurnError, limits Limits, model string) *api.Error {
	kind, status := failure.Info.Kind, Status(failure)
	detail := cmp.Or(failure.Details, failure.Message)
	refusal, refused := providerRefusal(failure.Message)
	switch {
	case kind == "usageLimitExceeded", strings.HasSuffix(kind, "SpendLimitExceeded"):
		return limits.Explain(api.Errorf(api.CodeQuotaExceeded, "Codex is out of quota: %s", failure.Message), model)
	case kind == "unauthorized", status == http.StatusUnauthorized:
		return signedOut(detail)
	case status == http.StatusForbidden:
		return api.Errorf(api.CodeSubscriptionUnusable, "OpenAI does not let the account be used; check its plan and payment, then run `firefly reload`: %s", detail)
	case status == http.StatusTooManyRequests:
		return api.Errorf(api.CodeProviderRateLimited, "OpenAI is limiting requests for a moment, and this is no usage limit: %s", detail)
	case status == http.StatusServiceUnavailable, status == inference.StatusOverloaded:
		return api.Errorf(api.CodeProviderOverloaded, "OpenAI is overloaded; try again shortly: %s", detail)
	case kind == "contextWindowExceeded", refusal.Code == "context_length_exceeded":
		return inference.TooLong("", "")
	case kind == "modelNotFound", refusal.Code == "model_not_found", strings.Contains(detail, "model is not supported when using Codex"):
		return api.Errorf(api.CodeModelNotFound, "OpenAI does not offer this model to the account: %s", cmp.Or(refusal.Message, detail))
	// A refused prompt has no class of its own, and only the provider's words.
	case refused, kind == "badRequest", strings.Contains(kind, "Policy"), kind == "other" && status == 0 && !strings.HasPrefix(detail, "stream disconnected"):
		return api.Errorf(api.CodeProviderRefused, "OpenAI refused the request: %s", cmp.Or(refusal.Message, detail))
	case status == 0 && isConnectionFailure(kind):
		return api.Errorf(api.CodeProviderUnreachable, "Codex cannot reach OpenAI (%s); check the network and the proxy settings", detail)
	default:
		return api.Errorf(api.CodeProviderFailed, "OpenAI failed to answer: %s", detail)
	}
}

var statusInText = regexp.MustCompile(`^unexpected status (\d{3})`)

// Status returns the HTTP status that a failure stands for, or zero. Codex often gives it only by a class or in words.
func Status(failure codexrpc.TurnError) int {
	detail := cmp.Or(failure.Details, failure.Message)
	switch kind, match := failure.Info.Kind, statusInText.FindStringSubmatch(detail); {
	case failure.Info.HTTPStatus != 0:
		return failure.Info.HTTPStatus
	case match != nil:
		status, _ := strconv.Atoi(match[1]) // three digits
		return status
	case kind == "rateLimitExceeded", strings.HasPrefix(detail, "rate limit exceeded"):
		return http.StatusTooManyRequests
	case kind == "serverOverloaded":
		return http.StatusServiceUnavailable
	case kind == "internalServerError", strings.Contains(detail, "experiencing high demand"):
		return http.StatusInternalServerError
	}
	return 0
}

func isConnectionFailure(kind string) bool {
	return kind == "httpConnectionFailed" || kind == "responseStreamConnectionFailed" || kind == "responseStreamDisconnected"
}

type refusalBody struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// providerRefusal reads the body of a 400, which Codex passes on as the message.
func providerRefusal(message string) (refusalBody, bool) {
	var body struct {
		Error  refusalBody `json:"error"`
		Detail string      `json:"detail"`
	}
	if json.Unmarshal([]byte(message), &body) != nil {
		return refusalBody{}, false
	}
	body.Error.Message = cmp.Or(body.Error.Message, body.Detail)
	return body.Error, true
}
