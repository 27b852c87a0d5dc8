package schema

import (
	"encoding/json"
	"slices"
	"strings"
)

// RenameProperties gives each property of a draft 2020-12 schema the name that rename returns.
// A renamed property's description says what it stands for.
func RenameProperties(text json.RawMessage, rename func(string) string) json.RawMessage {
	source, err := parse(string(text))
	if err != nil {
		return text
	}
	return json.RawMessage(encode(rewrite(source, func(s object) object {
		for i, keyword := range s {
			switch keyword.name {
			case "properties", "dependentSchemas", "dependentRequired":
				s[i].value = renameMembers(keyword, rename)
			case "required":
				s[i].value = renameAll(keyword.value, rename)
			}
		}
		return repoint(s, func(steps []string) []string { return renameSteps(steps, rename) })
	})))
}

func renameMembers(keyword member, rename func(string) string) object {
	members, _ := keyword.value.(object)
	renamed := make(object, len(members))
	for i, m := range members {
		renamed[i] = member{rename(m.name), renameAll(m.value, rename)}
		if s, ok := m.value.(object); ok && keyword.name == "properties" && renamed[i].name != m.name {
			description, _ := s.get("description").(string)
			renamed[i].value = s.with("description", strings.TrimSpace("Stands for "+encode(m.name)+". "+description))
		}
	}
	return renamed
}

// renameAll renames a list of names, and leaves any other value.
func renameAll(value any, rename func(string) string) any {
	names, isList := value.([]any)
	if !isList {
		return value
	}
	names = slices.Clone(names)
	for i, name := range names {
		if name, ok := name.(string); ok {
			names[i] = rename(name)
		}
	}
	return names
}

func renameSteps(steps []string, rename func(string) string) []string {
	for i := 1; i < len(steps); i++ {
		keyword := steps[i-1]
		if keyword == "properties" || keyword == "dependentSchemas" {
			steps[i] = rename(steps[i])
		}
		if holding(keyword) == holdsNamed {
			i++ // the step is a name, and no keyword
		}
	}
	return steps
}
