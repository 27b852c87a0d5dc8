package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
)

// maxFaults bounds how many of a request's faults one message lists.
const maxFaults = 5

// errorResponse is an [api.ErrorResponse] that huma can send.
type errorResponse struct {
	Cause *api.Error `json:"error"`
}

func (f *errorResponse) Error() string  { return f.Cause.Message }
func (f *errorResponse) GetStatus() int { return f.Cause.Type.HTTPStatus() }

// GetHeaders is how huma learns of Retry-After.
func (f *errorResponse) GetHeaders() http.Header {
	header := http.Header{}
	compat.SetRetryAfter(header, f.Cause)
	return header
}

func (f *errorResponse) MarshalJSON() ([]byte, error) {
	return api.ErrorResponse{Error: f.Cause}.MarshalJSON()
}

// fail gives an operation's error its HTTP form.
func fail(ctx context.Context, err error) error {
	cause := api.AsError(err)
	if cause.Code == api.CodeInternal && ctx.Err() == nil {
		slog.Error("an operation failed", "error", err)
	}
	return &errorResponse{Cause: cause}
}

// newHumaError describes a request that huma itself refused. It names each
// field at fault, and never repeats a value, which may be a whole prompt.
func newHumaError(status int, message string, faults ...error) huma.StatusError {
	if status >= http.StatusInternalServerError {
		return &errorResponse{Cause: api.Errorf(api.CodeInternal, "%s", message)}
	}
	var param string
	var described []string
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](fault); ok {
			_, field, _ := strings.Cut(detail.Location, ".")
			problem := detail.Location + ": " + detail.Message
			// The place that huma gives for a missing field is the object that lacks it.
			var missing string
			if _, err := fmt.Sscanf(detail.Message, validation.MsgExpectedRequiredProperty, &missing); err == nil {
				field = strings.TrimPrefix(field+"."+missing, ".")
				problem = detail.Location + "." + missing + " is missing"
			}
			param = cmp.Or(param, field)
			described = append(described, problem)
		}
	}
	if len(described) > 0 {
		message = strings.Join(described, "; ")
	}
	return &errorResponse{Cause: api.Errorf(api.CodeInvalidRequest, "%s (see %sopenapi.json)", message, Prefix).WithParam(param)}
}
