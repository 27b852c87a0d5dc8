package scripted

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	_ "image/gif"  // registers a format that both services take
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"maps"
	"regexp"
	"slices"
	"strings"

	_ "golang.org/x/image/webp" // likewise
)

// rule is one reason for which a real service refuses a request of the form Wire.
type rule[Wire any] struct {
	name string
	// source is the vendor's page, or the public report, that the rule and its message come from.
	source string
	check  func(Wire) *refusal
}

// refusal is a service's answer to a request that breaks a rule.
type refusal struct {
	status int
	body   object
}

// Refusal records a request that broke a rule.
type Refusal struct {
	Rule, Source string
	// Body is what the service would have answered.
	Body string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("the scripted model refused a request by the rule %q (%s): %.500s", r.Rule, r.Source, r.Body)
}

// TakeRefusals returns the requests refused since it was last called. A CLI may hide a refusal
// by asking again with less, so a suite fails if any is left at its end.
func (m *Model) TakeRefusals() []Refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.refusals
	m.refusals = nil
	return taken
}

// enforce refuses a request by the first rule that it breaks, and reports whether it broke none.
func enforce[Wire any](m *Model, rules []rule[Wire], wire Wire, out channel) bool {
	for _, r := range rules {
		refused := r.check(wire)
		if refused == nil {
			continue
		}
		if !m.opts.Forget {
			m.mu.Lock()
			m.refusals = append(m.refusals, Refusal{r.name, r.source, encode(refused.body)})
			m.mu.Unlock()
		}
		out.whole(refused.status, refused.body)
		return false
	}
	return true
}

// identifier matches the characters that both services allow in a function's name.
var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// decodeSchema gives nil for anything but an object.
func decodeSchema(text json.RawMessage) (schema object) {
	_ = json.Unmarshal(text, &schema)
	return schema
}

// findInSchema returns the first problem in a schema or any schema inside it. Path leads there.
func findInSchema(schema object, path []string, problem func(schema object, path []string) string) string {
	if found := problem(schema, path); found != "" {
		return found
	}
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		inner := subschemas(keyword, schema[keyword])
		for _, step := range slices.Sorted(maps.Keys(inner)) {
			child, isObject := inner[step].(object)
			if !isObject {
				continue
			}
			next := append(slices.Clip(path), keyword)
			if step != "" {
				next = append(next, step)
			}
			if found := findInSchema(child, next, problem); found != "" {
				return found
			}
		}
	}
	return ""
}

// subschemas returns the schemas under a keyword, by name or index.
func subschemas(keyword string, value any) object {
	inner := object{}
	switch keyword {
	case "properties", "$defs", "definitions", "patternProperties":
		inner, _ = value.(object)
	case "items", "additionalProperties", "not":
		inner[""] = value
	case "anyOf", "oneOf", "allOf", "prefixItems":
		list, _ := value.([]any)
		for i, item := range list {
			inner[fmt.Sprint(i)] = item
		}
	}
	return inner
}

func hasAny(schema object, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return schema[keyword] != nil })
}

func hasType(schema object, kind string) bool {
	kinds, _ := schema["type"].([]any)
	return schema["type"] == kind || slices.Contains(kinds, any(kind))
}

// readImage returns the size and the true media type of an image in base64. The type is empty for anything else.
func readImage(data string) (size image.Config, mediaType string) {
	raw, _ := base64.StdEncoding.DecodeString(data)
	size, format, err := image.DecodeConfig(bytes.NewReader(raw))
	if err != nil {
		return size, ""
	}
	return size, "image/" + format
}

// verbatim is [encode] without the escapes for HTML, which a CLI does not make.
func verbatim(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was JSON, or is a string
	return strings.TrimSuffix(text.String(), "\n")
}
