package template

import (
	"reflect"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/surface"
)

func TestSurfaceOfTemplates(t *testing.T) {
	var facts surface.Facts
	facts.AddFields("key ", "key", reflect.TypeFor[file]())
	templates, err := BuiltIn()
	assert.NoError(t, err)
	for _, builtIn := range templates {
		facts.Addf("built-in %s takes %v", builtIn.Name, builtIn.Inputs)
	}
	surface.Check(t, "templates", facts)
}
