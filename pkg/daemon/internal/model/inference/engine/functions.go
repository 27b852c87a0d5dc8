package engine

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
)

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
	p.request.Functions, p.arguments = nil, map[string]argumentCheck{}
	seen := map[string]bool{}
	for _, function := range declared {
		if !inference.IsFunctionName(function.Name) {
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
			p.arguments[function.Name] = argumentCheck{compiled.schema, function.Strict}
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
		var err error
		if call.Arguments, err = p.checkCall(call); err != nil {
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

// argumentCheck is what one function's arguments are held to.
type argumentCheck struct {
	schema *schema.Schema
	strict bool
}

// checkCall returns the call's arguments as the caller gets them.
func (p *Plan) checkCall(call inference.Call) (string, error) {
	check, offered := p.arguments[call.Name]
	if !offered {
		return "", fmt.Errorf("it calls %.140q, which is not a function on offer", call.Name)
	}
	arguments, err := call.Arguments, check.schema.Validate(call.Arguments)
	if err != nil && !check.strict {
		arguments, err = check.schema.Tolerate(call.Arguments)
	}
	if err == nil && !strings.HasPrefix(strings.TrimSpace(arguments), "{") {
		err = errors.New("they are not a JSON object")
	}
	if err != nil {
		return "", fmt.Errorf("the arguments of %q break its schema: %w", call.Name, err)
	}
	return arguments, nil
}
