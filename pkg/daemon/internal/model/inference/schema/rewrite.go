package schema

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// holds says how a keyword's value holds other schemas.
type holds int

const (
	holdsNone holds = iota
	// holdsSome is one schema or a list of them.
	holdsSome
	holdsNamed
)

func holding(keyword string) holds {
	switch keyword {
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema":
		return holdsSome
	case "properties", "patternProperties", "dependencies", "dependentSchemas", "$defs", "definitions":
		return holdsNamed
	}
	return holdsNone
}

// rewrite returns a copy of a schema in which change has replaced every schema that is an
// object, the innermost first. Change owns what it is given.
func rewrite(node any, change func(object) object) any {
	switch node := node.(type) {
	case []any:
		list := make([]any, len(node))
		for i, item := range node {
			list[i] = rewrite(item, change)
		}
		return list
	case object:
		copied := slices.Clone(node)
		for i, keyword := range copied {
			switch named, isObject := keyword.value.(object); {
			case holding(keyword.name) == holdsSome:
				copied[i].value = rewrite(keyword.value, change)
			case holding(keyword.name) == holdsNamed && isObject:
				named = slices.Clone(named)
				for j := range named {
					named[j].value = rewrite(named[j].value, change)
				}
				copied[i].value = named
			}
		}
		return change(copied)
	}
	return node
}

// pointerSteps splits a reference that is a JSON pointer into the same schema.
func pointerSteps(reference string) (steps []string, ok bool) {
	pointer, err := url.PathUnescape(reference)
	steps = strings.Split(pointer, "/")
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	return steps[1:], err == nil && steps[0] == "#"
}

func pointerTo(steps ...string) string {
	escaped := []string{"#"}
	for _, step := range steps {
		escaped = append(escaped, url.PathEscape(strings.NewReplacer("~", "~0", "/", "~1").Replace(step)))
	}
	return strings.Join(escaped, "/")
}

func child(node any, step string) any {
	if list, ok := node.([]any); ok {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			return list[i]
		}
	}
	parent, _ := node.(object)
	return parent.get(step)
}

// resolve follows a JSON pointer. It gives nil for any other reference.
func resolve(root any, reference string) any {
	steps, ok := pointerSteps(reference)
	if !ok {
		return nil
	}
	for _, step := range steps {
		root = child(root, step)
	}
	return root
}

// repoint has a schema's reference follow its target, whose steps move changes.
func repoint(s object, move func(steps []string) []string) object {
	reference, _ := s.get("$ref").(string)
	if steps, ok := pointerSteps(reference); ok {
		if moved := move(slices.Clone(steps)); !slices.Equal(moved, steps) {
			return s.with("$ref", pointerTo(moved...))
		}
	}
	return s
}

// with sets a member, in its place if it has one. It may change o.
func (o object) with(name string, value any) object {
	if i := slices.IndexFunc(o, func(m member) bool { return m.name == name }); i >= 0 {
		o[i].value = value
		return o
	}
	return append(o, member{name, value})
}

// without removes members. It may change o.
func (o object) without(names ...string) object {
	return slices.DeleteFunc(o, func(m member) bool { return slices.Contains(names, m.name) })
}

// withoutNulls drops the keywords that a generator wrote as null for "not set".
func withoutNulls(s object) object {
	return slices.DeleteFunc(s, func(m member) bool { return m.value == nil && m.name != "const" && m.name != "default" })
}

// withLocalReference mends a reference such as "/$defs/A", whose generator left out the "#".
func withLocalReference(root any, s object) object {
	if reference, _ := s.get("$ref").(string); strings.HasPrefix(reference, "/") && resolve(root, "#"+reference) != nil {
		return s.with("$ref", "#"+reference)
	}
	return s
}

// Keywords returns the keywords that a schema uses anywhere, with repeats.
func Keywords(text []byte) (keywords []string) {
	source, _ := parse(string(text))
	rewrite(source, func(s object) object {
		for _, keyword := range s {
			keywords = append(keywords, keyword.name)
		}
		return s
	})
	return keywords
}
