package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/testing/surface"
)

// twins returns every operation as a tool, which knows its route too, whether or not hosts are offered it.
func twins() ([]*tool, *huma.OpenAPI) {
	operations := ops.New(ops.Config{})
	document := rest.New(operations).OpenAPI()
	var tools []*tool
	for _, operation := range operations.Table() {
		tools = append(tools, newTool(operation, document))
	}
	return tools, document
}

func TestSurfaceOfRoutes(t *testing.T) {
	tools, document := twins()
	var facts surface.Facts
	for _, tool := range tools {
		addAuthority(&facts, tool.twin.Method+" "+tool.twin.Path, tool.Operation)
	}
	for _, path := range document.Paths {
		for _, operation := range []*huma.Operation{path.Get, path.Post, path.Put, path.Patch, path.Delete} {
			if operation != nil {
				addRoute(&facts, operation, document.Components.Schemas)
			}
		}
	}
	for name, schema := range document.Components.Schemas.Map() {
		for field, property := range schema.Properties {
			facts.Addf("schema %s .%s %s", name, field, typeOf(property))
		}
		for _, field := range schema.Required {
			facts.Addf("schema %s .%s is always there", name, field)
		}
	}
	surface.Check(t, "routes", facts)
}

func addAuthority(facts *surface.Facts, name string, operation ops.Operation) {
	for _, scope := range operation.Scopes {
		facts.Addf("%s admits %s", name, scope)
	}
	facts.Addf("%s is open to tokens: %t", name, !operation.ControlOnly)
}

func addRoute(facts *surface.Facts, operation *huma.Operation, schemas huma.Registry) {
	route := operation.Method + " " + operation.Path
	facts.Addf("%s is %s", route, operation.OperationID)
	for status, response := range operation.Responses {
		for media, content := range response.Content {
			if status != "default" {
				facts.Addf("%s answers %s %s %s", route, status, media, typeOf(content.Schema))
			}
		}
	}
	var required []string
	for _, parameter := range operation.Parameters {
		addInput(facts, fmt.Sprint(route, " ", parameter.In, " ", parameter.Name), parameter.Schema)
		if parameter.Required {
			required = append(required, parameter.Name)
		}
	}
	if operation.RequestBody != nil {
		body := inline(operation.RequestBody.Content["application/json"].Schema, schemas, false)
		for name, field := range body.Properties {
			addInput(facts, route+" body "+name, field)
		}
		required = append(required, body.Required...)
	}
	// One line for all, since a further one would break callers.
	facts.Addf("%s requires %v", route, slices.Sorted(slices.Values(required)))
}

// addInput puts the bounds in the line of the type, so that a new one is a change.
func addInput(facts *surface.Facts, name string, schema *huma.Schema) {
	bounds, _ := json.Marshal(&huma.Schema{ // numbers and text always encode
		Default: schema.Default, Pattern: schema.Pattern, Minimum: schema.Minimum, Maximum: schema.Maximum,
		MinLength: schema.MinLength, MaxLength: schema.MaxLength, MinItems: schema.MinItems, MaxItems: schema.MaxItems,
	})
	facts.Addf("%s %s %s", name, typeOf(schema), strings.TrimPrefix(string(bounds), "{}"))
	for _, choice := range schema.Enum {
		facts.Addf("%s may be %v", name, choice)
	}
}

func typeOf(schema *huma.Schema) string {
	values, isMap := schema.AdditionalProperties.(*huma.Schema)
	switch {
	case schema.Ref != "":
		return schema.Ref[strings.LastIndexByte(schema.Ref, '/')+1:]
	case schema.Items != nil:
		return "list of " + typeOf(schema.Items)
	case isMap:
		return "map of " + typeOf(values)
	case schema.Format == "date-time":
		return "time"
	case schema.Type == "":
		return "any"
	}
	return schema.Type
}

func TestSurfaceOfTools(t *testing.T) {
	tools, document := twins()
	var facts surface.Facts
	for _, tool := range tools {
		if !tool.Tool {
			continue
		}
		name, input := tool.definition.Name, tool.input(document.Components.Schemas)
		facts.Addf("%s is %s", name, tool.Route)
		facts.Addf("%s only reads: %t", name, tool.definition.Annotations.ReadOnlyHint)
		facts.Addf("%s requires %v", name, slices.Sorted(slices.Values(input.Required)))
		for argument, schema := range input.Properties {
			addInput(&facts, name+" argument "+argument, schema)
		}
	}
	surface.Check(t, "tools", facts)
}

const operationsIntroduction = `# Routes and MCP tools

Each operation is a route under ` + "`/v1/bridge`" + ` and, where a tool is named, an [MCP](mcp.md) tool. A caller needs one of
the listed scopes, or ` + "`owner`" + `. Starting or continuing an agent or host job, on any route, also needs ` + "`jobs:submit`" + `.
A tool takes the path's parameters and the inputs below as its arguments, with
` + "`idempotency_key`" + ` for the header. An input in bold is required.

` + "`GET /v1/bridge/openapi.json`" + ` has the fields of each reply. See also the [conventions and events](api.md), and the
[model APIs](model-apis.md).

## Shared inputs

These inputs mean the same in each operation that lists them as shared. A list answers with its items in ` + "`data`" + `. To get the
next page, pass its ` + "`next_cursor` as `after`" + `, until the cursor is null.
`

// sharedInputs are described once, above the operations.
func sharedInputs() []string { return []string{"after", "limit", "Idempotency-Key"} }

func TestSurfaceOfOperationsIsInTheManual(t *testing.T) {
	tools, document := twins()
	byNoun := map[string][]*tool{}
	for _, tool := range tools {
		noun := strings.Split(tool.Route, "/")[1]
		byNoun[noun] = append(byNoun[noun], tool)
	}
	var page strings.Builder
	shared := map[string]string{}
	for _, noun := range slices.Sorted(maps.Keys(byNoun)) {
		fmt.Fprintf(&page, "\n## %s\n", noun)
		for _, tool := range byNoun[noun] {
			describeOperation(&page, tool, document.Components.Schemas, shared)
		}
	}
	var rows strings.Builder
	for _, name := range sharedInputs() {
		rows.WriteString(shared[name])
	}
	surface.Page(t, "operations", operationsIntroduction+surface.Header("Input", "In", "Type", "Meaning")+rows.String()+page.String())
}

// describeOperation only names a shared input, and keeps its row in shared. One that differs from that row gets its own.
func describeOperation(page *strings.Builder, t *tool, schemas huma.Registry, shared map[string]string) {
	reply := t.twin.Responses[fmt.Sprint(t.twin.DefaultStatus)].Content["application/json"].Schema
	fmt.Fprintf(page, "\n### `%s`\n\n%s. Answers %d with `%s`.\n\n", t.Route, surface.Prose(t.Summary), t.twin.DefaultStatus, typeOf(reply))
	if t.ControlOnly {
		page.WriteString("Control socket only.")
	} else {
		fmt.Fprintf(page, "Scopes: %s.", surface.Code(t.Scopes...))
	}
	if t.Tool {
		fmt.Fprintf(page, " Tool: `%s`.", t.definition.Name)
	}
	var rows, names []string
	for _, parameter := range t.twin.Parameters {
		name, row := parameter.Name, inputRow(parameter.Name, parameter.In, parameter.Required, parameter.Schema)
		if slices.Contains(sharedInputs(), name) && cmp.Or(shared[name], row) == row {
			shared[name], names = row, append(names, name)
		} else if parameter.In != "path" {
			rows = append(rows, row)
		}
	}
	if len(names) > 0 {
		fmt.Fprintf(page, " [Shared inputs](#shared-inputs): %s.", surface.Code(names...))
	}
	if t.twin.RequestBody != nil {
		body := inline(t.twin.RequestBody.Content["application/json"].Schema, schemas, false)
		for _, name := range slices.Sorted(maps.Keys(body.Properties)) {
			rows = append(rows, inputRow(name, "body", slices.Contains(body.Required, name), body.Properties[name]))
		}
	}
	if page.WriteByte('\n'); len(rows) > 0 {
		page.WriteString(surface.Header("Input", "In", "Type", "Meaning") + strings.Join(rows, ""))
	}
}

func inputRow(name, in string, required bool, schema *huma.Schema) string {
	if name = surface.Code(name); required {
		name = "**" + name + "**"
	}
	var choices []string
	for _, choice := range schema.Enum {
		choices = append(choices, fmt.Sprint(choice))
	}
	kind := typeOf(schema)
	if len(choices) > 0 {
		kind = surface.Code(choices...)
	}
	return surface.Row(name, in, kind, surface.Prose(schema.Description))
}
