// Package reference is the one description of the config file. The manual page
// and docs/configuration.md are both made from it, and it takes the keys and
// their defaults from [config.Config] itself, so none of them can drift.
package reference

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Manual returns the body of firefly-config(5), as Markdown for go-md2man.
func Manual() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# NAME\n\nfirefly-config - the configuration file of Firefly\n\n# DESCRIPTION\n\n%s\n\n%s\n", introduction, forms)
	for _, table := range tables() {
		fmt.Fprintf(&out, "\n# %s\n\n%s\n", strings.ToUpper(table.title), table.about)
		for _, key := range table.keys() {
			fmt.Fprintf(&out, "\n**%s** (%s)\n: %s", key.name, key.kind, key.meaning)
			if key.preset != "" {
				fmt.Fprintf(&out, " Default: %s.", key.preset)
			}
			out.WriteByte('\n')
		}
	}
	fmt.Fprintf(&out, "\n# EXAMPLE\n\n```\n%s```\n", example)
	return out.String()
}

// page returns docs/configuration.md.
func page() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Configuration\n\n%s\n\n```toml\n%s```\n\n%s\n", introduction, example, forms)
	for _, table := range tables() {
		fmt.Fprintf(&out, "\n## %s\n\n%s\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n", table.title, table.about)
		for _, key := range table.keys() {
			fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", key.name, key.kind, key.preset, key.meaning)
		}
	}
	return out.String()
}

// table describes some keys of one struct.
type table struct {
	title, about string
	// defaults is that struct, as a file that sets nothing leaves it.
	defaults any
	entries  []entry
}

type entry struct{ name, meaning string }

type key struct {
	entry
	kind, preset string
}

// keys leaves kind empty for an entry that names no field.
func (t table) keys() []key {
	keys := make([]key, len(t.entries))
	for i, described := range t.entries {
		keys[i].entry = described
		for field, value := range reflect.ValueOf(t.defaults).Fields() {
			if field.Tag.Get("toml") == described.name {
				keys[i].kind, keys[i].preset = kind(value), preset(value)
			}
		}
	}
	return keys
}

func kind(value reflect.Value) string {
	switch value.Interface().(type) {
	case config.Size:
		return "size"
	case config.Duration:
		return "duration"
	case config.Percent:
		return "percentage"
	}
	return map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "boolean", reflect.Int: "number",
		reflect.Slice: "list", reflect.Map: "table", reflect.Struct: "table",
	}[value.Kind()]
}

// preset writes a default as TOML, or nothing for one that is unset.
func preset(value reflect.Value) string {
	if value.Kind() == reflect.Struct || value.Kind() != reflect.Bool && value.IsZero() {
		return ""
	}
	switch given := value.Interface().(type) {
	case string, fmt.Stringer:
		return fmt.Sprintf("`%q`", given)
	case []string:
		quoted := make([]string, len(given))
		for i, item := range given {
			quoted[i] = strconv.Quote(item)
		}
		return "`[" + strings.Join(quoted, ", ") + "]`"
	default:
		return fmt.Sprintf("`%v`", given)
	}
}
