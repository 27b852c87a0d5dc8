package doctor

import (
	"reflect"
	"testing"

	"github.com/firefly-bridge/firefly/testing/surface"
)

func TestSurfaceOfTheReport(t *testing.T) {
	var facts surface.Facts
	facts.AddFields("", "json", reflect.TypeFor[report]())
	facts.Addf("states %v", []state{passed, warned, failed})
	surface.Check(t, "doctor", facts)
}
