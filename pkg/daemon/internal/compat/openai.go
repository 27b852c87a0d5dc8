package compat

import (
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// The parameters in this file are written alike in Chat Completions and Responses,
// except that the former wraps each in a member named after its type. An Unwrap
// bridges that difference.

// Unwrap returns the object that holds the fields of o, whose type is kind.
type Unwrap func(o Object, kind string) Object

// Flat is the [Unwrap] for parameters that are not wrapped.
func Flat(o Object, _ string) Object { return o }

// Effort reads a reasoning effort.
func Effort(o Object, name string) string {
	return o.Keyword(name, inference.Efforts()...)
}

// Function reads the definition of a function. Its "strict" changes nothing,
// since arguments are always checked.
func Function(o Object) inference.Function {
	return inference.Function{Name: o.Required("name"), Description: o.String("description"), Parameters: o.RawObject("parameters")}
}

// Tools reads "tools", which must all be functions.
func Tools(body Object, unwrap Unwrap) []inference.Function {
	var functions []inference.Function
	for tool := range body.Children("tools") {
		functions = append(functions, Function(functionOf(tool, unwrap)))
	}
	return functions
}

// UnsupportedTool refuses a tool by its type.
func UnsupportedTool(tool Object, kind string) {
	tool.Unsupported("type", "%.64q is not supported: Firefly hosts no tools, so declare a function with a JSON schema and run it yourself", kind)
}

func functionOf(tool Object, unwrap Unwrap) Object {
	if kind := tool.Keyword("type"); kind != "function" && kind != "" {
		UnsupportedTool(tool, kind)
	}
	return unwrap(tool, "function")
}

// ToolChoice reads a choice in any of its forms: a mode, one function, or a list of those allowed.
func ToolChoice(body Object, name string, unwrap Unwrap) inference.ToolChoice {
	if body.IsString(name) {
		return inference.ToolChoice{Mode: choiceMode(body, name)}
	}
	choice := body.Child(name)
	if !choice.Present() {
		return inference.ToolChoice{}
	}
	if choice.Keyword("type") != "allowed_tools" {
		return inference.ToolChoice{Mode: inference.ChoiceRequired, Names: []string{functionOf(choice, unwrap).Required("name")}}
	}
	allowed := unwrap(choice, "allowed_tools")
	result := inference.ToolChoice{Mode: choiceMode(allowed, "mode")}
	for tool := range allowed.Children("tools") {
		result.Names = append(result.Names, functionOf(tool, unwrap).Required("name"))
	}
	if len(result.Names) == 0 {
		allowed.Invalid("tools", `must name at least one function; to allow none, set %s to "none"`, name)
	}
	return result
}

func choiceMode(o Object, name string) inference.ChoiceMode {
	if mode := o.Keyword(name, "auto", "none", "required"); mode != "auto" {
		return inference.ChoiceMode(mode)
	}
	return inference.ChoiceAuto
}

// OutputFormat reads the format of an answer. It returns nil for plain text.
func OutputFormat(format Object, unwrap Unwrap) *inference.Format {
	if !format.Present() {
		return nil
	}
	format.Required("type")
	switch format.Keyword("type", "text", "json_object", "json_schema") {
	case "json_object":
		return &inference.Format{}
	case "json_schema":
		fields := unwrap(format, "json_schema")
		fields.Require("schema")
		return &inference.Format{Name: fields.String("name"), Description: fields.String("description"), Schema: fields.RawObject("schema")}
	default:
		return nil
	}
}

// NoLogprobs is why log probabilities are refused.
const NoLogprobs = "the CLIs report no log probabilities"
