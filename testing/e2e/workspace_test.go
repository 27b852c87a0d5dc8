package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestFinishingWorktreeJobs(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	checkout := filepath.Join(s.Home.Dir, "project")
	putFile(t, filepath.Join(checkout, "notes.txt"), "first\n")
	inCheckout := func(script string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir, cmd.Env = checkout, s.Env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	inCheckout(`git init -qb main; git config user.name "Test User"; git config user.email user@example.test
		git add -A; git commit -qm first; echo draft > draft.txt`)
	fails := func(args []string, mentions ...string) {
		t.Helper()
		result := s.Try(t, append([]string{"job"}, args...)...)
		if result.Code != 1 {
			t.Errorf("%v: exit status %d, want 1", args, result.Code)
		}
		wantMentions(t, result.Stderr, mentions...)
	}

	release := make(chan struct{})
	var last *scripted.Script
	for _, name := range []string{"red", "blue"} {
		last = s.Model.Script(scripted.Shell("echo "+name+" > notes.txt"), scripted.Hold(release).Then(scripted.Text("done")))
		wantMentions(t, s.Try(t, "job", "submit", "--name", name, "--workspace", checkout, "--worktree", last.Marker).Stderr, "uncommitted changes")
	}
	last.Request(t, 1)
	wantMentions(t, s.Run(t, "job", "diff", "blue"), "-first\n+blue")
	fails([]string{"merge", "blue"}, "running")
	fails([]string{"clean", "--force", "blue"}, "running")
	close(release)
	s.Run(t, "job", "wait", "red", "blue")

	stranger := s.Token(t, api.ScopeJobsRead, api.ScopeJobsSubmit, api.ScopeJobsControl)
	s.Do(t, http.MethodGet, "/v1/bridge/jobs/red/diff", stranger, nil).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, "/v1/bridge/jobs/red/merge", stranger, nil).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, "/v1/bridge/jobs/red/merge", s.Token(t, api.ScopeJobsControl), nil).WantError(t, api.CodeForbidden)

	s.Kill(t, suite.Node)
	wantMentions(t, s.Run(t, "job", "diff", "--stat", "red"), "+1", "notes.txt")
	fails([]string{"clean", "red"}, "not merged", "--force")
	wantMentions(t, s.Run(t, "job", "merge", "red"), "merged firefly/red into main")
	fails([]string{"merge", "blue"}, "conflicts with main in notes.txt")
	fails([]string{"clean", "blue", "red"}, "firefly/blue")
	s.Run(t, "job", "clean", "--force", "blue")

	if got, want := inCheckout(`cat notes.txt; git status --porcelain; git branch; git log -1 --format=%an`), "red\n?? draft.txt\n* main\nTest User\n"; got != want {
		t.Errorf("the checkout shows %q, want %q", got, want)
	}
	red, err := s.Client.Job(t.Context(), "red")
	noError(t, err)
	if _, err := os.Stat(red.Workspace); err == nil {
		t.Errorf("%s is still there", red.Workspace)
	}
	trail := s.Run(t, "job", "audit", "--json", "red")
	if strings.Count(trail, `"workspace.merge"`) != 1 || strings.Count(trail, `"workspace.clean"`) != 1 {
		t.Errorf("the audit should hold one merge and one clean:\n%s", trail)
	}
	fails([]string{"diff", "red"}, "has been cleaned")
}

func TestAJobCannotGoOnWhileItsWorktreeIsCleaned(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	checkout := userCheckout(t, s, map[string]string{"notes.txt": "first\n"})
	job := submitAgent(t, s, "--workspace", checkout, "--worktree", s.Model.Script(scripted.Text("done")).Marker)
	job.settles(api.JobSucceeded)

	git, err := exec.LookPath("git")
	noError(t, err)
	slow := newBarrier(t)
	putFiles(t, s.Home.Bin(), map[string]string{"git": "#!/bin/sh\n" + slow.command() + "\nexec " + git + ` "$@"`})
	clean := s.Command(t.Context(), "job", "clean", job.id)
	noError(t, clean.Start())
	slow.reached()
	wantFailure(t, s, "job send "+job.id+" more", "being merged or cleaned")
	wantFailure(t, s, "job retry "+job.id, "being merged or cleaned")
	slow.open()
	noError(t, clean.Wait())

	job.run("send", "more")
	job.fails(api.JobFailed, api.CodeWorkspaceMissing)
}
