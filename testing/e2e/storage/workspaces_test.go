package storage

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func newCheckout(t *testing.T, s *suite.Suite) string {
	t.Helper()
	s.Shell(t, s.Home.Dir, `git init -qb main project; cd project; git config user.name "Test User"; git config user.email user@example.test
		git commit -q --allow-empty -m first`)
	return filepath.Join(s.Home.Dir, "project")
}

// writeIn runs a job that writes a file of its own name.
func writeIn(t *testing.T, s *suite.Suite, name string, place ...string) {
	t.Helper()
	script := s.Model.Script(scripted.WriteFile(name, "work\n"), scripted.Text("done"))
	s.Run(t, append([]string{"job", "submit", "--wait", "--name", name, script.Marker}, place...)...)
}

func TestWorkspacesMadeAfterABackupAreOrphansOfItsRestore(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly(""))
	checkout := newCheckout(t, s)
	writeIn(t, s, "older", "--workspace", checkout, "--worktree")
	backup := s.Run(t, "backup", "before.db")
	writeIn(t, s, "newer", "--workspace", checkout, "--worktree")
	writeIn(t, s, "poem", "--scratch")
	if orphans := must(s.Client.Orphans(t.Context())); len(orphans.Data)+len(orphans.Warnings) > 0 {
		t.Errorf("before the restore: %+v", orphans)
	}
	newer, poem := wantState(t, s, "newer", api.JobSucceeded), wantState(t, s, "poem", api.JobSucceeded)

	s.Stop(t)
	s.Run(t, "restore", backup)
	s.Serve(t)
	want := []api.Orphan{
		{ID: newer.ID, Node: "local", Workspace: newer.Workspace, Branch: "firefly/newer", Checkout: checkout},
		{ID: poem.ID, Node: "local", Workspace: poem.Workspace},
	}
	byID := cmpopts.SortSlices(func(a, b api.Orphan) bool { return a.ID < b.ID })
	if diff := cmp.Diff(want, runJSON[api.Orphans](t, s, "orphan", "list").Data, byID); diff != "" {
		t.Errorf("orphans (-want +got):\n%s", diff)
	}
	assert.Mentions(t, s.Try(t, "doctor").Stdout, "firefly orphan list")
	wantFailure(t, s, "there is no orphan", "orphan", "clean", "--force", "older")
	wantFailure(t, s, "not merged", "orphan", "clean", "newer")
	wantFailure(t, s, "exist nowhere else", "orphan", "clean", poem.ID)

	assert.Mentions(t, s.Run(t, "orphan", "diff", "newer"), "+work")
	s.Run(t, "orphan", "merge", "newer")
	s.Run(t, "orphan", "clean", "newer")
	assert.Mentions(t, s.Run(t, "orphan", "clean", "--force", poem.ID), "saved as commit")
	if left := s.Run(t, "orphan", "list") + s.Shell(t, checkout, `ls; git branch --format='%(refname:short)'`); left != "newer\nfirefly/older\nmain\n" {
		t.Errorf("left: %q", left)
	}
}

func TestTheMigrationReadsFatesFromTheAuditTrail(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, claudeOnly(""))
	checkout := newCheckout(t, s)
	for _, name := range []string{"cleaned", "continued"} {
		writeIn(t, s, name, "--workspace", checkout, "--worktree")
		s.Run(t, "job", "merge", name)
	}
	s.Run(t, "job", "clean", "cleaned")
	s.Run(t, "job", "send", "--wait", "continued", s.Model.Script(scripted.Text("more")).Marker)
	before := wantState(t, s, "cleaned", api.JobSucceeded).Fate

	s.Stop(t)
	db := must(sql.Open("sqlite3", database(s)))
	migration := filepath.Join(must(suite.Root(t.Context())), "pkg/daemon/internal/base/store/migrations/0012_fates.sql")
	must(db.ExecContext(t.Context(), `UPDATE jobs SET detail = json_remove(detail, '$.merged', '$.cleaned');`+string(must(os.ReadFile(migration)))))
	assert.NoError(t, db.Close())
	s.Serve(t)
	if diff := cmp.Diff(before, wantState(t, s, "cleaned", api.JobSucceeded).Fate, cmpopts.EquateApproxTime(2e6)); diff != "" || before.Cleaned == nil {
		t.Errorf("of %+v (-recorded +migrated):\n%s", before, diff)
	}
	if fate := wantState(t, s, "continued", api.JobSucceeded).Fate; fate != (api.Fate{}) {
		t.Errorf("a job that went on after its merge has %+v", fate)
	}
}
