package compat

import (
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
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
	return o.Keyword(name, api.Efforts()...)
}

// Function reads the definition of a function.
func Function(o Object) inference.Function {
	return inference.Function{Name: o.Required("name"), Description: o.String("description"), Parameters: o.RawObject("parameters"), Strict: o.Bool("strict", false)}
}

// IsWebSearch reports whether a tool's type is that of a search which the vendor would run. Clients
// offer one unasked, so it is left out and not refused.
func IsWebSearch(kind string) bool { return strings.HasPrefix(kind, "web_search") }

// NoWebSearch is why a request that forces one is refused.
const NoWebSearch = "forces a web search, and Firefly hosts no tools; declare a search function and run it yourself"

// UnsupportedTool refuses a tool by its type.
func UnsupportedTool(tool Object, kind string) {
	tool.Unsupported("type", "%.64q is not supported: Firefly hosts no tools, so declare a function with a JSON schema and run it yourself", kind)
}

// ToolChoice reads a choice in any of its forms: a mode, one function, or a list of those allowed.
// NameOf returns the function that a mention of a tool stands for.
func ToolChoice(body Object, name string, unwrap Unwrap, nameOf func(tool Object) string) inference.ToolChoice {
	if body.IsString(name) {
		return inference.ToolChoice{Mode: choiceMode(body, name)}
	}
	choice := body.Child(name)
	if !choice.Present() {
		return inference.ToolChoice{}
	}
	if kind := choice.Keyword("type"); IsWebSearch(kind) {
		body.Unsupported(name, NoWebSearch)
	} else if kind != "allowed_tools" {
		return inference.ToolChoice{Mode: inference.ChoiceRequired, Names: []string{nameOf(choice)}}
	}
	allowed := unwrap(choice, "allowed_tools")
	result := inference.ToolChoice{Mode: choiceMode(allowed, "mode")}
	searches := false
	for tool := range allowed.Children("tools") {
		if IsWebSearch(tool.Keyword("type")) {
			searches = true
		} else {
			result.Names = append(result.Names, nameOf(tool))
		}
	}
	switch {
	case len(result.Names) > 0:
	case searches && result.Mode == inference.ChoiceRequired:
		body.Unsupported(name, NoWebSearch)
	case searches:
		result.Mode = inference.ChoiceNone
	default:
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
