package schema_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
)

func compile(t *testing.T, text string) *schema.Schema {
	t.Helper()
	compiled, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return compiled
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func TestSchemaLoadsNoFileOrURL(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{"type":"string"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	for _, keyword := range []string{"$ref", "$dynamicRef", "$schema"} {
		for _, address := range []string{"file://" + file, server.URL} {
			_, err := schema.Compile(fmt.Appendf(nil, `{%q:%q}`, keyword, address))
			wantError(t, err, "loads no file or URL")
		}
	}
	_, err := schema.Compile(fmt.Appendf(nil, `{"$ref":%q}`, file))
	wantError(t, err, "loads no file or URL")
}

func TestValidate(t *testing.T) {
	for _, c := range []struct{ schema, good, bad, problem string }{
		{`{"format":"uri"}`, `"https://example.com"`, `"see the site"`, "not valid uri"},
		{`{"pattern":"^(?!x)\\p{L}+$"}`, `"né雪"`, `"xé"`, "does not match"},
		{`{"pattern":"^(?P<id>\\d+)$"}`, `"12"`, `"a"`, "does not match"},
		{`{"items":[{"type":"string"}]}`, `["a"]`, `[1]`, "at '/0': got number, want string"},
		{`{"minimum":0,"exclusiveMinimum":true}`, `1`, `0`, "exclusiveMinimum"},
		{`{"const":9007199254740993}`, `9007199254740993`, `9007199254740992`, "value must be"},
		{`{"type":"number"}`, `1e300`, `1e999999999`, "out of range"},
		{`{}`, `{"a":1}`, `{"a":1,"a":2}`, `"a" twice`},
		{`{}`, `{}`, `{} and more`, "not JSON"},
	} {
		compiled := compile(t, c.schema)
		if err := compiled.Validate(c.good); err != nil {
			t.Errorf("%s refuses %s: %v", c.schema, c.good, err)
		}
		wantError(t, compiled.Validate(c.bad), c.problem)
	}
}

func TestSlowPatternFailsEvenUnderNot(t *testing.T) {
	err := compile(t, `{"not":{"pattern":"^(a+)+$"}}`).Validate(`"` + strings.Repeat("a", 60) + `!"`)
	wantError(t, err, "took more than")
}

func TestMultiplyingReferencesAreRefused(t *testing.T) {
	definitions := []string{`"d0":{}`}
	for i := range 40 {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i+1, i))
	}
	_, err := schema.Compile([]byte(`{"properties":{"a":{"$ref":"#/$defs/d40"}},"$defs":{` + strings.Join(definitions, ",") + `}}`))
	wantError(t, err, "expand to more than")
}

const person = `{"type":"object","properties":{"why":{"type":"string","description":"First.","minLength":2},` +
	`"home":{"$ref":"#/$defs/place"},"boss":{"type":["string","null"]}},"required":["why"],` +
	`"$defs":{"place":{"properties":{"zip":{"type":"string","pattern":"^\\d+$"},"url":{"type":"string","format":"uri"}},"required":["zip"]}}}`

func TestStrictForm(t *testing.T) {
	const inexpressible = ""
	for source, want := range map[string]string{
		person: `{"type":"object","properties":{"why":{"type":"string","description":"First.\nAlso: {\"minLength\":2}"},` +
			`"home":{"anyOf":[{"$ref":"#/$defs/d1"},{"type":"null"}]},"boss":{"anyOf":[{"type":["string","null"]},{"type":"null"}]}},` +
			`"required":["why","home","boss"],"additionalProperties":false,"$defs":{"d1":{"type":"object","properties":{` +
			`"zip":{"type":"string","pattern":"^\\d+$"},"url":{"anyOf":[{"type":"string","description":"Also: {\"format\":\"uri\"}"},{"type":"null"}]}},` +
			`"required":["zip","url"],"additionalProperties":false}}}`,
		`{"oneOf":[{"const":"a"},{"type":"integer","minimum":1}]}`: `{"type":"object","properties":{"value":{"anyOf":[` +
			`{"type":"string","enum":["a"]},{"type":"integer","minimum":1}]}},"required":["value"],"additionalProperties":false}`,
		`{"type":"array","items":{"$ref":"#"}}`: `{"type":"object","properties":{"value":{"type":"array","items":{"$ref":"#/$defs/d1"}}},` +
			`"required":["value"],"additionalProperties":false,"$defs":{"d1":{"type":"array","items":{"$ref":"#/$defs/d1"}}}}`,
		`{"type":"object"}`: inexpressible,
		`{"type":"object","additionalProperties":{"type":"string"}}`:    inexpressible,
		`{"properties":{"any":{}}}`:                                     inexpressible,
		`{"properties":{"a":{"type":"string"}},"required":["b"]}`:       inexpressible,
		`{"type":"array","prefixItems":[{"type":"null"}],"items":true}`: inexpressible,
	} {
		strict, _ := compile(t, source).Strict()
		got := string(strict)
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
		if got != inexpressible {
			compile(t, got)
		}
	}
}

func TestRestore(t *testing.T) {
	const union = `{"type":"array","items":{"anyOf":[` +
		`{"type":"object","properties":{"k":{"const":"a"},"n":{"type":["integer","null"]}},"required":["k","n"]},` +
		`{"type":"object","properties":{"k":{"const":"b"},"n":{"type":"integer"}},"required":["k"]}]}}`
	for _, c := range []struct{ schema, answer, want string }{
		{person, `{"why":"<b>","home":{"zip":"1","url":null},"boss":null}`, `{"why":"<b>","home":{"zip":"1"},"boss":null}`},
		{person, `{ "why": "as written" }`, `{ "why": "as written" }`},
		{union, `{"value":[{"k":"a","n":null},{"k":"b","n":null}]}`, `[{"k":"a","n":null},{"k":"b"}]`},
		{`{"type":"number"}`, `{"value":1.10}`, `1.10`},
		{`{"properties":{"value":{"type":"string"}},"type":"object"}`, `{"value":null}`, `{}`},
	} {
		if got, err := compile(t, c.schema).Restore(c.answer); got != c.want {
			t.Errorf("%s gives %s (%v), want %s", c.answer, got, err, c.want)
		}
	}
	for answer, problem := range map[string]string{
		`{"why":null}`: "missing property 'why'",
		`{"why":"x"}`:  "minLength",
		`{"why":"ok","home":{"zip":"1","url":"no uri"}}`: "at '/home/url'",
	} {
		_, err := compile(t, person).Restore(answer)
		wantError(t, err, problem)
	}
}
