package schema

import (
	"slices"
	"strings"
)

// modernize writes a schema of any draft in draft 2020-12, the only one that Anthropic takes.
func modernize(source any) any {
	return rewrite(source, func(s object) object {
		s = repoint(s, func(steps []string) []string { return modernSteps(source, steps) })
		s = modernBound(modernBound(s, "exclusiveMinimum", "minimum"), "exclusiveMaximum", "maximum")
		return modernIdentity(modernDependencies(modernTuple(s)))
	})
}

// modernSteps renames the keywords that a pointer passes through.
func modernSteps(node any, steps []string) []string {
	for i := 0; i < len(steps); i++ {
		keyword := steps[i]
		_, isTuple := child(node, "items").([]any)
		switch {
		case isTuple && keyword == "items":
			steps[i] = "prefixItems"
		case isTuple && keyword == "additionalItems":
			steps[i] = "items"
		case keyword == "dependencies":
			steps[i] = "dependentSchemas"
		}
		if node = child(node, keyword); holding(keyword) == holdsNamed && i+1 < len(steps) {
			i++ // a name, and no keyword
			node = child(node, steps[i])
		}
	}
	return steps
}

func modernBound(s object, exclusive, inclusive string) object {
	switch flag, isDraft4 := s.get(exclusive).(bool); {
	case !isDraft4:
		return s
	case flag && s.get(inclusive) != nil:
		return s.with(exclusive, s.get(inclusive)).without(inclusive)
	}
	return s.without(exclusive)
}

func modernTuple(s object) object {
	if places, isTuple := s.get("items").([]any); isTuple {
		rest := s.get("additionalItems")
		if s = s.without("items"); len(places) > 0 {
			s = s.with("prefixItems", places)
		}
		if rest != nil {
			s = s.with("items", rest)
		}
	}
	return s.without("additionalItems")
}

func modernDependencies(s object) object {
	dependencies, _ := s.get("dependencies").(object)
	for _, dependency := range dependencies {
		keyword := "dependentSchemas"
		if _, isNames := dependency.value.([]any); isNames {
			keyword = "dependentRequired"
		}
		known, _ := s.get(keyword).(object)
		s = s.with(keyword, slices.Clone(known).with(dependency.name, dependency.value))
	}
	return s.without("dependencies")
}

func modernIdentity(s object) object {
	for _, keyword := range []string{"id", "$id"} {
		id, _ := s.get(keyword).(string)
		if anchor, isAnchor := strings.CutPrefix(id, "#"); isAnchor {
			// Generators also write a schema's own pointer here, which says nothing.
			if s = s.without(keyword); anchor != "" && !strings.Contains(anchor, "/") {
				s = s.with("$anchor", anchor)
			}
		}
	}
	if reference := s.get("$recursiveRef"); reference != nil {
		s = s.with("$ref", reference)
	}
	return s.without("$schema", "id", "$recursiveRef", "$recursiveAnchor")
}
