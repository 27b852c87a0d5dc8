package compat

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// longestRetryWait is the longest Retry-After that is left to an SDK. Past it,
// some retry at once, in vain, and others sleep for hours without a word.
const longestRetryWait = time.Minute

// ErrorDetail is the "error" member in every format.
type ErrorDetail struct {
	Code    api.Code      `json:"code"`
	Message string        `json:"message"`
	Type    api.ErrorType `json:"type"`
	Param   Nullable      `json:"param"`
	JobID   Nullable      `json:"job_id"`
	// Details is where Anthropic's SDKs look for the errors that they recover from.
	Details map[string]api.Code `json:"details,omitempty"`
}

// OpenAIError is a failure as Chat Completions and Responses report it.
type OpenAIError struct {
	Error ErrorDetail `json:"error"`
}

// NewOpenAIError puts failure in OpenAI's shape.
func NewOpenAIError(failure *api.Error) OpenAIError {
	return OpenAIError{Error: ErrorDetail{
		Code: failure.Code, Message: failure.Message, Type: failure.Type, Param: Nullable(failure.Param), JobID: Nullable(failure.JobID),
	}}
}

// AnthropicError is a failure as Messages reports it.
type AnthropicError struct {
	Type      string      `json:"type"`
	Error     ErrorDetail `json:"error"`
	RequestID Nullable    `json:"request_id"`
}

// NewAnthropicError puts failure in Anthropic's shape, under a type that its SDKs know.
func NewAnthropicError(failure *api.Error) AnthropicError {
	detail := NewOpenAIError(failure).Error
	if detail.Type == api.TypeProvider || detail.Type == api.TypeUnavailable {
		detail.Type = api.TypeInternal
	}
	if failure.Code == api.CodeProviderOverloaded {
		detail.Type = "overloaded_error"
	}
	if failure.Code == api.CodeThreadNotFound {
		detail.Details = map[string]api.Code{"error_code": failure.Code}
	}
	return AnthropicError{Type: "error", Error: detail, RequestID: Nullable(failure.JobID)}
}

// WriteError answers r with err, in the shape of the API that r was sent to.
func WriteError(w http.ResponseWriter, r *http.Request, err error) {
	failure := api.AsError(err)
	writeFailure(w, r, failure.Type.HTTPStatus(), failure)
}

// writeUnrepeatable reports the failure of work that may have had effects. Not
// every SDK reads X-Should-Retry, so the status too is one that none retries.
func writeUnrepeatable(w http.ResponseWriter, r *http.Request, failure *api.Error) {
	status := failure.Type.HTTPStatus()
	if retriedBySDKs(status) {
		status = http.StatusFailedDependency
	}
	w.Header().Set(headerShouldRetry, "false")
	writeFailure(w, r, status, failure)
}

func writeFailure(w http.ResponseWriter, r *http.Request, status int, failure *api.Error) {
	header := w.Header()
	if failure.JobID != "" {
		nameJob(header, failure.JobID)
	}
	SetRetryAfter(header, failure)
	if !worthRetrying(failure) {
		header.Set(headerShouldRetry, "false")
	}
	var body any = NewOpenAIError(failure)
	if speaksAnthropic(r) {
		body = NewAnthropicError(failure)
		if failure.Code == api.CodeProviderOverloaded && retriedBySDKs(status) {
			status = inference.StatusOverloaded
		}
	}
	_ = WriteJSON(w, status, body) // Strings always encode.
}

// SetRetryAfter says when a refusal is expected to lift, if that is known.
func SetRetryAfter(header http.Header, failure *api.Error) {
	if !failure.RetryAt.IsZero() {
		header.Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(time.Until(failure.RetryAt).Seconds())))))
	}
}

func retriedBySDKs(status int) bool {
	return status == http.StatusConflict || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// worthRetrying reports whether the same request may succeed in a few seconds,
// with nobody doing anything about the cause.
func worthRetrying(failure *api.Error) bool {
	switch failure.Code {
	case api.CodeQuotaExceeded, api.CodeBudgetExceeded, api.CodeRateExceeded, api.CodeProviderRateLimited, api.CodeProviderOverloaded, api.CodeQueueFull, api.CodeProviderUnreachable, api.CodeProviderFailed,
		api.CodeWorkerFailed, api.CodeJobInterrupted, api.CodeUnavailable, api.CodeInternal:
		return time.Until(failure.RetryAt) <= longestRetryWait
	default:
		return false
	}
}
