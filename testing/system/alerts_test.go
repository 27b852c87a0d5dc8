//go:build system

package system

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
)

const promtool = ".cache/system/prometheus/usr/bin/promtool"

func TestEachAlertFiresOnItsOwnFault(t *testing.T) {
	shell(t, checkout(t), promtool+" test rules testing/system/testdata/alerts_test.yml")
}

func TestDashboardQueriesAreValid(t *testing.T) {
	source, err := os.ReadFile(filepath.Join(checkout(t), "packaging/monitoring/dashboard.json"))
	assert.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	assert.NoError(t, json.Unmarshal(source, &dashboard))

	// promtool parses queries only as rules, and JSON is YAML.
	var rules []map[string]string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, map[string]string{"record": "panel", "expr": strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")})
		}
	}
	if len(rules) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	encoded, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "dashboard", "rules": rules}}})
	assert.NoError(t, err)
	file := filepath.Join(t.TempDir(), "rules.yml")
	assert.NoError(t, os.WriteFile(file, encoded, 0o600))
	shell(t, checkout(t), promtool+" check rules --lint=none "+file)
}
