package schema

import (
	"slices"
	"strings"
)

// wholeKey is the definition that keeps a root which no provider takes.
const wholeKey = "all_arguments"

// flatten replaces a root that combines schemas with one that lists all their properties.
// The old root becomes a definition, so that the model still sees all of it.
func flatten(root object) object {
	definitions, _ := root.get("$defs").(object)
	key := wholeKey
	for definitions.get(key) != nil {
		key += "_"
	}
	whole, _ := rewrite(root, func(s object) object {
		return repoint(s, func(steps []string) []string {
			if len(steps) > 0 && (steps[0] == "$defs" || steps[0] == "definitions") {
				return steps
			}
			return append([]string{"$defs", key}, steps...)
		})
	}).(object)
	flat := slices.DeleteFunc(slices.Clone(whole), func(m member) bool { return !slices.Contains([]string{"$id", "$defs", "definitions"}, m.name) })
	whole = whole.without("$id", "$defs", "definitions")
	definitions, _ = flat.get("$defs").(object)
	flat = flat.with("$defs", definitions.with(key, whole))

	f := flattener{root: flat, seen: map[string]bool{pointerTo("$defs", key): true}, variants: map[string][]any{}}
	required := f.gather(whole)
	properties := object{}
	for _, name := range f.names {
		if variants := f.variants[name]; len(variants) == 1 {
			properties = append(properties, member{name, variants[0]})
		} else {
			properties = append(properties, member{name, object{{"anyOf", variants}}})
		}
	}
	description, _ := whole.get("description").(string)
	description = strings.TrimSpace(description + "\nThe arguments together must match " + pointerTo("$defs", key) + ".")
	return slices.Concat(object{{"type", "object"}, {"description", description}, {"properties", properties}, {"required", append([]any{}, required...)}}, flat)
}

type flattener struct {
	root     any
	seen     map[string]bool
	names    []string
	variants map[string][]any
}

// gather notes the properties of a schema and of those that it combines, and returns those that every valid value has.
func (f *flattener) gather(node any) (required []any) {
	s, _ := node.(object)
	properties, _ := s.get("properties").(object)
	for _, property := range properties {
		f.note(property)
	}
	own, _ := s.get("required").([]any)
	all, _ := s.get("allOf").([]any)
	if reference, ok := s.get("$ref").(string); ok && !f.seen[reference] {
		f.seen[reference] = true
		all = append(slices.Clip(all), resolve(f.root, reference))
	}
	lists := [][]any{own}
	for _, part := range all {
		lists = append(lists, f.gather(part))
	}
	lists = append(lists, f.gatherChoice(s.get("anyOf")), f.gatherChoice(s.get("oneOf")))
	listed := map[any]bool{}
	for _, name := range slices.Concat(lists...) {
		if !listed[name] {
			required, listed[name] = append(required, name), true
		}
	}
	return required
}

func (f *flattener) gatherChoice(node any) (common []any) {
	branches, _ := node.([]any)
	for i, branch := range branches {
		required := f.gather(branch)
		if i == 0 {
			common = required
		}
		common = slices.DeleteFunc(slices.Clone(common), func(name any) bool { return !slices.Contains(required, name) })
	}
	return common
}

func (f *flattener) note(property member) {
	key := encode(object{property})
	if f.seen[key] {
		return
	}
	if f.seen[key] = true; f.variants[property.name] == nil {
		f.names = append(f.names, property.name)
	}
	f.variants[property.name] = append(f.variants[property.name], property.value)
}
