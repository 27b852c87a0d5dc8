package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestFinishingWorktreeJobs(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	checkout := filepath.Join(s.Home.Dir, "project")
	putFile(t, filepath.Join(checkout, "notes.txt"), "first\n")
	s.Shell(t, checkout, `git init -qb main; git config user.name "Test User"; git config user.email user@example.test
		git add -A; git commit -qm first; echo draft > draft.txt`)

	release := make(chan struct{})
	var last *scripted.Script
	for _, name := range []string{"red", "blue"} {
		last = s.Model.Script(scripted.Shell("echo "+name+" > notes.txt"), scripted.Hold(release).Then(scripted.Text("done")))
		assert.Mentions(t, s.Try(t, "job", "submit", "--name", name, "--workspace", checkout, "--worktree", last.Marker).Stderr, "uncommitted changes")
	}
	last.Request(t, 1)
	assert.Mentions(t, s.Run(t, "job", "diff", "blue"), "-first\n+blue")
	wantFailure(t, s, "job merge blue", "running")
	wantFailure(t, s, "job clean --force blue", "running")
	close(release)
	s.Run(t, "job", "wait", "red", "blue")

	stranger := s.Token(t, api.ScopeJobsRead, api.ScopeJobsSubmit, api.ScopeJobsControl)
	s.Do(t, http.MethodGet, "/v1/bridge/jobs/red/diff", stranger, nil).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, "/v1/bridge/jobs/red/merge", stranger, nil).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, "/v1/bridge/jobs/red/merge", s.Token(t, api.ScopeJobsControl), nil).WantError(t, api.CodeForbidden)

	s.Kill(t, suite.Node)
	assert.Mentions(t, s.Run(t, "job", "diff", "--stat", "red"), "+1", "notes.txt")
	wantFailure(t, s, "job clean red", "not merged", "--force")
	assert.Mentions(t, s.Run(t, "job", "merge", "red"), "merged firefly/red into main")
	wantFailure(t, s, "job merge blue", "conflicts with main in notes.txt")
	wantFailure(t, s, "job clean blue red", "firefly/blue")
	saved := regexp.MustCompile(`saved as commit (\w+)`).FindStringSubmatch(s.Run(t, "job", "clean", "--force", "blue"))[1]
	assert.Mentions(t, s.Shell(t, checkout, "git show "+saved+":notes.txt"), "blue")
	assert.Mentions(t, s.Run(t, "job", "show", "blue"), "Cleaned", saved)
	assert.Mentions(t, s.Run(t, "job", "show", "red"), "Merged", "into main", "Cleaned")
	assert.Mentions(t, s.Run(t, "job", "list"), "(merged, cleaned)", "(cleaned)")

	if got, want := s.Shell(t, checkout, `cat notes.txt; git status --porcelain; git branch; git log -1 --format=%an`), "red\n?? draft.txt\n* main\nTest User\n"; got != want {
		t.Errorf("the checkout shows %q, want %q", got, want)
	}
	red, err := s.Client.Job(t.Context(), "red")
	assert.NoError(t, err)
	if _, err := os.Stat(red.Workspace); err == nil {
		t.Errorf("%s is still there", red.Workspace)
	}
	trail := s.Run(t, "job", "audit", "--json", "red")
	if strings.Count(trail, `"workspace.merge"`) != 1 || strings.Count(trail, `"workspace.clean"`) != 1 {
		t.Errorf("the audit should hold one merge and one clean:\n%s", trail)
	}
	wantFailure(t, s, "job diff red", "has been cleaned")
}

func TestAJobCannotGoOnWhileItsWorktreeIsCleaned(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	checkout := userCheckout(t, s, map[string]string{"notes.txt": "first\n"})
	job := submitAgent(t, s, "--workspace", checkout, "--worktree", s.Model.Script(scripted.Text("done")).Marker)
	job.settles(api.JobSucceeded)

	git, err := exec.LookPath("git")
	assert.NoError(t, err)
	slow := newBarrier(t)
	putFiles(t, s.Home.Bin(), map[string]string{"git": "#!/bin/sh\n" + slow.command() + "\nexec " + git + ` "$@"`})
	clean := s.Command(t.Context(), "job", "clean", job.id)
	assert.NoError(t, clean.Start())
	slow.reached()
	wantFailure(t, s, "job send "+job.id+" more", "being merged or cleaned")
	wantFailure(t, s, "job retry "+job.id, "being merged or cleaned")
	slow.open()
	assert.NoError(t, clean.Wait())

	wantFailure(t, s, "job send "+job.id+" more", "has been cleaned")
	wantFailure(t, s, "job retry "+job.id, "has been cleaned")
	job.settles(api.JobSucceeded)
}

func TestAWorktreeThroughSetupAGuestAndTheLossOfItsFolder(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Codex, `setup = ["ln", "-s", "/tmp", "node_modules"]`))
	checkout := userCheckout(t, s, map[string]string{".gitignore": "node_modules/\n"})
	job := submitAgent(t, s, "--workspace", checkout, "--worktree", s.Model.Script(scripted.Shell("echo 1 > one"), scripted.Text("done")).Marker)
	folder := job.settles(api.JobSucceeded).Workspace

	release := make(chan struct{})
	guest := submitAgent(t, s, "--workspace", folder, s.Model.Script(scripted.Hold(release).Then(scripted.Text("done"))).Marker)
	wantFailure(t, s, "job clean --force "+job.id, guest.id, "has not ended")
	wantFailure(t, s, "job merge "+job.id, guest.id)
	close(release)
	guest.settles(api.JobSucceeded)
	job.run("merge")

	assert.NoError(t, os.RemoveAll(folder))
	job.run("send", s.Model.Script(scripted.Shell("cp one two"), scripted.Text("done")).Marker)
	if again := job.settles(api.JobSucceeded); again.Merged != nil {
		t.Errorf("the follow-up counts as merged: %+v", again.Merged)
	}
	job.run("merge")
	job.run("clean")
	if got, want := s.Shell(t, checkout, `git ls-files; cat two`), ".gitignore\none\ntwo\n1\n"; got != want {
		t.Errorf("the checkout shows %q, want %q", got, want)
	}
}
