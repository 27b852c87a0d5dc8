package e2e

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/surface"
)

const metricsIntroduction = `# Metrics

These are served at ` + "`GET /metrics`" + `. [Monitoring](monitoring.md#prometheus) has the scrape config, the alerts and the dashboard.
`

// wantMetricsAsPublished holds the record, the manual, the rules and the dashboard to a scrape that has every metric.
func wantMetricsAsPublished(t *testing.T, scrape string) {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	assert.NoError(t, err)
	var facts surface.Facts
	var page strings.Builder
	page.WriteString(metricsIntroduction + surface.Header("Metric", "Type", "Labels", "Meaning"))
	for _, name := range slices.Sorted(maps.Keys(families)) {
		if strings.HasPrefix(name, "firefly_process_") {
			continue // the client library's, which depend on the kernel
		}
		family := families[name]
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		kind := strings.ToLower(family.GetType().String())
		facts.Addf("%s %s %v", name, kind, labels)
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				// The others hold what the user has named, or what has happened to come about.
				if slices.Contains([]string{"activity", "execution", "kind", "provider", "reason", "state", "worker"}, label.GetName()) {
					facts.Addf("%s has %s=%s", name, label.GetName(), label.GetValue())
				}
			}
		}
		page.WriteString(surface.Row(surface.Code(name), kind, surface.Code(labels...), surface.Prose(family.GetHelp())))
	}
	page.WriteString(surface.Row("`firefly_process_*`", "", "", "The daemon's CPU time, memory and open files."))
	surface.Check(t, "metrics", facts)
	surface.Page(t, "metrics", page.String())

	for _, file := range []string{"docs/monitoring.md", "packaging/monitoring/alerts.yml", "packaging/monitoring/dashboard.json"} {
		for _, name := range regexp.MustCompile(`firefly_\w+`).FindAllString(contentOf(t, filepath.Join(surface.Root(t), file)), -1) {
			if !strings.Contains(scrape, "\n"+name) {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}
