package responses

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// The types of tool that the caller runs.
const (
	functionTool = "function"
	customTool   = "custom"
	searchTool   = "tool_search"
)

// defaultNamespace holds the tools that have no other, so their names need no prefix.
const defaultNamespace = "functions"

// freeformParameters offer a custom tool, whose input is any text, as a function.
const freeformParameters = `{"type":"object","properties":{"input":{"type":"string","description":"The tool's whole input, as plain text."}},"required":["input"]}`

// origin is a tool as the caller declared it. Behind the gateway every tool is a function, with one flat name.
type origin struct {
	Type      string `json:"type"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// InInput says that an input item declared it, so that it belongs to the conversation.
	InInput bool `json:"in_input,omitempty"`
}

// flatName is the tool's name as a function.
func (o origin) flatName() string {
	if o.Namespace == "" || o.Namespace == defaultNamespace {
		return cmp.Or(o.Name, o.Type)
	}
	flat := o.Namespace + "__" + o.Name
	if !inference.IsFunctionName(flat) {
		return inference.Alias(flat)
	}
	return flat
}

// origins has, by flat name, each tool that is not a plain function among the request's tools.
type origins map[string]origin

func (all origins) of(name string) origin {
	return cmp.Or(all[name], origin{Type: functionTool, Name: name})
}

// toolset gathers the tools of a request.
type toolset struct {
	functions []inference.Function
	origins   origins
	// searches says that a web search was left out.
	searches bool
	// places has the index of each function.
	places map[string]int
	limit  int
}

// read adds the tools in a member of o. Place has what they all share.
func (t *toolset) read(o compat.Object, place origin, preface string) {
	for tool := range o.Children("tools") {
		from := place
		from.Type, from.Name = cmp.Or(tool.Keyword("type"), functionTool), tool.String("name")
		switch {
		case from.Type == functionTool:
			t.add(tool, from, compat.Function(tool), preface)
		case from.Type == customTool:
			t.add(tool, from, freeform(tool), preface)
		case from.Type == searchTool && tool.Keyword("execution") == "client":
			t.add(tool, from, inference.Function{Description: tool.String("description"), Parameters: tool.RawObject("parameters")}, preface)
		case from.Type == "namespace" && place.Namespace == "":
			t.read(tool, origin{Namespace: tool.Required("name"), InInput: place.InInput}, tool.String("description"))
		case from.Type == searchTool, compat.IsWebSearch(from.Type): // every tool is offered from the start, so none needs finding
			t.searches = t.searches || from.Type != searchTool
			tool.IgnoreTool(from.Type)
		default:
			compat.UnsupportedTool(tool, from.Type)
		}
	}
}

func (t *toolset) add(tool compat.Object, from origin, function inference.Function, preface string) {
	if function.Name = from.flatName(); preface != "" {
		function.Description = strings.TrimSpace(preface + "\n\n" + function.Description)
	}
	if earlier := t.origins.of(function.Name); t.has(function.Name) && earlier.Name != from.Name {
		tool.Invalid("name", "would be offered as %q, as another tool is; rename one of them", function.Name)
	}
	if t.put(from, function); len(t.functions) > t.limit {
		tool.Fail("name", api.CodeLimitExceeded, "is past the limit of %d tools; send fewer, or raise limits.functions", t.limit)
	}
}

func (t *toolset) has(name string) bool {
	_, known := t.places[name]
	return known
}

// put lets an input item declare a tool anew. A repeat among the request's own tools is left for the engine to refuse.
func (t *toolset) put(from origin, function inference.Function) {
	if from != (origin{Type: functionTool, Name: function.Name}) {
		t.origins[function.Name] = from
	}
	if from.InInput && t.has(function.Name) {
		t.functions[t.places[function.Name]] = function
		return
	}
	t.places[function.Name], t.functions = len(t.functions), append(t.functions, function)
}

func freeform(tool compat.Object) inference.Function {
	description := tool.String("description")
	if format := tool.Child("format"); format.Keyword("type") == "grammar" {
		description += "\n\nThe input must match this " + format.String("syntax") + " grammar:\n" + format.String("definition")
	}
	description += "\n\nHere this tool is a function: put its raw input, unchanged, in the argument \"input\"."
	return inference.Function{Name: tool.Required("name"), Description: strings.TrimSpace(description), Parameters: json.RawMessage(freeformParameters)}
}

// freeformArguments are the arguments of a custom tool's function.
type freeformArguments struct {
	Input string `json:"input"`
}

// mentioned returns the flat name of the tool that a call or a tool choice names.
func mentioned(o compat.Object) string {
	if strings.HasPrefix(o.Keyword("type"), searchTool) {
		return searchTool
	}
	return origin{Namespace: o.String("namespace"), Name: o.Required("name")}.flatName()
}

// chosen is [mentioned] for a tool choice, which may name a tool that the vendor would run.
func chosen(tool compat.Object) string {
	if kind := tool.Keyword("type"); !slices.Contains([]string{"", functionTool, customTool, searchTool}, kind) {
		compat.UnsupportedTool(tool, kind)
	}
	return mentioned(tool)
}
