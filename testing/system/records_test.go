//go:build system

package system

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestPrometheusScrapes(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.expectCompletion(defaultURL, "codex")
		g.dev(`PATH=$PWD/.cache/system/prometheus/usr/bin:$PATH
			cp -r /usr/share/firefly/monitoring ~; cd ~/monitoring
			firefly token create prometheus --scope metrics >firefly.token
			promtool check config prometheus.yml
			promtool check rules alerts.yml
			sed -i "s/15s/1s/" prometheus.yml
			curl -fsS -H "Authorization: Bearer $(<firefly.token)" ` + defaultURL + `/metrics | promtool check metrics
			systemd-run --user --same-dir $(command -v prometheus) --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:9090`)
		suite.Eventually(t, "Prometheus to hold the request", func() bool {
			answer, _ := exec.CommandContext(t.Context(), "curl", "-sS", "127.0.0.1:9090/api/v1/query",
				"--data-urlencode", `query=sum(firefly_jobs{state="succeeded"}) == 1 and on() up == 1`).Output()
			return strings.Contains(string(answer), `"value"`)
		})
	})
}

func TestJournalMirrorsTheAuditWithoutSecrets(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		script := g.model.Script(scripted.Text("a private answer"))
		_, err := g.complete(defaultURL, "codex", script.Marker)
		assert.NoError(t, err)
		job := g.dev("firefly job list --all --json | jq -r '.. | .id? // empty'")
		want := g.dev("firefly audit export | jq -r 'select(.job_id == \"" + job + "\") | .kind'")
		if want == "" {
			t.Fatalf("job %q has no audit entries", job)
		}
		suite.Eventually(t, "the journal to hold "+want, func() bool {
			return g.dev("journalctl --user -o json FIREFLY_JOB_ID="+job+" | jq -r '.FIREFLY_KIND // empty'") == want
		})
		journal := g.root("journalctl --all -o export")
		for _, secret := range []string{script.Marker, "a private answer", g.key} {
			if strings.Contains(journal, secret) {
				t.Errorf("the journal holds %q", secret)
			}
		}
	})
}

func TestChangedAuditRowIsFound(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.expectCompletion(defaultURL, "codex")
		g.dev(`firefly audit verify
			systemctl --user stop firefly
			cd ~/.local/state/firefly
			sqlite3 firefly.db "UPDATE audit_entries SET actor = 'somebody else' WHERE seq = 2"`)
		assert.Mentions(t, g.devFails("firefly audit verify --json"), `"intact":false`, `"broken_at":2`)
	})
}
