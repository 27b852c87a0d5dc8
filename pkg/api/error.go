package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Error is a refusal or a failure. Programs match on Code; Message is for
// people, and names the cause and the fix.
type Error struct {
	Code    Code      `json:"code"`
	Message string    `json:"message"`
	Type    ErrorType `json:"type"`
	// Param is the request field at fault, if one is.
	Param string `json:"param,omitempty" nullable:"true"`
	// JobID is the job that failed, if one was admitted.
	JobID string `json:"job_id,omitempty" nullable:"true"`
	// RetryAt is when the refusal is expected to lift, if that is known.
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// ErrorResponse is the body of every failed request.
type ErrorResponse struct {
	Error *Error `json:"error"`
}

// MarshalJSON writes an empty Param or JobID as null, so that every failure has the same members.
func (r ErrorResponse) MarshalJSON() ([]byte, error) {
	type whole struct {
		*Error
		Param *string `json:"param"`
		JobID *string `json:"job_id"`
	}
	var body struct {
		Error *whole `json:"error"`
	}
	if r.Error != nil {
		body.Error = &whole{r.Error, orNull(r.Error.Param), orNull(r.Error.JobID)}
	}
	return json.Marshal(body)
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// Errorf returns an error with the given code and that code's type.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Type: code.Type(), Message: fmt.Sprintf(format, args...)}
}

// AsError returns the [Error] in err's chain, or else describes err as internal.
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return Errorf(CodeInternal, "%v", err)
}

// HasCode reports whether err's chain holds an [Error] with the given code.
func HasCode(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// WithParam returns a copy of e that names the request field at fault.
func (e *Error) WithParam(param string) *Error {
	named := *e
	named.Param = param
	return &named
}

// ErrorType is the class of an error. It decides the HTTP status.
type ErrorType string

// The classes of error.
const (
	TypeInvalidRequest ErrorType = "invalid_request_error"
	TypeAuthentication ErrorType = "authentication_error"
	TypePermission     ErrorType = "permission_error"
	TypeNotFound       ErrorType = "not_found_error"
	TypeConflict       ErrorType = "conflict_error"
	TypeTooLarge       ErrorType = "request_too_large"
	TypeRateLimit      ErrorType = "rate_limit_error"
	TypeInternal       ErrorType = "api_error"
	TypeProvider       ErrorType = "provider_error"
	TypeUnavailable    ErrorType = "unavailable_error"
	TypeTimeout        ErrorType = "timeout_error"
)

var statuses = map[ErrorType]int{
	TypeInvalidRequest: http.StatusBadRequest,
	TypeAuthentication: http.StatusUnauthorized,
	TypePermission:     http.StatusForbidden,
	TypeNotFound:       http.StatusNotFound,
	TypeConflict:       http.StatusConflict,
	TypeTooLarge:       http.StatusRequestEntityTooLarge,
	TypeRateLimit:      http.StatusTooManyRequests,
	TypeProvider:       http.StatusBadGateway,
	TypeUnavailable:    http.StatusServiceUnavailable,
	TypeTimeout:        http.StatusGatewayTimeout,
}

// HTTPStatus returns the status with which errors of this type are served.
func (t ErrorType) HTTPStatus() int {
	if status, ok := statuses[t]; ok {
		return status
	}
	return http.StatusInternalServerError
}
