package reference

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/surface"
)

func TestSurfaceOfConfig(t *testing.T) {
	var facts surface.Facts
	for _, table := range tables() {
		for _, key := range table.keys() {
			facts.Addf("%s %s %s %s", strings.ToLower(reflect.TypeOf(table.defaults).Name()), key.name, key.kind, strings.Trim(key.preset, "`"))
		}
	}
	surface.Check(t, "config", facts)
	surface.Page(t, "configuration", page())
}

func TestEveryKeyIsDescribed(t *testing.T) {
	described := map[string]bool{}
	for _, table := range tables() {
		for _, key := range table.keys() {
			described[reflect.TypeOf(table.defaults).Name()+"."+key.name] = true
			if key.kind == "" {
				t.Errorf("%s describes %s, which is no key", table.title, key.name)
			}
		}
	}
	var walk func(reflect.Type)
	walk = func(table reflect.Type) {
		if table.Kind() == reflect.Map {
			table = table.Elem()
		}
		if table.Kind() != reflect.Struct {
			return
		}
		for field := range table.Fields() {
			if key := field.Tag.Get("toml"); key != "" && !described[table.Name()+"."+key] {
				t.Errorf("describe %s.%s in text.go", table.Name(), key)
			}
			walk(field.Type)
		}
	}
	walk(reflect.TypeFor[config.Config]())
}

func TestExampleLoads(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(example), 0o600); err != nil {
		t.Fatal(err)
	}
	if cfg, err := config.Load(path); err != nil || len(cfg.Profiles) != 2 {
		t.Errorf("got %d profiles, %v", len(cfg.Profiles), err)
	}
}
