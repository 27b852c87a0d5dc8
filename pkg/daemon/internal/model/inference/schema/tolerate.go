package schema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Tolerate checks the arguments of a function that is not strict, and returns them as its caller
// takes them. "format" is only a hint. A null stays where OpenAPI's "nullable" allows it, and
// is removed from any other optional property.
func (s *Schema) Tolerate(text string) (string, error) {
	value, err := parse(text)
	if err != nil {
		return "", err
	}
	tolerant := s.tolerant()
	if validate(tolerant, value) == nil {
		return text, nil
	}
	value = dropNulls([]*jsonschema.Schema{tolerant}, value)
	if err := validate(tolerant, value); err != nil {
		return "", err
	}
	return encode(value), nil
}

func (s *Schema) compileTolerant(draft *jsonschema.Draft) *jsonschema.Schema {
	tolerant, err := compile(rewrite(s.source, func(node object) object { return withNull(node.without("format")) }), draft)
	if err != nil { // a reference led into something that withNull has moved
		return s.compiled
	}
	return tolerant
}

// withNull has a schema that is "nullable" take null. Draft 4 has no "if", so that is not used.
func withNull(s object) object {
	if s.get("nullable") != true {
		return s
	}
	null := object{{"type", "null"}}
	if s.get("$ref") != nil || s.get("allOf") != nil || s.get("anyOf") != nil || s.get("oneOf") != nil || s.get("const") != nil {
		return object{{"anyOf", []any{s, null}}}
	}
	if kind, ok := s.get("type").(string); ok && kind != "null" {
		s = s.with("type", []any{kind, "null"})
	}
	if values, ok := s.get("enum").([]any); ok && !slices.Contains(values, nil) {
		s = s.with("enum", append(slices.Clip(values), nil))
	}
	return s
}
