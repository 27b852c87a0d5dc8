package storage

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// transcripts returns the CLIs' transcripts, below dir, that hold a word.
func transcripts(t *testing.T, s *suite.Suite, dir, word string) []string {
	t.Helper()
	return strings.Fields(s.Shell(t, dir, `grep -rl --include='*.jsonl' `+word+` "$PWD" || true`))
}

func TestPruneDeletesTheSessionsOfItsJobsAndNoOther(t *testing.T) {
	for _, provider := range []scripted.Provider{scripted.Codex, scripted.Claude} {
		t.Run(string(provider), func(t *testing.T) {
			t.Parallel()
			s := suite.Start(t, suite.Options{Providers: []scripted.Provider{provider}})
			submit := func(word string) string { return s.Run(t, "job", "submit", "--wait", "--workspace", s.Home.Dir, word) }
			retried := submit("quince")
			s.Run(t, "job", "retry", retried)
			s.Run(t, "job", "wait", retried)
			submit("resumed-by-hand")
			cutoff := time.Now().Format(time.RFC3339Nano)
			recent := submit("medlar")
			assert.NoError(t, os.Chtimes(transcripts(t, s, s.Dir, "resumed-by-hand")[0], time.Time{}, time.Now().Add(time.Hour)))

			if plan := runJSON[api.PruneReport](t, s, "prune", "--dry-run", "--before", cutoff); plan.Sessions != 3 || len(transcripts(t, s, s.Dir, "quince")) != 2 {
				t.Errorf("the dry run gave %+v, and left %q", plan, transcripts(t, s, s.Dir, "quince"))
			}
			if report := runJSON[api.PruneReport](t, s, "prune", "--before", cutoff); len(report.Warnings) > 0 {
				t.Errorf("the prune gave %+v", report)
			}
			for word, want := range map[string]int{"quince": 0, "resumed-by-hand": 1, "medlar": 1} {
				if found := transcripts(t, s, s.Dir, word); len(found) != want {
					t.Errorf("%s is in %q", word, found)
				}
			}
			s.Run(t, "job", "send", "--wait", recent, "more")
			assert.Mentions(t, s.Try(t, "doctor").Stdout, "disk", "database ", "private homes")
		})
	}
}

func TestSessionsOnANodeThatIsAwayGoWithTheNextPrune(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly(""))
	far := s.AddNode(t, "far", scripted.Claude)
	s.Run(t, "job", "submit", "--wait", "--node", "far", "--scratch", "quince")
	far.Cut(t)
	report := runJSON[api.PruneReport](t, s, "prune", "--before", "now")
	assert.Mentions(t, strings.Join(report.Warnings, ""), "on far (1)")

	far.Mend(t)
	far.Await(t, api.NodeConnected)
	before := transcripts(t, s, far.Dir, "quince")
	if report := runJSON[api.PruneReport](t, s, "prune", "--before", "now"); report.Sessions != 1 || len(before) != 1 || len(transcripts(t, s, far.Dir, "quince")) != 0 {
		t.Errorf("after %+v, of %q these are left: %q", report, before, transcripts(t, s, far.Dir, "quince"))
	}
}

func TestCodexsLogIsStartedAnewAtItsLimit(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}})
	s.Run(t, "ask", "first")
	log := must(filepath.Glob(filepath.Join(s.StateDir(), "node/*/profiles/codex/codex-inference/logs_*.sqlite")))[0]
	for range 2 {
		db := must(sql.Open("sqlite3", log))
		must(db.ExecContext(t.Context(), `INSERT INTO logs (ts, ts_nanos, level, target, file) VALUES (unixepoch(), 0, 'TRACE', '', hex(zeroblob(9e6)))`))
		assert.NoError(t, db.Close())
		s.Run(t, "ask", "again")
		if large := s.Shell(t, filepath.Dir(log), `find . -size +8M`); large != "" {
			t.Fatalf("still there: %s", large)
		}
	}
}
