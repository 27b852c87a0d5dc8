package document

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Decode stores the document in the struct that target points to, by the field
// names under the given struct tag. What the file does not set keeps its value,
// also inside a map's existing entries. An unknown key is an error.
func (d *Document) Decode(target any, tag string) error {
	return decoder{d, tag}.decode(Root, d.values, reflect.ValueOf(target).Elem())
}

type decoder struct {
	*Document
	tag string
}

func (d decoder) decode(path Path, value any, target reflect.Value) error {
	if value == nil {
		return nil
	}
	if parser, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		if err := parser.UnmarshalText(fmt.Append(nil, value)); err != nil {
			return d.Errorf(path, "%v", err)
		}
		return nil
	}
	if parser, ok := reflect.TypeAssert[json.Unmarshaler](target.Addr()); ok {
		data, err := json.Marshal(value)
		if err = cmp.Or(err, parser.UnmarshalJSON(data)); err != nil {
			return d.Errorf(path, "%v", err)
		}
		return nil
	}
	kind := target.Kind()
	switch value := value.(type) {
	case map[string]any:
		if kind == reflect.Struct {
			return d.decodeStruct(path, value, target)
		}
		if kind == reflect.Map {
			return d.decodeMap(path, value, target)
		}
	case []any:
		if kind == reflect.Slice {
			return d.decodeSlice(path, value, target)
		}
	case int64:
		if target.CanInt() && !target.OverflowInt(value) {
			target.SetInt(value)
			return nil
		}
	case string, bool:
		if given := reflect.ValueOf(value); given.Kind() == kind {
			target.Set(given.Convert(target.Type()))
			return nil
		}
	}
	return d.Errorf(path, "expected %s, found %s", expected(target.Type()), found(value))
}

func (d decoder) decodeStruct(path Path, table map[string]any, target reflect.Value) error {
	fields := map[string]reflect.Value{}
	for field, value := range target.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get(d.tag), ","); name != "" {
			fields[name] = value
		}
	}
	for _, name := range d.inFileOrder(path, table) {
		field, ok := fields[name]
		if !ok {
			return d.Errorf(path.Key(name), "unknown key; %s", suggest(name, slices.Sorted(maps.Keys(fields))))
		}
		if err := d.decode(path.Key(name), table[name], field); err != nil {
			return err
		}
	}
	return nil
}

func (d decoder) decodeMap(path Path, table map[string]any, target reflect.Value) error {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for _, name := range d.inFileOrder(path, table) {
		key, entry := reflect.ValueOf(name), reflect.New(target.Type().Elem()).Elem()
		if preset := target.MapIndex(key); preset.IsValid() {
			entry.Set(preset)
		}
		if err := d.decode(path.Key(name), table[name], entry); err != nil {
			return err
		}
		target.SetMapIndex(key, entry)
	}
	return nil
}

func (d decoder) decodeSlice(path Path, items []any, target reflect.Value) error {
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(path.Index(i), item, target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// inFileOrder makes the first fault in the file the one that is reported.
func (d decoder) inFileOrder(path Path, table map[string]any) []string {
	lines := make(map[string]int, len(table))
	for name := range table {
		lines[name] = d.lines[path.Key(name)]
	}
	return slices.SortedFunc(maps.Keys(table), func(a, b string) int {
		return cmp.Or(cmp.Compare(lines[a], lines[b]), cmp.Compare(a, b))
	})
}

// suggest names the key that differs only in case or punctuation, or else all of them.
func suggest(name string, known []string) string {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	for _, key := range known {
		if strings.EqualFold(plain.Replace(key), plain.Replace(name)) {
			return "write it as " + key
		}
	}
	return "the keys here are " + strings.Join(known, ", ")
}

func expected(target reflect.Type) string {
	switch target.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list in [brackets]"
	case reflect.Struct, reflect.Map:
		return "a table"
	default:
		return "a whole number"
	}
}

func found(value any) string {
	switch value := value.(type) {
	case string:
		return "the text " + strconv.Quote(fmt.Sprintf("%.40s", value))
	case int64, float64, json.Number:
		return fmt.Sprint("the number ", value)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	default:
		return fmt.Sprint(value)
	}
}
