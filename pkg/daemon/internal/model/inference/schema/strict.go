package schema

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The size limits of OpenAI's strict mode, the narrower of the two providers'.
const (
	strictDepth      = 10
	strictProperties = 5000
	strictEnumValues = 1000
	strictCharacters = 120_000
)

// wrapperKey holds an answer whose schema's root is not an object.
const wrapperKey = "value"

// Strict returns the schema as strict mode takes it: the root an object, every
// object closed, and every property required, the optional ones being nullable.
// A constraint that strict mode lacks moves into the description. The result is
// nil for what it cannot express at all, such as a map or a value of any type.
// Verbatim says that an answer in this form needs no [Schema.Restore].
func (s *Schema) Strict() (_ json.RawMessage, verbatim bool) {
	a := adapter{source: modernize(s.source), names: map[string]string{}}
	root := a.adapt(a.rootTarget(), 1)
	if root.get("type") != "object" {
		root, a.altered = closedObject(object{{wrapperKey, root}}), true
	}
	var definitions object
	for i := 0; i < len(a.references) && !a.failed; i++ {
		reference := a.references[i]
		definitions = append(definitions, member{a.names[reference], a.adapt(resolve(a.source, reference), 1)})
	}
	if len(definitions) > 0 {
		root = append(root, member{"$defs", definitions})
	}
	if a.failed || a.properties > strictProperties || a.enumValues > strictEnumValues || a.characters > strictCharacters {
		return nil, false
	}
	return json.RawMessage(encode(root)), !a.altered
}

type adapter struct {
	source any
	// references are those met so far, and names their definitions' new names.
	references []string
	names      map[string]string

	properties, enumValues, characters int
	failed, altered                    bool
}

func (a *adapter) fail() object {
	a.failed = true
	return nil
}

// rootTarget looks through a root that only refers to a definition.
func (a *adapter) rootTarget() any {
	root, _ := a.source.(object)
	if reference, ok := root.get("$ref").(string); ok && root.get("properties") == nil {
		return resolve(a.source, reference)
	}
	return a.source
}

func (a *adapter) adapt(node any, depth int) object {
	source, ok := node.(object)
	if !ok || depth > strictDepth {
		return a.fail()
	}
	adapted, used := a.shape(source, depth)
	description, _ := source.get("description").(string)
	var unmet object
	for _, keyword := range source {
		switch {
		case slices.Contains(used, keyword.name) || isAnnotation(keyword.name):
		case adapted.get("type") != nil && strictTakes(keyword):
			adapted = append(adapted, keyword)
		default:
			unmet = append(unmet, keyword)
		}
	}
	if len(unmet) > 0 {
		rule := encode(unmet)
		// The rule would point at definitions that the model never sees.
		a.failed = a.failed || strings.Contains(rule, `"$ref"`) || unmet.get("properties") != nil
		description = strings.TrimSpace(description + "\nAlso: " + rule)
	}
	if description == "" {
		return adapted
	}
	if adapted.get("$ref") != nil || adapted.get("description") != nil {
		adapted = object{{"anyOf", []any{adapted}}}
	}
	return append(adapted, member{"description", description})
}

// shape adapts the keywords that give a value its structure, and names them.
func (a *adapter) shape(source object, depth int) (adapted object, used []string) {
	if reference, ok := source.get("$ref").(string); ok {
		return object{{"$ref", "#/$defs/" + a.define(reference)}}, []string{"$ref"}
	}
	if source.get("properties") == nil {
		if all, _ := source.get("allOf").([]any); len(all) == 1 {
			return a.adapt(all[0], depth), []string{"allOf"}
		}
		for _, keyword := range []string{"anyOf", "oneOf"} {
			if branches, ok := source.get(keyword).([]any); ok {
				return a.union(branches, depth), []string{keyword, "type"}
			}
		}
	}
	for _, keyword := range source {
		switch keyword.name {
		case "const":
			return a.enum([]any{keyword.value}), []string{"const", "type"}
		case "enum":
			values, _ := keyword.value.([]any)
			return a.enum(values), []string{"enum", "type"}
		}
	}
	return a.typed(source, depth), []string{"type", "properties", "required", "additionalProperties", "items"}
}

func (a *adapter) define(reference string) string {
	if _, known := a.names[reference]; !known {
		a.references = append(a.references, reference)
		a.names[reference] = "d" + strconv.Itoa(len(a.references))
	}
	return a.names[reference]
}

func (a *adapter) union(branches []any, depth int) object {
	adapted := make([]any, len(branches))
	for i, branch := range branches {
		adapted[i] = a.adapt(branch, depth)
	}
	return object{{"anyOf", adapted}}
}

func (a *adapter) enum(values []any) object {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			a.characters += len(value)
		case object, []any:
			return a.fail()
		}
	}
	if a.enumValues += len(values); len(values) == 0 {
		return a.fail()
	}
	return object{{"type", typeOf(values)}, {"enum", values}}
}

func (a *adapter) typed(source object, depth int) object {
	kind := source.get("type")
	if kind == nil && source.get("properties") != nil {
		kind = "object"
	}
	kinds, several := kind.([]any)
	if !several {
		kinds = []any{kind}
	}
	if kind == nil {
		return a.fail()
	}
	adapted := object{{"type", kind}}
	if slices.Contains(kinds, "object") {
		adapted = append(adapted, closedObject(a.members(source, depth))[1:]...)
	}
	if slices.Contains(kinds, "array") {
		a.failed = a.failed || source.get("prefixItems") != nil
		adapted = append(adapted, member{"items", a.adapt(source.get("items"), depth+1)})
	}
	return adapted
}

func (a *adapter) members(source object, depth int) object {
	properties, _ := source.get("properties").(object)
	extra := source.get("additionalProperties")
	extraSchema, _ := extra.(object)
	if len(extraSchema) > 0 || len(properties) == 0 && extra != false ||
		source.get("patternProperties") != nil || source.get("allOf") != nil {
		return a.fail()
	}
	required := map[any]bool{}
	names, _ := source.get("required").([]any)
	for _, name := range names {
		required[name] = true
	}
	adapted := make(object, len(properties))
	for i, property := range properties {
		value := a.adapt(property.value, depth+1)
		if !required[property.name] {
			value, a.altered = object{{"anyOf", []any{value, object{{"type", "null"}}}}}, true
		}
		delete(required, property.name)
		adapted[i] = member{property.name, value}
		a.characters += len(property.name)
	}
	a.properties += len(properties)
	a.failed = a.failed || len(required) > 0
	return adapted
}

// closedObject is the schema of an object with exactly these properties. Its type comes first.
func closedObject(properties object) object {
	names := make([]any, len(properties))
	for i, property := range properties {
		names[i] = property.name
	}
	return object{{"type", "object"}, {"properties", properties}, {"required", names}, {"additionalProperties", false}}
}

func isAnnotation(keyword string) bool {
	return slices.Contains([]string{"$schema", "$id", "$comment", "$defs", "definitions", "title", "description", "discriminator"}, keyword)
}

// strictTakes reports whether both providers enforce a constraint as it stands.
func strictTakes(keyword member) bool {
	switch keyword.name {
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems":
		_, isNumber := keyword.value.(json.Number)
		return isNumber
	case "pattern":
		// Constrained decoding, like RE2, has no lookaround and no backreference.
		source, _ := keyword.value.(string)
		_, err := regexp.Compile(source)
		return err == nil && !strings.Contains(strings.ReplaceAll(source, "(?:", ""), "(?")
	}
	return false
}
