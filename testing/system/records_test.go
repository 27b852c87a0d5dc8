//go:build system

package system

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/manual"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestPrometheusScrapes(t *testing.T) {
	inGuest(t, func(g *guest) {
		g.start()
		g.expectCompletion(defaultURL, "codex")
		g.root("ln -s $PWD/.cache/system/prometheus/usr/bin/* /usr/local/bin")
		g.dev("systemd-run --user bash -ec " + realcli.Quote(manual.Read(t, "docs/monitoring.md").Blocks("sh")[0]))
		suite.Eventually(t, "Prometheus to hold the request", func() bool {
			answer, _ := exec.CommandContext(t.Context(), "curl", "-sS", "127.0.0.1:9090/api/v1/query",
				"--data-urlencode", `query=sum(firefly_jobs{state="succeeded"}) == 1 and on() up == 1`).Output()
			return strings.Contains(string(answer), `"value"`)
		})
		g.dev(`cd ~/monitoring
			promtool check config prometheus.yml
			promtool check rules alerts.yml
			curl -fsS -H "Authorization: Bearer $(<firefly.token)" ` + defaultURL + `/metrics | promtool check metrics`)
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
