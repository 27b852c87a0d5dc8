// Package jsonparts cuts JSON that is known to be valid into its parts, which are slices of the text.
//
// encoding/json would scan a long prompt twice more, and copy it, at each level of nesting.
package jsonparts

import (
	"bytes"
	"encoding/json"
	"iter"
)

// Elements yields the values of an array.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		depth, start := 0, 0
		for i := 0; i < len(array); i++ {
			switch c := array[i]; {
			case c == '"':
				i = ClosingQuote(array, i)
			case c == '{' || c == '[':
				if depth++; depth == 1 {
					start = i + 1
				}
			case depth == 1 && (c == ',' || c == '}' || c == ']'):
				if part := bytes.TrimSpace(array[start:i]); len(part) == 0 || !yield(part) {
					return
				}
				start = i + 1
			case c == '}' || c == ']':
				depth--
			}
		}
	}
}

// Members yields the names and values of an object.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for member := range Elements(object) {
			end := ClosingQuote(member, 0) + 1
			if !yield(String(member[:end]), bytes.TrimLeft(member[end:], ": \t\r\n")) {
				return
			}
		}
	}
}

// IsObject reports whether a value is an object.
func IsObject(value []byte) bool { return bytes.HasPrefix(value, []byte("{")) }

// Member returns an object's first member of that name. It returns nil if there is none, or the value is no object.
func Member(value []byte, name string) []byte {
	if IsObject(value) {
		for found, member := range Members(value) {
			if found == name {
				return member
			}
		}
	}
	return nil
}

// String returns the text of a string.
func String(quoted []byte) (text string) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1])
	}
	_ = json.Unmarshal(quoted, &text) // it is valid
	return text
}

// ClosingQuote returns where the string that begins at a quote ends. If the text is not valid, that may be the end of the text.
func ClosingQuote(text []byte, quote int) int {
	for {
		between, _, found := bytes.Cut(text[quote+1:], []byte(`"`))
		quote += 1 + len(between)
		if backslashes := len(between) - len(bytes.TrimRight(between, `\`)); !found || backslashes%2 == 0 {
			return quote
		}
	}
}
