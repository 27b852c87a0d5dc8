package workspace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestCommitTakesWhatGitAddWould(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `
		echo own > own.txt; git add own.txt; git commit -qm "The agent's own"
		rm b.txt; mkdir b.txt; echo inside > b.txt/c
		mv src lib; ln -s lib src
		echo x > '*'; echo x > "$(printf 'new\nline')"; echo x > -rf; chmod +x own.txt
		echo noise > debug.log; echo wanted > kept.log; git add -f kept.log`)
	want := f.sh(ws.Dir, `cp -p "$(git rev-parse --git-dir)/index" ../index; export GIT_INDEX_FILE="$PWD/../index"; git add -A; git write-tree`)

	first := f.commit(ws)
	f.expect(ws.Dir, `git rev-parse HEAD^{tree}; git status --porcelain; git fsck --no-dangling`, want)
	f.expect(ws.Dir, `git log -2 --format='%s|%an|%ce'`, "Do the task|Test User|user@example.test\nThe agent's own|Test User|user@example.test")
	if again := f.commit(ws); !first.Created || again.Created || again.Head != first.Head {
		t.Errorf("first = %+v, again = %+v", first, again)
	}
}

// plant leaves a program everywhere that git might run one from. Each makes ~/ran.
const plant = `
	printf '#!/bin/sh\necho "$0 $*" >> %s/ran\ncat\n' "$HOME" > "$HOME/trap"; chmod +x "$HOME/trap"
	common=$(git rev-parse --git-common-dir); own=$(git rev-parse --git-dir)
	git init -q sub; (cd sub; echo s > s; git add s; git commit -qm s; echo '* filter=x' > .gitattributes; echo t > s)
	git add sub 2>/dev/null
	mkdir -p .husky "$common/hooks"
	for hook in pre-commit post-commit commit-msg reference-transaction post-index-change post-merge post-checkout; do
		cp "$HOME/trap" .husky/$hook; cp "$HOME/trap" "$common/hooks/$hook"
	done
	echo '* filter=x diff=x merge=x' > .gitattributes; echo changed > b.txt
	git config extensions.worktreeConfig true
	for file in "$common/config" "$own/config.worktree" sub/.git/config "$HOME/.gitconfig"; do
		for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external merge.x.driver gpg.program; do
			git config -f "$file" $key "$HOME/trap"
		done
		git config -f "$file" commit.gpgSign true; git config -f "$file" user.name Somebody
	done
	echo "gitdir: $PWD/sub/.git" > .git`

func TestNothingThatTheAgentWroteIsRun(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `git config core.hooksPath .husky`)
	ws := f.worktree("fix", `true`)
	f.sh(f.checkout, `echo more >> src/a.txt; git commit -qam second`)
	f.sh(ws.Dir, plant)

	f.diff(ws)
	f.commit(ws)
	f.merge(ws, api.MergeCommit)
	_, err := f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "sub/")
	_, err = f.clean(ws, true)
	assert.NoError(t, err)

	f.expect(f.home, `cat ran 2>/dev/null || true`, "")
	f.expect(f.checkout, `cat b.txt; git log -2 --format=%an main^2`, "changed\nTest User\nTest User")
	f.expect(f.checkout, `touch b.txt; git status >/dev/null 2>&1; test -s ~/ran && echo "plain git runs it"`, "plain git runs it")
}

func TestCommitMovesNoBranchOfTheUsers(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x; git symbolic-ref refs/heads/firefly/fix refs/heads/main; git symbolic-ref HEAD refs/heads/main`)
	if committed := f.commit(ws); len(committed.Warnings) != 1 {
		t.Errorf("want a warning about the switched branch, got %q", committed.Warnings)
	}
	f.expect(f.checkout, `git log --format=%s main; git show firefly/fix:x`, "first\nx")
}

func TestFilesAreNotCommittedWhenTheirFilterFails(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `git config filter.crypt.clean ./encrypt; git config filter.crypt.required true
		echo '*.key filter=crypt' > .gitattributes; git add -A; git commit -qm keys`)
	ws := f.worktree("fix", `echo secret > new.key; printf '#!/bin/sh\ncat' > encrypt; chmod +x encrypt`)
	_, err := f.Commit(t.Context(), nodeproto.CommitRequest{Workspace: ws})
	f.refused(err, api.CodeGitFailed, "crypt", "commit them there yourself")
	f.expect(ws.Dir, `git rev-parse HEAD; cat new.key`, ws.Base+"\nsecret")
}

func TestAnUnfinishedMergeIsNotCommitted(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo ours > b.txt; git commit -qam ours`)
	f.sh(f.checkout, `echo theirs > b.txt; git commit -qam theirs`)
	f.sh(ws.Dir, `! git merge main`)
	_, err := f.Commit(t.Context(), nodeproto.CommitRequest{Workspace: ws})
	f.refused(err, api.CodeGitFailed, "finish or abort")
}

func TestWorkIsCommittedEvenWithoutAnIdentity(t *testing.T) {
	f := newFixture(t)
	f.sh(f.home, `rm .gitconfig; git config --global user.useConfigOnly true`)
	ws := f.worktree("fix", `echo x > x`)
	if warnings := f.prepare(ws).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "user.email") {
		t.Errorf("warnings = %q", warnings)
	}
	f.commit(ws)
	f.expect(ws.Dir, `git log -1 --format=%an`, "Firefly")
}

func TestRepositoriesOfEveryShape(t *testing.T) {
	for name, c := range map[string]struct{ initFlags, reshape string }{
		"sha256":      {"--object-format=sha256", `true`},
		"split index": {"", `git config core.splitIndex true`},
		"sparse":      {"", `git sparse-checkout set --sparse-index other`},
		"line ends":   {"", `git config core.autocrlf true`},
		"linked":      {"", `mv "$PWD" ../first; cd ../first; git checkout -q --detach; git worktree add -q "../my prøject" main`},
		"shallow":     {"", `git commit -q --allow-empty -m more; mv "$PWD" ../up; cd ..; git clone -q --depth 1 "file://$PWD/up" "my prøject"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.initFlags)
			f.sh(f.checkout, c.reshape)
			ws := f.worktree("fix", `echo new > new.txt; touch b.txt`)
			f.sh(f.checkout, `git commit -q --allow-empty -m second`)
			f.commit(ws)
			f.expect(ws.Dir, `git show --format= --name-only; git status --porcelain`, "new.txt")
			f.merge(ws, api.MergeCommit)
			_, err := f.clean(ws, false)
			assert.NoError(t, err)
		})
	}
}

func TestDiffShowsCommittedAndUncommittedWorkAndChangesNothing(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `git mv src/a.txt "src/né w.txt"; git commit -qm rename; echo c >> b.txt; printf '\0' > image; echo x > x.log`)
	const state = `git status --porcelain; git for-each-ref; git count-objects`
	before := f.sh(ws.Dir, state)

	diff := f.diff(ws)
	want := []api.FileChange{{Path: "b.txt", Added: 1}, {Path: "image", Binary: true}, {Path: "src/né w.txt", From: "src/a.txt"}}
	if d := cmp.Diff(want, diff.Files); d != "" {
		t.Errorf("files (-want +got):\n%s", d)
	}
	if !strings.Contains(diff.Patch, " b\n+c\n") || diff.Branch != "firefly/fix" || diff.Truncated {
		t.Errorf("diff = %+v", diff)
	}
	f.expect(ws.Dir, state, before)

	short, err := f.Diff(t.Context(), nodeproto.DiffRequest{Workspace: ws, MaxBytes: 40})
	assert.NoError(t, err)
	if !short.Truncated || short.Patch != "diff --git a/b.txt b/b.txt\n" || len(short.Files) != 3 {
		t.Errorf("short diff = %+v", short)
	}
}

func TestDiffOfADirectoryAndOfAPrivateFolder(t *testing.T) {
	f := newFixture(t)
	directory := f.resolve("job_1", "", api.Place{Workspace: f.checkout + "/src"})
	f.sh(f.checkout, `echo three >> src/a.txt; git commit -qam agent; echo x > src/new; echo outside >> b.txt`)
	if d := cmp.Diff([]api.FileChange{{Path: "src/a.txt", Added: 1}, {Path: "src/new", Added: 1}}, f.diff(directory).Files); d != "" {
		t.Errorf("directory (-want +got):\n%s", d)
	}

	private := f.resolve("job_2", "", api.Place{})
	f.prepare(private)
	if files := f.diff(private).Files; len(files) != 0 {
		t.Errorf("a new folder has changes: %v", files)
	}
	f.sh(private.Dir, `git init -q; echo hello > poem.txt`)
	if d := cmp.Diff([]api.FileChange{{Path: "poem.txt", Added: 1}}, f.diff(private).Files); d != "" {
		t.Errorf("private folder (-want +got):\n%s", d)
	}

	_, err := f.Diff(t.Context(), nodeproto.DiffRequest{Workspace: f.resolve("job_3", "", api.Place{Workspace: f.home})})
	f.refused(err, api.CodeInvalidWorkspace, "not in a git checkout")
}

func TestConflictMarkersThatGitHasForgottenAreNotCommitted(t *testing.T) {
	for _, forget := range []string{"git reset -q", "git add -A"} {
		t.Run(forget, func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `echo one > b.txt; git stash -q; echo two > b.txt; git commit -qam two; git stash pop || true; `+forget)
			_, err := f.Commit(t.Context(), nodeproto.CommitRequest{Workspace: ws})
			f.refused(err, api.CodeGitFailed, "conflict markers in b.txt")
			_, err = f.Merge(t.Context(), nodeproto.MergeRequest{Workspace: ws})
			f.refused(err, api.CodeGitFailed, "conflict markers in b.txt")

			// Markers that were committed on purpose stand in nobody's way, and neither does their removal.
			f.sh(ws.Dir, `git commit -qam meant; echo more >> b.txt`)
			f.commit(ws)
			f.sh(ws.Dir, `echo resolved > b.txt`)
			f.commit(ws)
			f.expect(f.checkout, `git show firefly/fix:b.txt`, "resolved")
		})
	}
}

func TestSwitchThatChangesNoFileKeepsTheUsersCommit(t *testing.T) {
	for _, script := range []string{
		`git switch -q firefly/fix`, `git switch -qc other`, `git switch -q --detach; git switch -q firefly/fix`, `git switch -qf firefly/fix`,
	} {
		t.Run(script, func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `echo first > first`)
			f.commit(ws)
			f.sh(ws.Checkout, `git switch -q --ignore-other-worktrees firefly/fix; echo mine > mine; git add mine; git commit -qm Mine; git switch -q -`)
			f.sh(ws.Dir, script+`; echo second > second`)
			f.commit(ws)
			f.expect(ws.Checkout, `git ls-tree --name-only firefly/fix first mine second | xargs`, "first mine second")
		})
	}
}

func TestAChangeThatKeepsAFilesSizeAndTimesIsCommitted(t *testing.T) {
	f := newFixture(t)
	// git compares whole seconds, so a change in the second of the checkout looks like this.
	f.sh(f.checkout, `git config core.trustCtime false`)
	ws := f.worktree("fix", `touch -d '-1 minute' b.txt; git update-index --refresh
		touch -r b.txt "$(git rev-parse --git-dir)/index" "$HOME/then"
		echo c > b.txt; touch -r "$HOME/then" b.txt; echo new > new`)
	f.commit(ws)
	f.expect(f.checkout, `git show firefly/fix:b.txt firefly/fix:new`, "c\nnew")
}
