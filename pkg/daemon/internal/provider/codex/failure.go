package codex

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// Failure classifies a failed turn. The error has no reset time of its own, so a
// usage limit takes it from limits, the windows that Codex last reported.
func Failure(failure codexrpc.TurnError, limits codexrpc.RateLimits) *api.Error {
	kind, status := failure.Info.Kind, failure.Info.HTTPStatus
	detail := cmp.Or(failure.Details, failure.Message)
	refusal, refused := providerRefusal(failure.Message)
	switch {
	case kind == "usageLimitExceeded":
		exceeded := api.Errorf(api.CodeQuotaExceeded, "Codex is out of quota: %s", failure.Message)
		exceeded.RetryAt = Quota(limits).ResetsAt
		return exceeded
	case kind == "unauthorized", status == http.StatusUnauthorized:
		return signedOut(detail)
	case kind == "contextWindowExceeded", refusal.Code == "context_length_exceeded":
		return api.Errorf(api.CodeContextLengthExceeded, "the conversation does not fit the model's context window; shorten it")
	case kind == "modelNotFound", refusal.Code == "model_not_found":
		return api.Errorf(api.CodeModelNotFound, "OpenAI does not offer this model to the account: %s", cmp.Or(refusal.Message, detail))
	case refused, kind == "badRequest", kind == "cyberPolicy", kind == "misalignmentPolicyViolation":
		return api.Errorf(api.CodeProviderRefused, "OpenAI refused the request: %s", cmp.Or(refusal.Message, detail))
	case status == 0 && isConnectionFailure(kind):
		return api.Errorf(api.CodeProviderUnreachable, "Codex cannot reach OpenAI (%s); check the network and the proxy settings", detail)
	default:
		return api.Errorf(api.CodeProviderFailed, "OpenAI failed to answer: %s", detail)
	}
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
