// Package engine stands between a request and a backend. It checks the request
// before admission, asks in the form that the backend can take, and checks the
// answer: a call or a structured answer that breaks the request is never
// passed on, and text that was sent is never sent again or taken back.
package engine

import (
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Plan is a checked request. It never changes, and may run any number of times.
type Plan struct {
	// request offers only the functions that may be called.
	request   inference.Request
	arguments map[string]argumentCheck
	// output is nil unless the answer's text must be JSON.
	output *output
}

// Prepare checks a request, which it does not modify. Its errors are
// *api.Error, and the caller's to mend.
func Prepare(req inference.Request, limits config.Limits) (*Plan, error) {
	if count := len(req.Messages); count > limits.Messages {
		return nil, overLimit(count, "messages", limits.Messages).WithParam("messages")
	}
	if count := len(req.Functions); count > limits.Functions {
		return nil, overLimit(count, "functions", limits.Functions).WithParam("tools")
	}
	efforts := api.Efforts()
	if req.Effort != "" && !slices.Contains(efforts, req.Effort) {
		return nil, invalid("reasoning_effort", "the reasoning effort %.40q is not one of %s", req.Effort, strings.Join(efforts, ", "))
	}
	p := &Plan{request: req}
	for _, step := range []func() error{p.prepareHistory, p.prepareImages, p.prepareFunctions, p.prepareOutput, p.prepareStops} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func overLimit(count int, key string, limit int) *api.Error {
	return api.Errorf(api.CodeLimitExceeded, "the request has %d %s, and the limit is %d; send fewer, or raise limits.%s", count, key, limit, key)
}

func invalid(param, format string, args ...any) error {
	return api.Errorf(api.CodeInvalidRequest, format, args...).WithParam(param)
}

func (p *Plan) mustCall() bool { return p.request.ToolChoice.Mode == inference.ChoiceRequired }

func (p *Plan) isEager() bool { return p.output != nil && p.request.Format.Eager }

func (p *Plan) mayCall() bool { return len(p.request.Functions) > 0 }
