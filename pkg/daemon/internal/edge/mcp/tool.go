package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
)

// The arguments that this package reads or sets itself.
const (
	idArgument      = "id"
	limitArgument   = "limit"
	timeoutArgument = "timeout_seconds"
	offsetArgument  = "text_offset"
)

// tool is an operation as MCP presents it. Its arguments are the twin's parameters and its body's fields, side by side.
type tool struct {
	ops.Operation
	twin *huma.Operation
	// parameters are the twin's, by the name of their argument.
	parameters map[string]*huma.Param
	definition *mcp.Tool
	// getter shows the thing that this tool acts on, if any tool does.
	getter *tool
}

func newTool(operation ops.Operation, document *huma.OpenAPI) *tool {
	t := &tool{Operation: operation, twin: findTwin(document, operation.Name), parameters: map[string]*huma.Param{}}
	for _, parameter := range t.twin.Parameters {
		t.parameters[strings.ReplaceAll(strings.ToLower(parameter.Name), "-", "_")] = parameter
	}
	schemas := document.Components.Schemas
	t.definition = &mcp.Tool{
		Name:         "bridge_" + operation.Name,
		Description:  operation.Summary + ".",
		InputSchema:  encode(t.input(schemas)),
		OutputSchema: encode(t.output(schemas)),
		Annotations:  annotations(operation.Effect),
	}
	return t
}

func findTwin(document *huma.OpenAPI, name string) *huma.Operation {
	for _, path := range document.Paths {
		for _, twin := range []*huma.Operation{path.Get, path.Post, path.Put, path.Patch, path.Delete} {
			if twin != nil && twin.OperationID == name {
				return twin
			}
		}
	}
	panic("REST has not mounted the operation " + name)
}

func (t *tool) reads() bool { return t.Effect == ops.Reads }
func (t *tool) pages() bool { return t.reads() && t.parameters[limitArgument] != nil }
func (t *tool) waits() bool { return t.reads() && t.parameters[timeoutArgument] != nil }

func annotations(effect ops.Effect) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{
		ReadOnlyHint:    effect == ops.Reads,
		IdempotentHint:  effect != ops.Starts,
		DestructiveHint: new(effect == ops.Destroys),
		// Only work that is set going reaches beyond Firefly's own state.
		OpenWorldHint: new(effect == ops.Starts),
	}
}

func (t *tool) input(schemas huma.Registry) *huma.Schema {
	input := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}, AdditionalProperties: false}
	if t.twin.RequestBody != nil {
		body := inline(t.twin.RequestBody.Content["application/json"].Schema, schemas, false)
		maps.Copy(input.Properties, body.Properties)
		maps.DeleteFunc(input.Properties, func(name string, _ *huma.Schema) bool { return slices.Contains(t.NotInTool, name) })
		input.Required = slices.Clone(body.Required)
	}
	for _, name := range slices.Sorted(maps.Keys(t.parameters)) {
		input.Properties[name] = inline(t.parameters[name].Schema, schemas, false)
		if t.parameters[name].Required {
			input.Required = append(input.Required, name)
		}
	}
	if t.pages() {
		input.Properties[limitArgument].Description = fmt.Sprintf("Most items to return; %d by default, and fewer if they are large.", defaultPage)
	}
	if t.waits() {
		input.Properties[timeoutArgument].Description = fmt.Sprintf("Longest wait; at most %d is waited, so call again to go on.", maxWaitSeconds)
	}
	if t.reads() {
		input.Properties[offsetArgument] = &huma.Schema{Type: huma.TypeInteger, Minimum: new(0.0), Description: "Where to go on in a text that was cut."}
	}
	return input
}

func (t *tool) output(schemas huma.Registry) *huma.Schema {
	return inline(t.twin.Responses[strconv.Itoa(t.twin.DefaultStatus)].Content["application/json"].Schema, schemas, true)
}

// inline copies a schema with its references resolved, since a tool's must stand
// alone. An open one allows more fields, as a host that outlives an upgrade needs.
func inline(schema *huma.Schema, schemas huma.Registry, open bool) *huma.Schema {
	if schema == nil {
		return nil
	}
	copied := *schema
	if schema.Ref != "" {
		copied = *schemas.SchemaFromRef(schema.Ref)
		copied.Description = schema.Description
	}
	if copied.Type != huma.TypeString {
		copied.Format = "" // those of numbers are OpenAPI's own
	}
	copied.Items = inline(copied.Items, schemas, open)
	copied.Properties = maps.Clone(copied.Properties)
	for name, property := range copied.Properties {
		copied.Properties[name] = inline(property, schemas, open)
	}
	if values, ok := copied.AdditionalProperties.(*huma.Schema); ok {
		copied.AdditionalProperties = inline(values, schemas, open)
	} else if open {
		copied.AdditionalProperties = nil
	}
	return &copied
}

// encode is for values that are made of JSON's own types, which cannot fail.
func encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	// A model reads this, and code is full of the characters that would be escaped.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(text.Bytes())
}
