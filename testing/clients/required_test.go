package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// lacksRequired names the members that an SDK's type marks as required and that
// the JSON which it was parsed from does not have. The Go SDKs forgive that,
// but those of other languages are made from the same specification, and do not.
func lacksRequired(parsed interface{ RawJSON() string }) error {
	return lacking(reflect.ValueOf(parsed), json.RawMessage(parsed.RawJSON()), reflect.TypeOf(parsed).Name())
}

func lacking(value reflect.Value, raw json.RawMessage, path string) error {
	var problems []error
	var members map[string]json.RawMessage
	var elements []json.RawMessage
	switch {
	case value.Kind() == reflect.Slice && json.Unmarshal(raw, &elements) == nil && len(elements) == value.Len():
		for i, element := range elements {
			problems = append(problems, lacking(value.Index(i), element, fmt.Sprintf("%s[%d]", path, i)))
		}
	case value.Kind() == reflect.Struct && json.Unmarshal(raw, &members) == nil && members != nil:
		value = variant(value)
		for field, held := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if member, ok := members[name]; ok {
				problems = append(problems, lacking(held, member, path+"."+name))
			} else if strings.Contains(field.Tag.Get("api"), "required") {
				problems = append(problems, fmt.Errorf("%s lacks %q", path, name))
			}
		}
	}
	return errors.Join(problems...)
}

// variant returns the alternative that a union holds, or else value itself.
func variant(value reflect.Value) reflect.Value {
	if asAny := value.MethodByName("AsAny"); asAny.IsValid() {
		if held := asAny.Call(nil)[0]; !held.IsNil() {
			return held.Elem()
		}
	}
	return value
}
