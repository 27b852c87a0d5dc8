package jsonparts_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/internal/jsonparts"
)

// rebuild decodes a value by its parts.
func rebuild(t *testing.T, text []byte) any {
	switch text[0] {
	case '{':
		object := map[string]any{}
		for name, value := range jsonparts.Members(text) {
			object[name] = rebuild(t, value)
		}
		return object
	case '[':
		array := []any{}
		for value := range jsonparts.Elements(text) {
			array = append(array, rebuild(t, value))
		}
		return array
	case '"':
		return jsonparts.String(text)
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("the part %q is no value: %v", text, err)
	}
	return value
}

func FuzzPartsAreThoseOfEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[ ]`, `[[],{},[[1]],""]`, `{"a":"","b":"\\","c":"\\\"\""}`, " {\r\n\t\"a\" : [ 1 , {\"b\":null} ] , \"c\" : \"d\" } ",
		`{"a":1,"a":null}`, `{"":-1.5e3,":":":","],{":"},["}`, `{"\u0061\n":"\ud83d\ude00 \ud83d \ude00\ud83d\u0041 \"\\\/ 雪"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want any
		if !utf8.Valid(text) || json.Unmarshal(text, &want) != nil {
			return
		}
		if got := rebuild(t, bytes.TrimSpace(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("read %q as %v, want %v", text, got, want)
		}
	})
}

func TestAMemberIsFoundOnlyAtTheTopOfAnObject(t *testing.T) {
	for text, want := range map[string]string{`{"b":{"a":1},"a":[2]}`: `[2]`, `{"b":{"a":1}}`: ``, `["a",1]`: ``, `"a"`: ``, ``: ``} {
		if got := jsonparts.Member([]byte(text), "a"); string(got) != want {
			t.Errorf("found %q in %s, want %q", got, text, want)
		}
	}
}
