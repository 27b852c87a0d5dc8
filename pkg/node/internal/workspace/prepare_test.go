package workspace

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestEverySpellingOfADirectoryIsOneWorkspace(t *testing.T) {
	f := newFixture(t)
	f.sh(f.home, `ln -s "my prøject" link`)
	for _, named := range []string{f.checkout + "/", f.checkout + "/src/..", f.home + "/link", "~/link"} {
		if ws := f.resolve("job_1", "", api.Place{Workspace: named}); ws.Dir != f.checkout {
			t.Errorf("%s resolved to %s", named, ws.Dir)
		}
	}
}

func TestBadPlacesAreRefusedWithTheirCause(t *testing.T) {
	f := newFixture(t)
	f.sh(f.home, `mkdir plain plain2 unborn; ln -s ../plain2 plain/out; git init -q unborn; git clone -q "my prøject" taken; git -C taken branch firefly`)
	home := func(name string) string { return filepath.Join(f.home, name) }
	for _, c := range []struct {
		place   api.Place
		root    string
		code    api.Code
		mention string
	}{
		{api.Place{Workspace: "src"}, "", api.CodeInvalidWorkspace, "relative path"},
		{api.Place{Workspace: home("absent")}, "", api.CodeInvalidWorkspace, "does not exist"},
		{api.Place{Workspace: f.checkout + "/b.txt"}, "", api.CodeInvalidWorkspace, "not a directory"},
		{api.Place{Worktree: true}, "", api.CodeInvalidWorkspace, "needs a repository"},
		{api.Place{Workspace: f.checkout, Base: "main"}, "", api.CodeInvalidWorkspace, "ask for a worktree"},
		{api.Place{Workspace: home("plain"), Worktree: true}, "", api.CodeInvalidWorkspace, "git init"},
		{api.Place{Workspace: home("unborn"), Worktree: true}, "", api.CodeInvalidWorkspace, "first commit"},
		{api.Place{Workspace: home("taken"), Worktree: true}, "", api.CodeInvalidWorkspace, "git branch -m"},
		{api.Place{Workspace: f.checkout, Worktree: true, Base: "nope"}, "", api.CodeInvalidWorkspace, "names no commit"},
		{api.Place{Workspace: f.checkout, Worktree: true, Base: "--all"}, "", api.CodeInvalidWorkspace, "names no commit"},
		{api.Place{Workspace: f.checkout, Worktree: true, Base: "^main"}, "", api.CodeInvalidWorkspace, "names no commit"},
		{api.Place{Workspace: home("plain2")}, home("plain"), api.CodeForbidden, "workspace_roots"},
		{api.Place{Workspace: home("plain/out")}, home("plain"), api.CodeForbidden, "workspace_roots"},
		{api.Place{Workspace: f.checkout + "/src", Worktree: true}, f.checkout + "/src", api.CodeForbidden, "workspace_roots"},
	} {
		request := nodeproto.ResolveRequest{ID: "job_1", Place: c.place}
		if c.root != "" {
			request.Roots = []string{c.root}
		}
		_, err := f.Resolve(t.Context(), request)
		f.refused(err, c.code, c.mention)
	}
	_, err := f.Resolve(t.Context(), nodeproto.ResolveRequest{ID: "job_1", Place: api.Place{Workspace: home("plain2")}, Roots: []string{home("plain/out")}})
	assert.NoError(t, err)
}

func TestWorktreeStartsFromHeadAtSubmission(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `echo draft >> b.txt`)
	before := f.sh(f.checkout, everything)
	resolved, err := f.Resolve(t.Context(), nodeproto.ResolveRequest{
		ID: "job_1", Name: "Fix the café bug!", Place: api.Place{Workspace: f.checkout + "/src", Worktree: true},
	})
	assert.NoError(t, err)
	if len(resolved.Warnings) != 1 || !strings.Contains(resolved.Warnings[0], "uncommitted changes") {
		t.Errorf("warnings = %q", resolved.Warnings)
	}
	f.expect(f.checkout, everything, before)

	f.sh(f.checkout, `git commit -qam later`)
	prepared := f.prepare(resolved.Workspace)
	f.expect(prepared.Dir, `git branch --show-current; git log --format=%s; git rev-parse --show-prefix`, "firefly/Fix-the-café-bug\nfirst\nsrc/")

	f.sh(prepared.Dir, `echo work > new.txt`)
	f.sh(f.checkout, `git pack-refs --all`)
	again := f.prepare(resolved.Workspace)
	f.expect(again.Dir, `cat new.txt`, "work")
	common := f.checkout + "/.git/"
	want := []string{common + "worktrees/job_1", common + "objects", common + "refs/heads/firefly", common + "logs/refs/heads/firefly", f.folder("job_1")}
	if diff := cmp.Diff(want, again.WritableRoots); diff != "" {
		t.Errorf("writable roots (-want +got):\n%s", diff)
	}

	older := f.resolve("job_2", "", api.Place{Workspace: f.checkout, Worktree: true, Base: "HEAD~1"})
	f.expect(f.prepare(older).Dir, `git branch --show-current; git log --format=%s`, "firefly/job_2\nfirst")
}

func TestJobsOfOneNameGetBranchesOfTheirOwn(t *testing.T) {
	f := newFixture(t)
	var submitted []nodeproto.Workspace
	for _, id := range []string{"job_a", "job_b", "job_c"} {
		submitted = append(submitted, f.resolve(id, "fix", api.Place{Workspace: f.checkout, Worktree: true}))
	}
	var starting sync.WaitGroup
	for _, ws := range submitted {
		starting.Go(func() {
			if _, err := f.Prepare(t.Context(), ws); err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	for _, ws := range submitted {
		f.expect(ws.Dir, `git branch --show-current`, f.prepare(ws).Branch)
	}
	f.expect(f.checkout, `git branch --list 'firefly/fix*' | wc -l`, "3")
}

func TestEveryNameMakesAValidBranch(t *testing.T) {
	t.Parallel()
	pieces := []string{".", "..", ".lock", "-", "/", " ", "@{", "~", "a", "雪", "\x00", "\\", strings.Repeat("𝒜", 23)}
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var name strings.Builder
		for range random.IntN(10) {
			name.WriteString(pieces[random.IntN(len(pieces))])
		}
		branch := branchName("job_1", name.String())
		if exec.CommandContext(t.Context(), "git", "check-ref-format", heads+branch).Run() != nil || len(branch) > 210 || strings.Count(branch, "/") != 1 {
			t.Fatalf("%q gives %q, which is no branch under firefly/", name.String(), branch)
		}
	}
}

func TestPrepareStartsOverAfterACrash(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `rm b.txt; echo initializing > "$(git rev-parse --git-dir)/locked"`)
	w, err := f.loadWorktree(ws)
	assert.NoError(t, err)
	w.Tip = ws.Base
	assert.NoError(t, w.enter(creating))

	f.expect(f.prepare(ws).Dir, `git status --porcelain; git branch --show-current; git worktree list | wc -l`, "firefly/fix\n2")
}

func TestAFolderThatHasGoneIsMadeAgainFromTheBranch(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	f.commit(ws)
	f.sh(f.home, `rm -r '`+ws.Dir+`'`)
	f.warned(f.prepare(ws).Warnings, "made again")
	f.expect(ws.Dir, `git branch --show-current; git status --porcelain; cat x`, "firefly/fix\nx")

	f.sh(ws.Dir, `git checkout -q --detach; git commit -q --allow-empty -m Aside; rm -r "$PWD"`)
	_, err := f.Prepare(t.Context(), ws)
	f.refused(err, api.CodeWorkspaceMissing, "Aside", "git worktree prune")
}

func TestGitFindsNoRepositoryAboveAPrivateFolder(t *testing.T) {
	f := newFixture(t)
	f.sh(f.home, `git init -q; echo saved > notes; git add notes; git commit -qm notes; echo edited > notes`)
	private := f.prepare(f.resolve("job_1", "", api.Place{}))
	f.expect(private.Dir, `git reset --hard 2>/dev/null || echo refused; cat ~/notes`, "refused\nedited")
	f.expect(private.Dir, `git clone -q ~/my* copy 2>/dev/null; git init -q; git commit -q --allow-empty -m own; git log --format=%s; ls`, "own\ncopy")
	f.expect(f.worktree("fix", `true`).Dir, `git branch --show-current`, "firefly/fix")
}

func TestAWorkspaceThatBecameALinkIsRefused(t *testing.T) {
	f := newFixture(t)
	ws := f.resolve("job_1", "", api.Place{Workspace: f.checkout + "/src"})
	f.sh(f.checkout, `rm -r src`)
	_, err := f.Prepare(t.Context(), ws)
	f.refused(err, api.CodeWorkspaceMissing, "is gone")

	f.sh(f.checkout, `ln -s .. src`)
	_, err = f.Prepare(t.Context(), ws)
	f.refused(err, api.CodeWorkspaceMissing, "has become a link")
}

func TestInstructionsComeFromTheProjectOnly(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `
		printf '\357\273\277outer\r\n' > AGENTS.md; echo hidden > src/AGENTS.md; echo inner > src/AGENTS.override.md
		echo private > ../notes.md; ln -s ../../notes.md src/CLAUDE.md; mkdir .claude; mkfifo .claude/CLAUDE.md
		echo '@AGENTS.md @CLAUDE.md @../notes.md `+"`x @b.txt y`"+`' > CLAUDE.md`)
	ws := f.resolve("job_1", "", api.Place{Workspace: f.checkout + "/src"})
	prepared := f.prepare(ws)
	if want := "outer\n\ninner"; prepared.AgentsMD != want {
		t.Errorf("AgentsMD = %q, want %q", prepared.AgentsMD, want)
	}
	if want := "@AGENTS.md @CLAUDE.md @../notes.md `x @b.txt y`\n\nouter"; prepared.ClaudeMD != want {
		t.Errorf("ClaudeMD = %q, want %q", prepared.ClaudeMD, want)
	}
	if len(prepared.Warnings) != 2 {
		t.Errorf("want a warning each for the FIFO and the link, got %q", prepared.Warnings)
	}

	f.sh(f.checkout, `rm -r CLAUDE.md .claude src/CLAUDE.md src/AGENTS*; yes 雪雪 | head -c 99999 > AGENTS.md`)
	if prepared = f.prepare(ws); len(prepared.AgentsMD) > maxAgentsMD || len(prepared.Warnings) != 1 {
		t.Errorf("got %d bytes and the warnings %q", len(prepared.AgentsMD), prepared.Warnings)
	}
}
