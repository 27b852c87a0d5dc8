//go:build system

package console

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// A real job and a real tool call are copied in the database, since making so many would take hours.
const (
	copyJobs = `
		WITH RECURSIVE numbers(n) AS (SELECT count(*) + 1 FROM jobs UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
		INSERT INTO jobs (id, name, principal, execution, state, profile, priority, foreground, workspace, attempt_id, fence, resume_at, created_at, detail)
		SELECT printf('job_%012d', n), '', principal, execution, state, profile, priority, foreground, workspace, '', fence, 0, created_at + n,
			json_set(detail, '$.prompt.preview', 'Stored job ' || n)
		FROM numbers, jobs WHERE seq = 1;
		UPDATE job_counts SET jobs = (SELECT count(*) FROM jobs) WHERE state = 'succeeded'`

	copyCalls = `
		WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
		INSERT INTO tool_calls (job_id, awaiting, call_id, detail)
		SELECT job_id, '', 'call_' || n, json_set(detail, '$.id', 'call_' || n, '$.summary', 'step ' || n)
		FROM numbers, tool_calls WHERE seq = 1`
)

func TestScale(t *testing.T) {
	s := suite.Start(t, suite.Options{
		Providers: []scripted.Provider{scripted.Codex},
		Config:    "[profiles.codex]\nbypass = true\n",
		Model:     answering(map[string][]scripted.Reply{"many steps": {scripted.Shell("true"), scripted.Text("Done.")}}),
	})
	s.Run(t, "job", "submit", "--name", "long-haul", "Take many steps")
	s.Run(t, "job", "wait", "long-haul")
	grow := func(statement string, count int) {
		s.Stop(t)
		db, err := sql.Open("sqlite3", filepath.Join(s.StateDir(), "firefly.db"))
		assert.NoError(t, err)
		_, err = db.ExecContext(t.Context(), statement, count)
		assert.NoError(t, err)
		assert.NoError(t, db.Close())
		s.Serve(t)
	}
	grow(copyCalls, 10_000)
	grow(copyJobs, 100)
	browse(t, s, "scale", cues{"store-100000-jobs": func() { grow(copyJobs, 100_000) }})
}
