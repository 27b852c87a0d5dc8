package surface

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestRecordingAddsAndNeverDrops(t *testing.T) {
	const before = "a int\nb int\n"
	for name, test := range map[string]struct {
		facts            Facts
		record           bool
		complaint, after string
	}{
		"the same":           {facts: Facts{"b int", "a int"}, after: before},
		"an addition":        {facts: Facts{"a int", "b int", "c int"}, complaint: "+ c int", after: before},
		"a recorded one":     {facts: Facts{"c int", "a int", "b int"}, record: true, after: before + "c int\n"},
		"a removal":          {facts: Facts{"a int"}, complaint: "- b int", after: before},
		"a recorded removal": {facts: Facts{"a int", "c int"}, record: true, complaint: "- b int", after: before},
		"a recorded change":  {facts: Facts{"a int", "b bool"}, record: true, complaint: "- b int\n+ b bool", after: before},
	} {
		path := filepath.Join(t.TempDir(), "record.txt")
		assert.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		complaint := compare(path, test.facts, test.record)
		after, err := os.ReadFile(path)
		assert.NoError(t, err)
		if (complaint == nil) != (test.complaint == "") || !strings.Contains(fmt.Sprint(complaint), test.complaint) || string(after) != test.after {
			t.Errorf("%s: got %v, and the record %q", name, complaint, after)
		}
	}
}
