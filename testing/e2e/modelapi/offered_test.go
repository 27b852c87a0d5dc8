package modelapi

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func decode(text []byte) any {
	value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	return value
}

func sameJSON(a, b string) bool { return reflect.DeepEqual(decode([]byte(a)), decode([]byte(b))) }

// eachMember visits the members of every object in a JSON value.
func eachMember(value any, visit func(name string, value any)) {
	switch value := value.(type) {
	case object:
		for name, member := range value {
			visit(name, member)
			eachMember(member, visit)
		}
	case []any:
		for _, item := range value {
			eachMember(item, visit)
		}
	}
}

var standsFor = regexp.MustCompile(`^Stands for ("(?:[^"\\]|\\.)*")\.`)

// inOfferedNames writes a value as a model would that has read the schema, with any stand-ins for names.
func inOfferedNames(value string, schema json.RawMessage) string {
	eachMember(decode(schema), func(name string, member any) {
		property, _ := member.(object)
		description, _ := property["description"].(string)
		if match := standsFor.FindStringSubmatch(description); match != nil {
			value = strings.ReplaceAll(value, match[1]+":", `"`+name+`":`)
		}
	})
	return value
}

// wholeSchema is a tool's schema, which Firefly repeats in the description if Codex would cut it down.
func wholeSchema(tool scripted.Tool) json.RawMessage {
	if _, repeated, ok := strings.Cut(tool.Description, "The arguments must match this JSON Schema: "); ok {
		return json.RawMessage(repeated)
	}
	return tool.Schema
}

// offeredSchema compiles what the model was shown, which fails if a reference leads nowhere.
func offeredSchema(t *testing.T, tool scripted.Tool) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(func(string) (jsonschema.Regexp, error) { return regexp.MustCompile(""), nil })
	assert.NoError(t, compiler.AddResource("test:///tool", decode(wholeSchema(tool))))
	compiled, err := compiler.Compile("test:///tool")
	if err != nil {
		t.Fatalf("the model got the schema %s: %v", wholeSchema(tool), err)
	}
	return compiled
}

// expectWhole fails unless the model was shown every property, description and allowed value of a schema.
func expectWhole(t *testing.T, sent string, tool scripted.Tool) {
	t.Helper()
	offeredSchema(t, tool)
	var shown strings.Builder
	eachMember(decode(wholeSchema(tool)), func(name string, value any) {
		text, _ := value.(string)
		values, _ := json.Marshal(value)
		if name == "enum" {
			text = string(values)
		}
		shown.WriteString("\n" + name + "\n" + text)
	})
	expect := func(text string) {
		if !strings.Contains(shown.String(), text) {
			t.Errorf("%s lost %q:\n%.2000s", tool.Name, text, wholeSchema(tool))
		}
	}
	eachMember(decode([]byte(sent)), func(name string, value any) {
		switch value := value.(type) {
		case string:
			if name == "description" || name == "pattern" {
				expect(value)
			}
		case []any:
			if values, _ := json.Marshal(value); name == "enum" {
				expect(string(values))
			}
		case object:
			for property := range value {
				// A property may itself be called "properties", and then these are keywords.
				if _, isSchema := value[property].(object); name == "properties" && isSchema {
					expect(property)
				}
			}
		}
	})
}
