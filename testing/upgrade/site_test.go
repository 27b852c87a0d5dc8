//go:build system

package upgrade

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// work is something that a user has under way when an upgrade comes.
type work struct {
	name string
	// begin gets it under way, and returns the check that it goes on. All that it
	// makes has the site's name, which nothing else has.
	begin func(*testing.T, site) (finish func(*testing.T))
}

// site is where work is done: a controller, whose commands are used, and one of its nodes.
type site struct {
	*suite.Suite
	host       *suite.Suite
	node, name string
}

func localSite(s *suite.Suite) site { return site{Suite: s, host: s, node: "local", name: "here"} }

func remoteSite(s *suite.Suite, node *suite.Remote, name string) site {
	return site{Suite: s, host: node.Suite, node: node.Name, name: name}
}

// begin gets all the work under way. The function that it returns checks each in a subtest.
func (s site) begin(t *testing.T, all []work) (finish func(*testing.T)) {
	t.Helper()
	checks := make([]func(*testing.T), len(all))
	for i, w := range all {
		own := s
		own.name += "-" + w.name
		checks[i] = w.begin(t, own)
	}
	return func(t *testing.T) {
		for i, w := range all {
			t.Run(w.name, checks[i])
		}
	}
}

// printed decodes what a command prints with --json.
func printed[T any](t *testing.T, s site, args ...string) (value T) {
	t.Helper()
	assert.NoError(t, json.Unmarshal([]byte(s.Run(t, append(args, "--json")...)), &value))
	return value
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// project is a repository on the site's node. The work named as the site is has a worktree of it.
type project struct {
	site
	dir string
}

func (s site) newProject(t *testing.T) project {
	t.Helper()
	return project{s, newCheckout(t, s.host, s.name)}
}

// inWorktree completes a command that starts a job or a run.
func (p project) inWorktree(args ...string) []string {
	return append(args, "--name", p.name, "--node", p.node, "--workspace", p.dir, "--worktree")
}

// land has diff, merge and clean of the noun deal with the work, which added the files.
// Each file holds its own name.
func (p project) land(t *testing.T, noun string, files ...string) {
	t.Helper()
	// The user's branch has moved on, so the merge is no fast-forward.
	p.host.Shell(t, p.dir, "echo mine > mine; git add mine; git commit -qm mine")
	p.wantDiff(t, noun, files...)
	assert.Mentions(t, p.Refused(t, noun, "clean", p.name), "--force")

	if p.node == "local" {
		p.Run(t, noun, "merge", p.name)
	} else {
		clone := filepath.Join(p.Home.Dir, p.name)
		p.Shell(t, p.Home.Dir, "git clone -q --single-branch "+realcli.Quote(p.dir))
		p.Shell(t, clone, setIdentity+"; firefly "+noun+" merge "+p.name)
		wantOnMain(t, p.Suite, clone, files)
		p.Run(t, noun, "merge", "--on-node", p.name)
	}
	wantOnMain(t, p.host, p.dir, files)

	worktree := printed[struct{ Workspace string }](t, p.site, noun, "show", p.name).Workspace
	_, err := os.Stat(worktree)
	assert.NoError(t, err)
	p.Run(t, noun, "clean", p.name)
	if _, err := os.Stat(worktree); err == nil {
		t.Errorf("%s is still there", worktree)
	}
	wantEqual(t, "the branches", p.host.Shell(t, p.dir, "git branch"), "* main\n")
}

func (p project) wantDiff(t *testing.T, noun string, files ...string) {
	t.Helper()
	diff := printed[struct {
		Patch string
		Files []struct{ Path string }
	}](t, p.site, noun, "diff", p.name)
	var changed []string
	for _, file := range diff.Files {
		changed = append(changed, file.Path)
		assert.Mentions(t, diff.Patch, "\n+"+file.Path+"\n")
	}
	wantEqual(t, "the files of the diff", changed, files)
}

func wantOnMain(t *testing.T, s *suite.Suite, checkout string, files []string) {
	t.Helper()
	for _, file := range append([]string{"mine"}, files...) {
		wantEqual(t, "the file on main", s.Shell(t, checkout, "git show main:"+file), file+"\n")
	}
	wantEqual(t, "what is uncommitted", s.Shell(t, checkout, "git status --porcelain"), "")
}
