package storage

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/suite"
)

var update = flag.Bool("update", false, "add the fixture of the present format")

// fixturePrompt is longer than a preview, so that reading it back needs its payload.
func fixturePrompt() string { return strings.Repeat("né 雪 ", 100) }

// writeFixture records work that needs no workspace, so that the file names no folder.
func writeFixture(t *testing.T) {
	s := suite.Start(t, claudeOnly(""))
	s.Run(t, "token", "create", "kept", "--scope", "jobs:read")
	s.Run(t, "job", "submit", "--name", "answered", "--execution", "inference", "--wait", fixturePrompt())
	s.Run(t, "job", "submit", "--name", "waiting", "--execution", "host", "For a host")
	s.Run(t, "ask", "A completion")
	saveTwoSteps(t, s)
	backup := runJSON[api.BackupReport](t, s, "backup", "fixture.db")
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write(must(os.ReadFile(backup.Path))))
	if err := errors.Join(packer.Close(), os.WriteFile(fmt.Sprintf("testdata/format-%d.db.gz", backup.Format), packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestEveryFixtureOpensAndIsBackedUpBeforeItsMigration(t *testing.T) {
	t.Parallel()
	if *update {
		writeFixture(t)
	}
	fixtures := must(filepath.Glob("testdata/format-*.db.gz"))
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		name := strings.TrimSuffix(filepath.Base(fixture), ".gz")
		t.Run(name, func(t *testing.T) {
			s := suite.New(t, claudeOnly(""))
			content := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(fixture)))))))
			if err := errors.Join(os.MkdirAll(s.StateDir(), 0o700), os.WriteFile(database(s), content, 0o600)); err != nil {
				t.Fatal(err)
			}
			s.Serve(t)
			if job := wantState(t, s, "answered", api.JobSucceeded); job.Prompt != fixturePrompt() || job.Result.Text == "" {
				t.Errorf("the job is %+v", job)
			}
			wantState(t, s, "waiting", api.JobQueued)
			assert.Mentions(t, found(t, s, "né 雪"), "answered")
			assert.Mentions(t, found(t, s, "a completion"), "A completion")
			assert.Mentions(t, s.Run(t, "job", "log", "answered"), fixturePrompt()[:100], "answer ")
			if kept := runJSON[api.Token](t, s, "token", "rotate", "kept"); !slices.Equal(kept.Scopes, []api.Scope{api.ScopeJobsRead}) {
				t.Errorf("the token now has the scopes %v", kept.Scopes)
			}
			s.Run(t, "job", "retry", "answered")
			s.Run(t, "job", "wait", "answered")
			finishTwoSteps(t, s, startTwoSteps(t, s, "go on"))
			s.Run(t, "prune", "--before", "now")
			if waiting := wantState(t, s, "waiting", api.JobQueued); waiting.Prompt != "For a host" || holds(s, fixturePrompt()) || holds(s, "A completion") {
				t.Errorf("a prune left old text, or took that of %+v", waiting)
			}
			s.Run(t, "audit", "verify")

			migrated := name != fmt.Sprintf("format-%d.db", runJSON[api.BackupReport](t, s, "backup", "now.db").Format)
			if kept, _ := os.ReadFile(filepath.Join(s.StateDir(), "backups", name)); migrated != (len(kept) == len(content)) {
				t.Errorf("migrated: %t, yet a copy of %d bytes was kept of %d", migrated, len(kept), len(content))
			}
		})
	}
}

// wantMigrationToAgree takes from a backup what the service keeps count of for
// pruning, and has the migration work that out again from the rest.
func wantMigrationToAgree(t *testing.T, s *suite.Suite) {
	t.Helper()
	db := must(sql.Open("sqlite3", s.Run(t, "backup", "--force", "counted.db")))
	defer db.Close()
	counts := func() (text string) {
		assert.NoError(t, db.QueryRowContext(t.Context(), `
			SELECT group_concat(fact, char(10) ORDER BY fact) FROM (
				SELECT hash || ' ' || shares AS fact FROM payload_shares
				UNION ALL SELECT hash FROM payloads UNION ALL SELECT hash FROM payload_links
				UNION ALL SELECT id FROM jobs WHERE prunable_since > 0
				UNION ALL SELECT id FROM workflows WHERE prunable_since > 0)`).Scan(&text))
		return text
	}
	kept := counts()
	migration := filepath.Join(must(suite.Root(t.Context())), "pkg/daemon/internal/base/store/migrations/0011_pruning.sql")
	must(db.ExecContext(t.Context(), `
		DROP TABLE payload_shares; DROP TABLE pruned_sessions; DROP INDEX jobs_prunable; DROP INDEX workflows_prunable;
		ALTER TABLE jobs DROP COLUMN prunable_since; ALTER TABLE workflows DROP COLUMN prunable_since;
		`+string(must(os.ReadFile(migration)))))
	if diff := cmp.Diff(kept, counts()); diff != "" {
		t.Errorf("the migration counts otherwise than the service:\n%s", diff)
	}
}
