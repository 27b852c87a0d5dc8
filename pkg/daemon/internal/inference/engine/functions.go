package engine

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/engine/internal/schema"
)

var functionName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

// parameters is a function's schema: as it is checked, and as it is offered.
type parameters struct {
	schema  *schema.Schema
	offered json.RawMessage
}

func compileParameters(text []byte) (parameters, error) {
	if isAbsent(text) {
		text = []byte("{}")
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		return parameters{}, err
	}
	offered, err := compiled.Parameters()
	return parameters{compiled, offered}, err
}

func isAbsent(schema json.RawMessage) bool { return len(schema) == 0 || string(schema) == "null" }

// prepareFunctions checks every declared function, and keeps those that the
// tool choice allows. A model cannot call what it is not offered.
func (p *Plan) prepareFunctions() error {
	declared, choice := p.request.Functions, p.request.ToolChoice
	p.request.Functions, p.arguments = nil, map[string]*schema.Schema{}
	seen := map[string]bool{}
	for _, function := range declared {
		if !functionName.MatchString(function.Name) {
			return invalid("tools", `the function name %.140q is not 1 to 128 ASCII letters, digits, "_" and "-"`, function.Name)
		}
		if seen[function.Name] {
			return invalid("tools", "the function %q is declared twice; keep one", function.Name)
		}
		seen[function.Name] = true
		compiled, err := functionSchemas.get(function.Parameters, len(function.Parameters)+1, compileParameters)
		if err != nil {
			return api.Errorf(api.CodeInvalidSchema, "the schema of the function %q is not valid: %v", function.Name, err).WithParam("tools")
		}
		if choice.Mode != inference.ChoiceNone && (len(choice.Names) == 0 || slices.Contains(choice.Names, function.Name)) {
			function.Parameters = compiled.offered
			p.request.Functions = append(p.request.Functions, function)
			p.arguments[function.Name] = compiled.schema
		}
	}
	for _, name := range choice.Names {
		if !seen[name] {
			return invalid("tool_choice", "tool_choice names the function %.140q, which is not among the request's tools", name)
		}
	}
	if p.mustCall() && !p.mayCall() {
		return invalid("tool_choice", "tool_choice requires a function call, but the request has no tools")
	}
	return nil
}

// checkCalls returns the calls as the caller gets them, each with an ID of its own.
func (p *Plan) checkCalls(calls []inference.Call) ([]inference.Call, error) {
	if len(calls) == 0 && p.mustCall() {
		return nil, errors.New("it calls no function, and a call is required")
	}
	// The model asks for the rest again once it has the first result.
	if p.request.SingleCall && len(calls) > 1 {
		calls = calls[:1]
	}
	var checked []inference.Call
	ids := map[string]bool{}
	for _, call := range calls {
		if strings.TrimSpace(call.Arguments) == "" {
			call.Arguments = "{}"
		}
		if err := p.checkCall(call); err != nil {
			return nil, err
		}
		if call.ID == "" || ids[call.ID] {
			call.ID = "call_" + rand.Text()
		}
		ids[call.ID] = true
		checked = append(checked, call)
	}
	return checked, nil
}

func (p *Plan) checkCall(call inference.Call) error {
	arguments, offered := p.arguments[call.Name]
	if !offered {
		return fmt.Errorf("it calls %.140q, which is not a function on offer", call.Name)
	}
	err := arguments.Validate(call.Arguments)
	if err == nil && !strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") {
		err = errors.New("they are not a JSON object")
	}
	if err != nil {
		return fmt.Errorf("the arguments of %q break its schema: %w", call.Name, err)
	}
	return nil
}
