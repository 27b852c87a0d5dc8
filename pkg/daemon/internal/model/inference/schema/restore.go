package schema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Restore turns an answer to the [Schema.Strict] form into one that conforms to
// the schema itself, or says why it cannot. Text that conforms is not changed.
func (s *Schema) Restore(text string) (string, error) {
	value, err := parse(text)
	if err != nil {
		return "", err
	}
	if validate(s.compiled, value) == nil {
		return text, nil
	}
	if wrapper, _ := value.(object); len(wrapper) == 1 && wrapper[0].name == wrapperKey && !declares(s.compiled, wrapperKey) {
		value = wrapper[0].value
	}
	value = dropNulls([]*jsonschema.Schema{s.compiled}, value)
	if err := validate(s.compiled, value); err != nil {
		return "", err
	}
	return encode(value), nil
}

// declares reports whether the schema is that of one object, with this property.
func declares(s *jsonschema.Schema, name string) bool {
	for seen := map[*jsonschema.Schema]bool{}; s != nil && !seen[s]; {
		seen[s] = true
		if s.Properties[name] != nil {
			return true
		}
		if s.Ref == nil && len(s.AllOf) == 1 {
			s = s.AllOf[0]
		} else {
			s = s.Ref
		}
	}
	return false
}

// dropNulls removes each null that stands for an optional property left out.
func dropNulls(schemas []*jsonschema.Schema, value any) any {
	switch value := value.(type) {
	case []any:
		var items []*jsonschema.Schema
		for _, s := range expand(schemas) {
			items = append(items, itemSchema(s))
		}
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = dropNulls(items, item)
		}
		return kept
	case object:
		candidates := slices.DeleteFunc(expand(schemas), func(s *jsonschema.Schema) bool { return !resembles(s, value) })
		kept := object{}
		for _, m := range value {
			var properties []*jsonschema.Schema
			for _, s := range candidates {
				if property := s.Properties[m.name]; property != nil {
					properties = append(properties, property)
				}
			}
			takesNull := func(s *jsonschema.Schema) bool { return s.Validate(nil) == nil }
			if m.value != nil || len(properties) == 0 || slices.ContainsFunc(properties, takesNull) {
				kept = append(kept, member{m.name, dropNulls(properties, m.value)})
			}
		}
		return kept
	}
	return value
}

// expand adds every schema that may describe the same value, once.
func expand(schemas []*jsonschema.Schema) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	seen := map[*jsonschema.Schema]bool{}
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; s != nil && !seen[s] {
			seen[s] = true
			all, queue = append(all, s), append(queue, alternatives(s)...)
		}
	}
	return all
}

// resembles tells the branches of a union apart by their constant properties.
func resembles(s *jsonschema.Schema, value object) bool {
	return !slices.ContainsFunc(value, func(m member) bool {
		property := s.Properties[m.name]
		return m.value != nil && property != nil && (property.Const != nil || property.Enum != nil) &&
			validate(property, m.value) != nil
	})
}
