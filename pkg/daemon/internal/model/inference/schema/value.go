package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// maxExponent keeps a number such as 1e999999999, which the validator would
// write out in full, from taking all memory.
const maxExponent = 1000

// object is a JSON object that keeps its order. A model writes properties in
// the schema's order, and callers rely on that to make it reason first.
type object []member

type member struct {
	name  string
	value any
}

func (o object) get(name string) any {
	for _, member := range o {
		if member.name == name {
			return member.value
		}
	}
	return nil
}

// parse reads one JSON value, with objects as object and numbers as json.Number.
func parse(text string) (any, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	return parseValue(tokens)
}

func parseValue(tokens *json.Decoder) (any, error) {
	token, err := tokens.Token()
	switch token {
	case json.Delim('{'):
		return parseObject(tokens)
	case json.Delim('['):
		return parseArray(tokens)
	}
	if number, ok := token.(json.Number); ok {
		if _, digits, ok := strings.Cut(strings.ToLower(string(number)), "e"); ok {
			if exponent, err := strconv.Atoi(digits); err != nil || exponent > maxExponent || exponent < -maxExponent {
				return nil, fmt.Errorf("the number %.40s is out of range", number)
			}
		}
	}
	return token, err
}

// parseObject refuses a repeated name, since parsers differ on which value counts.
func parseObject(tokens *json.Decoder) (any, error) {
	members, seen := object{}, map[string]bool{}
	for tokens.More() {
		token, err := tokens.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string)
		if seen[name] {
			return nil, fmt.Errorf("it has the key %.100q twice", name)
		}
		seen[name] = true
		value, err := parseValue(tokens)
		if err != nil {
			return nil, err
		}
		members = append(members, member{name, value})
	}
	_, err := tokens.Token()
	return members, err
}

func parseArray(tokens *json.Decoder) (any, error) {
	items := []any{}
	for tokens.More() {
		item, err := parseValue(tokens)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := tokens.Token()
	return items, err
}

// unordered gives the form that the validator takes.
func unordered(value any) any {
	switch value := value.(type) {
	case object:
		members := make(map[string]any, len(value))
		for _, member := range value {
			members[member.name] = unordered(member.value)
		}
		return members
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = unordered(item)
		}
		return items
	}
	return value
}

func encode(value any) string {
	var out bytes.Buffer
	encodeTo(&out, value)
	return out.String()
}

func encodeTo(out *bytes.Buffer, value any) {
	switch value := value.(type) {
	case object:
		out.WriteByte('{')
		for i, member := range value {
			separate(out, i)
			encodeTo(out, member.name)
			out.WriteByte(':')
			encodeTo(out, member.value)
		}
		out.WriteByte('}')
	case []any:
		out.WriteByte('[')
		for i, item := range value {
			separate(out, i)
			encodeTo(out, item)
		}
		out.WriteByte(']')
	default:
		scalars := json.NewEncoder(out)
		scalars.SetEscapeHTML(false)
		if scalars.Encode(value) == nil {
			out.Truncate(out.Len() - len("\n"))
		}
	}
}

func separate(out *bytes.Buffer, index int) {
	if index > 0 {
		out.WriteByte(',')
	}
}
