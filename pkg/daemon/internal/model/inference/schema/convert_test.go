package schema_test

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestParametersAreInTheFormThatBothProvidersTake(t *testing.T) {
	property := func(text string) string { return `{"type":"object","properties":{"a":` + text + `}}` }
	for sent, want := range map[string]string{
		`{"$schema":"http://json-schema.org/draft-07/schema#","required":null,"properties":null}`: `{"type":"object","properties":{}}`,
		property(`{"minimum":1,"exclusiveMinimum":true,"maximum":2,"exclusiveMaximum":false}`):    property(`{"exclusiveMinimum":1,"maximum":2}`),
		property(`{"type":"array","items":[{},{"$ref":"#/properties/a/items/0"}],"additionalItems":false}`): property(
			`{"type":"array","prefixItems":[{},{"$ref":"#/properties/a/prefixItems/0"}],"items":{},"maxItems":2}`),
		property(`{"dependencies":{"b":["c"],"d":{}}}`): property(`{"dependentRequired":{"b":["c"]},"dependentSchemas":{"d":{}}}`),
		property(`{"const":3}`):                         property(`{"const":3,"type":"number"}`),
		// Data is not a schema, whatever it looks like.
		property(`{"default":{"items":[1],"id":null}}`): property(`{"default":{"items":[1],"id":null}}`),
		`{"oneOf":[{"properties":{"k":{"type":"string"},"a":{}},"required":["k","a"]},{"properties":{"k":{"$ref":"#"}},"required":["k"]}]}`: `{"type":"object",` +
			`"description":"The arguments together must match #/$defs/all_arguments.",` +
			`"properties":{"k":{"anyOf":[{"type":"string"},{"$ref":"#/$defs/all_arguments"}]},"a":{}},"required":["k"],"$defs":{"all_arguments":` +
			`{"oneOf":[{"properties":{"k":{"type":"string"},"a":{}},"required":["k","a"]},{"properties":{"k":{"$ref":"#/$defs/all_arguments"}},"required":["k"]}]}}}`,
	} {
		compiled, err := schema.Compile([]byte(sent))
		assert.NoError(t, err)
		if got, err := compiled.Parameters(); string(got) != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", sent, got, err, want)
		}
	}
}

func TestOnlyIntegersThatWouldBeRoundedAreQuoted(t *testing.T) {
	for sent, want := range map[string]string{
		`{"a": [9007199254740993, -123456789012345678901234567890, 1]}`: `{"a":["9007199254740993","-123456789012345678901234567890",1]}`,
		`{"a": 9007199254740991, "b": 0.12345678901234567890}`:          `{"a": 9007199254740991, "b": 0.12345678901234567890}`,
		`not JSON 9007199254740993`:                                     `not JSON 9007199254740993`,
	} {
		if got := schema.QuoteLongIntegers(sent); got != want {
			t.Errorf("%s became %s, want %s", sent, got, want)
		}
	}
}
