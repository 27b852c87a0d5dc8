package storage

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/mattn/go-sqlite3" // to damage backups

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// load submits jobs from several callers until it is stopped, and notes those that were acknowledged.
type load struct {
	mu      sync.Mutex
	prompts map[string]string
	stop    func()
}

func startLoad(t *testing.T, s *suite.Suite) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	l := &load{prompts: map[string]string{}, stop: func() { cancel(); callers.Wait() }}
	t.Cleanup(l.stop)
	for caller := range 4 {
		callers.Go(func() {
			for i := 0; ctx.Err() == nil && i < 2000; i++ {
				prompt := strings.Repeat(fmt.Sprintf("task %d of caller %d. ", i, caller), 100)
				if job, err := s.Client.SubmitJob(ctx, api.SubmitJob{Prompt: prompt, Execution: api.ExecutionHost}); err == nil {
					l.mu.Lock()
					l.prompts[job.ID] = prompt
					l.mu.Unlock()
				} else if ctx.Err() == nil {
					t.Error(err)
				}
			}
		})
	}
	return l
}

func (l *load) acknowledged() map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.prompts)
}

func TestBackupUnderLoadRestoresWholeAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly(""))
	token := s.Token(t, api.ScopeJobsRead)
	release := make(chan struct{})
	script := s.Model.Script(scripted.Hold(release).Then(scripted.Text("done")))
	running := s.Run(t, "job", "submit", "--scratch", script.Marker)
	script.Request(t, 0)

	callers := startLoad(t, s)
	suite.Eventually(t, "the load to build up", func() bool { return len(callers.acknowledged()) > 100 })
	promised := callers.acknowledged()
	file := s.Run(t, "backup", "a backup.db")
	callers.stop()
	if info := must(os.Stat(file)); info.Mode().Perm() != 0o600 {
		t.Errorf("the backup's mode is %v", info.Mode())
	}
	wantFailure(t, s, "--force", "backup", file)
	wantFailure(t, s, "the database itself", "backup", "--force", database(s))
	wantFailure(t, s, "firefly stop", "restore", file)
	close(release)
	s.Run(t, "job", "wait", running)

	s.Stop(t)
	report := runJSON[api.RestoreReport](t, s, "restore", file)
	s.Serve(t)
	for id, prompt := range promised {
		if job := wantState(t, s, id, api.JobQueued); job.Prompt != prompt {
			t.Fatalf("the prompt of %s is %.40q", id, job.Prompt)
		}
	}
	wantState(t, s, running, api.JobInterrupted)
	if status := must(s.Client.Status(t.Context())); !status.Scheduler.Paused || !report.SchedulerPaused || report.Interrupted != 1 || len(script.Requests()) != 1 {
		t.Errorf("after %+v the scheduler is %+v, and the model was asked %d times", report, status.Scheduler, len(script.Requests()))
	}
	must(must(client.Dial(t.Context(), s.URL, token)).Status(t.Context()))
	s.Run(t, "audit", "verify")

	// What was replaced has been kept, and can come back.
	s.Stop(t)
	s.Run(t, "restore", report.Replaced)
	s.Serve(t)
	wantState(t, s, running, api.JobSucceeded)
}

func TestBadBackupIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
	s.Run(t, "job", "submit", "--execution", "host", "a prompt to find")
	s.Stop(t)
	good := must(os.ReadFile(s.Run(t, "backup", "good.db")))
	before := must(os.ReadFile(database(s)))

	const page = 4096
	zeroed := slices.Clone(good)
	clear(zeroed[bytes.Index(good, []byte("a prompt to find"))/page*page:][:page])
	for name, test := range map[string]struct {
		content   []byte
		sql, want string
	}{
		"text":      {content: []byte(strings.Repeat("notes\n", 100)), want: "not a database"},
		"empty":     {want: "cut to 0 bytes"},
		"foreign":   {sql: "CREATE TABLE notes (text)", want: "not a Firefly database"},
		"truncated": {content: good[:len(good)/2], want: "malformed"},
		"zeroed":    {content: zeroed, want: "nothing was changed"},
		"edited":    {content: good, sql: "UPDATE audit_entries SET actor = 'x'", want: "audit trail is broken"},
		"newer":     {content: good, sql: "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)", want: "upgrade Firefly"},
	} {
		file := filepath.Join(s.Home.Dir, name)
		if err := os.WriteFile(file, test.content, 0o600); err != nil {
			t.Fatal(err)
		}
		if test.sql != "" {
			db := must(sql.Open("sqlite3", file))
			must(db.ExecContext(t.Context(), test.sql))
			db.Close()
		}
		wantFailure(t, s, test.want, "restore", file)
	}
	wantFailure(t, s, "no such file", "restore", "missing")
	if !bytes.Equal(before, must(os.ReadFile(database(s)))) {
		t.Error("the database has changed")
	}

	// A newer database is refused by the service too, untouched.
	newer := must(os.ReadFile(filepath.Join(s.Home.Dir, "newer")))
	if err := os.WriteFile(database(s), newer, 0o600); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, s, "upgrade Firefly", "serve")
	if !bytes.Equal(newer, must(os.ReadFile(database(s)))) {
		t.Error("the newer database has changed")
	}

	// A restore also mends a database that cannot be opened.
	s.Run(t, "restore", "good.db")
	s.Serve(t)
	s.Run(t, "audit", "verify")
}
