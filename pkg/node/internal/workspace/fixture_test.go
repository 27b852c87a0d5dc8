package workspace

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// fixture is a user with a real git checkout, on branch main with one commit.
type fixture struct {
	Area
	t              *testing.T
	home, checkout string
	env            userenv.Vars
}

func newFixture(t *testing.T, initFlags ...string) *fixture {
	t.Helper()
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	f := &fixture{t: t, home: home, checkout: filepath.Join(home, "my prøject")}
	f.env = userenv.Vars{"HOME": home, "PATH": os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM": "1"}
	manager, err := NewManager(userenv.NewSource(f.env, slog.New(slog.DiscardHandler)), filepath.Join(home, "state", "scratch"))
	assert.NoError(t, err)
	f.Area = manager.Area(filepath.Join(home, "state", "controller"))

	f.sh(home, `git config --global user.name "Test User"; git config --global user.email user@example.test; mkdir "my prøject"`)
	f.sh(f.checkout, `git init -q -b main `+strings.Join(initFlags, " ")+`
		mkdir src; printf 'one\ntwo\n' > src/a.txt; echo b > b.txt; echo '*.log' > .gitignore
		git add -A; git commit -qm first`)
	return f
}

// sh runs a script as the user or the agent would, and returns its output.
func (f *fixture) sh(dir, script string) string {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, f.env.List()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s\n%v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) expect(dir, script, want string) {
	f.t.Helper()
	if got := f.sh(dir, script); got != want {
		f.t.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

func (f *fixture) refused(err error, code api.Code, mentions ...string) {
	f.t.Helper()
	assert.Refused(f.t, err, code, mentions...)
}

func (f *fixture) warned(warnings []string, mention string) {
	f.t.Helper()
	if !strings.Contains(strings.Join(warnings, "\n"), mention) {
		f.t.Errorf("no warning mentions %q: %q", mention, warnings)
	}
}

func (f *fixture) noteSetup(ws nodeproto.Workspace) {
	f.t.Helper()
	_, err := f.NoteSetup(f.t.Context(), ws)
	assert.NoError(f.t, err)
}

func (f *fixture) resolve(id, name string, place api.Place) nodeproto.Workspace {
	f.t.Helper()
	resolved, err := f.Resolve(f.t.Context(), nodeproto.ResolveRequest{ID: id, Name: name, Place: place})
	assert.NoError(f.t, err)
	return resolved.Workspace
}

func (f *fixture) prepare(ws nodeproto.Workspace) nodeproto.Prepared {
	f.t.Helper()
	prepared, err := f.Prepare(f.t.Context(), ws)
	assert.NoError(f.t, err)
	return prepared
}

// worktree returns a new worktree on firefly/NAME, after an agent ran the script in it.
func (f *fixture) worktree(name, script string) nodeproto.Workspace {
	f.t.Helper()
	ws := f.resolve("job_"+name, name, api.Place{Workspace: f.checkout, Worktree: true})
	f.sh(f.prepare(ws).Dir, script)
	return ws
}

func (f *fixture) commit(ws nodeproto.Workspace) nodeproto.Committed {
	f.t.Helper()
	committed, err := f.Commit(f.t.Context(), nodeproto.CommitRequest{Workspace: ws, Message: "Do the task"})
	assert.NoError(f.t, err)
	return committed
}

func (f *fixture) diff(ws nodeproto.Workspace) api.Diff {
	f.t.Helper()
	diff, err := f.Diff(f.t.Context(), nodeproto.DiffRequest{Workspace: ws})
	assert.NoError(f.t, err)
	return diff
}

func (f *fixture) merge(ws nodeproto.Workspace, want api.MergeOutcome) {
	f.t.Helper()
	merge, err := f.Merge(f.t.Context(), nodeproto.MergeRequest{Workspace: ws})
	assert.NoError(f.t, err)
	if merge.Outcome != want {
		f.t.Errorf("merge outcome = %s, want %s", merge.Outcome, want)
	}
}

func (f *fixture) clean(ws nodeproto.Workspace, force bool) (api.CleanReport, error) {
	return f.Clean(f.t.Context(), nodeproto.CleanRequest{Workspace: ws, Force: force})
}

// everything prints all that a user could notice of a checkout.
const everything = `git for-each-ref; git status --porcelain --ignored; git diff HEAD; git stash list; ls .git`
