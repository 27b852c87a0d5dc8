package idempotency

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Encode returns the body that a key is bound to, for a request that has been decoded.
//
// Its hash is stored, so it must be the same in every release. It is the request as
// JSON, less the fields that are not set, whatever their tags say. A type can
// therefore gain a field without turning the repeat of an older request into a conflict.
func Encode(request any) ([]byte, error) { return json.Marshal(setPart(reflect.ValueOf(request))) }

// alwaysEncoded names the fields that stored hashes include even when they are not
// set. It is part of the stored format: never add to it or take from it.
func alwaysEncoded(t reflect.Type) []string {
	switch t {
	case reflect.TypeFor[api.SubmitJob]():
		return []string{"prompt"}
	case reflect.TypeFor[api.StartWorkflow]():
		return []string{"template"}
	case reflect.TypeFor[api.SaveTemplate]():
		return []string{"name", "source"}
	case reflect.TypeFor[api.CreateToken](), reflect.TypeFor[api.CreateBusRun]():
		return []string{"name"}
	case reflect.TypeFor[api.AddNode]():
		return []string{"name", "ssh"}
	case reflect.TypeFor[api.AddAgentProfile]():
		return []string{"name", "adapter", "workspace", "argv"}
	case reflect.TypeFor[api.LaunchAgent]():
		return []string{"profile", "run"}
	case reflect.TypeFor[api.SendBusMessage]():
		return []string{"recipients", "text"}
	case reflect.TypeFor[api.ImportBusRun]():
		return []string{"run", "messages"}
	case reflect.TypeFor[api.BusRun]():
		return []string{"id", "name", "state", "members", "messages", "unread", "created_at"}
	case reflect.TypeFor[api.BusMember]():
		return []string{"id", "name", "node", "direct", "ended"}
	case reflect.TypeFor[api.BusMessage]():
		return []string{"id", "run", "sender", "sender_name", "text", "reply_to", "delivery", "deliveries", "created_at"}
	case reflect.TypeFor[api.Delivery]():
		return []string{"id", "recipient", "recipient_name", "state", "updated_at"}
	}
	return nil
}

// setPart returns a value that encodes as v does, but for the unset fields of each struct in it.
func setPart(v reflect.Value) any {
	switch v.Interface().(type) {
	case json.Marshaler, encoding.TextMarshaler, []byte:
		return v.Interface()
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return setFields(v)
	case v.IsZero():
	case kind == reflect.Pointer, kind == reflect.Interface:
		return setPart(v.Elem())
	case kind == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = setPart(v.Index(i))
		}
		return items
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		entries := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			entries[key.String()] = setPart(value)
		}
		return entries
	}
	return v.Interface()
}

func setFields(v reflect.Value) (fields object) {
	always := alwaysEncoded(v.Type())
	for field, value := range v.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch name := cmp.Or(tag, field.Name); {
		case field.Anonymous && tag == "" && value.Kind() == reflect.Struct:
			fields = append(fields, setFields(value)...)
		case field.IsExported() && tag != "-" && (isSet(value) || slices.Contains(always, name)):
			fields = append(fields, member{name, setPart(value)})
		}
	}
	return fields
}

func isSet(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() > 0
	}
	return !v.IsZero()
}

// object is a JSON object that keeps its members in order.
type object []member

type member struct {
	name  string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		one, err := json.Marshal(map[string]any{m.name: m.value})
		if err != nil {
			return nil, err
		}
		members[i] = one[1 : len(one)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}
