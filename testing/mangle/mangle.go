// Package mangle helps fuzz tests past the JSON syntax check, at which most
// changes to bytes end. A fuzzer's bytes choose edits that keep a text well formed.
package mangle

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const (
	// editBytes choose a place, with two bytes, and what to put there.
	editBytes = 3
	maxEdits  = 8
	// seedEdits is how many edited copies of each text a plain go test tries.
	seedEdits = 20
)

// Seed gives a fuzz test, whose arguments are a text and its edits, each text as it is and with some fixed edits.
func Seed(f *testing.F, texts ...string) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range texts {
		f.Add(text, []byte{})
		for n := range seedEdits {
			edits := make([]byte, editBytes*(1+n%3))
			for i := range edits {
				edits[i] = byte(random.UintN(256))
			}
			f.Add(text, edits)
		}
	}
}

// JSON returns text with values removed, repeated, swapped or made odd. A text that is not JSON is left as it is.
func JSON(text string, edits []byte) string {
	var root any
	if len(edits) < editBytes || json.Unmarshal([]byte(text), &root) != nil {
		return text
	}
	for edit := range slices.Chunk(edits[:min(len(edits), maxEdits*editBytes)], editBytes) {
		if len(edit) == editBytes {
			all := places(root, nil, func(value any) { root = value })
			all[(int(edit[0])<<8|int(edit[1]))%len(all)].change(int(edit[2]), all)
		}
	}
	return encode(root)
}

// Lines is [JSON] for a JSON array that stands for a stream, and returns a line for each item.
func Lines(array string, edits []byte) []string {
	var items []json.RawMessage
	if array = JSON(array, edits); json.Unmarshal([]byte(array), &items) != nil {
		return strings.Split(array, "\n")
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = string(item)
	}
	return lines
}

// Array joins lines for [Lines].
func Array(lines ...string) string { return "[" + strings.Join(lines, ",") + "]" }

// place is one value in a document.
type place struct {
	value       any
	set         func(any)
	remove, add func()
}

func places(value any, remove func(), set func(any)) []place {
	all := []place{{value: value, set: set, remove: remove}}
	switch parent := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			all = append(all, places(parent[key], func() { delete(parent, key) }, func(v any) { parent[key] = v })...)
		}
	case []any:
		for i, item := range parent {
			inside := places(item, func() { set(slices.Delete(parent, i, i+1)) }, func(v any) { parent[i] = v })
			inside[0].add = func() { set(slices.Insert(parent, i, clone(item))) }
			all = append(all, inside...)
		}
	}
	return all
}

func (p place) change(choice int, all []place) {
	odd := []any{
		nil, true, 0, -1, 1.5, 2e12, 1e308, json.Number("9223372036854775808"),
		"", " ", "..", "../up", "a\x00\n\x1b\u2028🦊", strings.Repeat("long ", 1000),
		[]any{}, []any{nil}, []any{clone(p.value)}, map[string]any{}, encode(p.value),
	}
	switch {
	case choice%4 == 0 && p.add != nil:
		p.add()
	case choice%4 == 1 && p.remove != nil:
		p.remove()
	case choice%4 == 2:
		p.set(clone(all[choice/4*len(all)/64].value))
	default:
		p.set(odd[choice/4%len(odd)])
	}
}

func encode(value any) string {
	text, _ := json.Marshal(value) // it holds only what JSON can
	return string(text)
}

func clone(value any) (copied any) {
	_ = json.Unmarshal([]byte(encode(value)), &copied)
	return copied
}
