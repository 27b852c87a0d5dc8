package schema

import (
	"encoding/json"
	"errors"
	"slices"
)

// Parameters returns the schema as both providers take it for a function's arguments: in draft
// 2020-12, with a root that is a plain object and lists its properties, even if none.
func (s *Schema) Parameters() (json.RawMessage, error) {
	root, ok := rewrite(modernize(s.source), explicit).(object)
	kinds, _ := root.get("type").([]any)
	if kind := root.get("type"); !ok || kind != nil && kind != "object" && !slices.Contains(kinds, "object") {
		return nil, errors.New(`its "type" must be "object"`)
	}
	if slices.ContainsFunc(root, func(m member) bool {
		return slices.Contains([]string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"}, m.name)
	}) {
		root = flatten(root)
	}
	if root = root.with("type", "object"); root.get("properties") == nil {
		root = root.with("properties", object{})
	}
	return json.RawMessage(encode(root)), nil
}

// explicit says what Codex would otherwise guess, which is that any such value is a string.
// OpenAI also refuses an array that does not describe its items.
func explicit(s object) object {
	properties, _ := s.get("properties").(object)
	for i, property := range properties {
		if property.value == true {
			properties[i].value = object{}
		}
	}
	if value := s.get("const"); s.get("type") == nil && s.get("$ref") == nil {
		values, _ := s.get("enum").([]any)
		if value != nil {
			values = []any{value}
		}
		if kind := typeOf(values); kind != nil {
			s = s.with("type", kind)
		}
	}
	kinds, _ := s.get("type").([]any)
	if s.get("type") != "array" && !slices.Contains(kinds, "array") {
		return s
	}
	if places, _ := s.get("prefixItems").([]any); s.get("items") == false && s.get("maxItems") == nil {
		s = s.with("maxItems", len(places))
	}
	if _, described := s.get("items").(object); !described {
		s = s.with("items", object{})
	}
	return s
}

// typeOf returns the "type" that admits some values: a name, a list of names, or nil for no values.
func typeOf(values []any) any {
	var kinds []any
	for _, value := range values {
		kind := "null"
		switch value.(type) {
		case string:
			kind = "string"
		case json.Number:
			kind = "number"
		case bool:
			kind = "boolean"
		case object:
			kind = "object"
		case []any:
			kind = "array"
		}
		if !slices.Contains(kinds, any(kind)) {
			kinds = append(kinds, kind)
		}
	}
	switch len(kinds) {
	case 0:
		return nil
	case 1:
		return kinds[0]
	}
	return kinds
}
