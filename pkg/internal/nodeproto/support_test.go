package nodeproto

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
)

func TestOnlyOldAndKnownBadVersionsAreRuledOut(t *testing.T) {
	known := versions{tested: []string{"1.9.0", "1.20.0"}, bad: map[string]string{"1.11.0": "drops messages"}}
	for version, want := range map[string]Support{
		"1.8.9":         {Reason: "needs codex 1.9.0 or later"},
		"1.9.0":         {Available: true},
		"1.10.0":        {Available: true, Untested: true, Reason: "tested on codex 1.9.0, 1.20.0"},
		"1.11.0":        {Reason: "1.11.0 drops messages"},
		"2.0.0-alpha.1": {Available: true, Untested: true},
	} {
		got := known.support(api.AdapterCodex, version)
		if got.Available != want.Available || got.Untested != want.Untested || !strings.Contains(got.Reason, want.Reason) {
			t.Errorf("%s: got %+v, want %+v", version, got, want)
		}
	}
}
