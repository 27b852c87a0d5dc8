package workspace

import (
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

const sixCommits = `for n in 1 2 3 4 5 6; do echo $n > f$n; git add f$n; git commit -qm "Add f$n"; done`

// commitOnBranch is the user committing on firefly/fix from their own checkout.
const commitOnBranch = `git switch -q --ignore-other-worktrees firefly/fix; echo user > mine; echo user > b.txt
	git add -A; git commit -qm "The user's"; git switch -q main`

func TestOnlyWhatTheAgentChangedLands(t *testing.T) {
	for name, c := range map[string]struct{ agent, want string }{
		"bisect":               {`git bisect start HEAD HEAD~5`, ""},
		"bisect and edit":      {`git bisect start HEAD HEAD~5; echo x > x`, "A\tx"},
		"old commit":           {`echo x > x; git add x; git commit -qm x; git checkout -q HEAD~4; echo y > y`, "A\tx\nA\ty"},
		"commit while away":    {`git checkout -q HEAD~4; echo x > x; git add x; git commit -qm x; echo y > y`, "A\tx\nA\ty"},
		"a branch of its own":  {`git switch -qc other; echo x > x; git add x; git commit -qm x; rm f1`, "D\tf1\nA\tx"},
		"soft reset":           {`echo x > x; git add x; git commit -qm x; git reset -q --soft HEAD~1`, "A\tx"},
		"revert":               {`git revert --no-edit HEAD`, "D\tf6"},
		"deleted branch":       {`echo x > x; git update-ref -d refs/heads/firefly/fix`, "A\tx"},
		"assume unchanged":     {`git update-index --assume-unchanged f1; echo x > f1`, "M\tf1"},
		"skip worktree":        {`git update-index --skip-worktree f1 f2; echo x > f1; rm f2`, "M\tf1"},
		"expired log":          {`echo x > x; git add x; git commit -qm x; git reflog expire --expire=all --all; echo y > y`, "A\tx\nA\ty"},
		"pruned by the user":   {`echo x > x; rm -r "$(git rev-parse --git-dir)"`, "A\tx"},
		"rebase onto an older": {`echo x > x; git add x; git commit -qm x; git rebase -q --onto HEAD~3 HEAD~1`, "A\tx"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, sixCommits)
			ws := f.worktree("fix", c.agent)
			first := f.commit(ws)
			if again := f.commit(ws); again.Head != first.Head {
				t.Errorf("a second commit moved the branch from %s to %s", first.Head, again.Head)
			}
			shown := len(f.diff(ws).Files)
			_, err := f.Merge(t.Context(), nodeproto.MergeRequest{Workspace: ws})
			assert.NoError(t, err)
			f.expect(f.checkout, `git diff --name-status `+ws.Base+` HEAD; git status --porcelain`, c.want)
			if want := strings.Count(c.want, "\t"); shown != want {
				t.Errorf("diff showed %d files, want %d", shown, want)
			}
			_, err = f.clean(ws, false)
			assert.NoError(t, err)
		})
	}
}

func TestTheUsersCommitOnTheBranchLands(t *testing.T) {
	for name, between := range map[string]string{
		"at once":            `true`,
		"after logs expired": `git reflog expire --expire=all --all`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `echo x > x`)
			f.commit(ws)
			f.sh(f.checkout, commitOnBranch+"; "+between)
			f.sh(ws.Dir, `echo y > y`)
			f.merge(ws, api.MergeFastForward)
			f.expect(f.checkout, `cat x y mine b.txt`, "x\ny\nuser\nuser")
			f.expect(ws.Dir, `git status --porcelain; cat mine`, "user")
		})
	}
}

func TestAWorktreeOfTheFirstReleaseKeepsTheUsersCommit(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x; git add x`)
	w, err := f.loadWorktree(ws)
	assert.NoError(t, err)
	w.Origin = ""
	assert.NoError(t, w.save())
	commit := f.sh(ws.Dir, `git commit-tree -p HEAD -m work $(git write-tree)`)
	f.sh(f.checkout, `git update-ref -m "firefly: commit" refs/heads/firefly/fix `+commit+`
		git switch -q --ignore-other-worktrees firefly/fix; git rm -q x; git commit -qm "Not that"; git switch -q main`)
	f.merge(ws, api.MergeFastForward)
	f.expect(f.checkout, `git log -1 --format=%s; ls`, "Not that\nb.txt\nsrc")
}

func TestTheNextAttemptStartsFromTheUsersCommit(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	f.commit(ws)
	f.sh(f.checkout, commitOnBranch)
	f.sh(f.prepare(ws).Dir, `echo y > y; git add -A; git commit -qm more`)
	f.merge(ws, api.MergeFastForward)
	f.expect(f.checkout, `cat x y mine b.txt`, "x\ny\nuser\nuser")
}

func TestAChangeIsTakenFromAStrayWorktreeOnce(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `git checkout -q --detach; echo 1 > x; echo 1 > y`)
	f.commit(ws)
	f.sh(f.checkout, `git switch -q firefly/fix; git rm -q x; git commit -qm "Not that"; git switch -q main`)
	f.sh(f.prepare(ws).Dir, `echo 2 > y; git add y; git commit -qm y`)
	f.commit(ws)
	f.expect(f.checkout, `git diff --name-only main firefly/fix; git show firefly/fix:y`, "y\n2")
}

func TestCommitsMadeOnTopOfTheUsersRevertNone(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `true`)
	f.sh(f.checkout, `echo user > mine; git add mine; git commit -qm mine`)
	f.sh(ws.Dir, `git checkout -q --detach main; echo x > x`)
	f.commit(ws)
	f.sh(ws.Dir, `echo y > y; git add y; git commit -qm y`)
	f.merge(ws, api.MergeFastForward)
	f.expect(f.checkout, `cat mine x y`, "user\nx\ny")
}

func TestUnfinishedWorkIsNeitherCommittedNorMerged(t *testing.T) {
	for name, c := range map[string]struct{ agent, mention string }{
		"stash":   {`echo 1 > b.txt; git stash -q; echo 2 > b.txt; git commit -qam 2; ! git stash pop`, "unresolved conflicts in b.txt"},
		"rebase":  {`echo 1 > b.txt; git commit -qam 1; ! git rebase main`, "a rebase is under way"},
		"orphan":  {`git switch -q --orphan empty`, "no commits"},
		"strayed": {`echo 1 > b.txt; git commit -qam 1; git checkout -q HEAD~1; echo 2 > b.txt`, "conflict with firefly/fix in b.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `true`)
			f.sh(f.checkout, `echo user > b.txt; git commit -qam user`)
			f.sh(ws.Dir, c.agent)
			before := f.sh(f.checkout, everything)

			_, err := f.Commit(t.Context(), nodeproto.CommitRequest{Workspace: ws})
			f.refused(err, api.CodeGitFailed, c.mention)
			_, err = f.Merge(t.Context(), nodeproto.MergeRequest{Workspace: ws})
			f.refused(err, api.CodeGitFailed, c.mention)
			f.warned(f.diff(ws).Warnings, c.mention)
			f.expect(f.checkout, everything, before)
		})
	}
}

func TestWhatSetupMadeIsNotTheAgentsWork(t *testing.T) {
	const setup = `ln -s "$HOME" node_modules; echo local >> b.txt; echo made > "$(printf 'caf\351')"; echo made > edited; git init -q tool`
	for name, agent := range map[string]string{
		"left":      `echo x > x; echo agent > edited`,
		"committed": `echo x > x; echo agent > edited; git add -A -- . ':!tool'; git commit -qm all`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, `echo node_modules/ >> .gitignore; git commit -qam ignore`)
			ws := f.worktree("fix", setup)
			f.noteSetup(ws)
			f.sh(ws.Dir, agent)
			if warnings := f.commit(ws).Warnings; name == "left" && len(warnings) > 0 {
				t.Errorf("warnings = %q", warnings)
			}
			f.merge(ws, api.MergeFastForward)
			f.expect(f.checkout, `git diff --name-only `+ws.Base, "edited\nx")
			f.expect(ws.Dir, `test -L node_modules; cat b.txt`, "b\nlocal")
			_, err := f.clean(ws, false)
			assert.NoError(t, err)
		})
	}
}

func TestWorkThatACommitCannotHoldIsNamed(t *testing.T) {
	for name, c := range map[string]struct{ agent, mention string }{
		"submodule file":   {checkOutSubmodule + `echo x > lib/l`, "lib/"},
		"submodule commit": {checkOutSubmodule + `cd lib; echo x > l; git commit -qam x`, "lib/"},
		"submodule folder": {`echo x > lib/new`, "lib/"},
		"stash":            {`echo x > b.txt; git stash -q`, "stash@{0}"},
		"detached commit":  {`git checkout -q --detach; git commit -q --allow-empty -m Aside; git checkout -q firefly/fix`, "Aside"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, addSubmodule)
			ws := f.worktree("fix", `echo x > x; `+c.agent)
			f.warned(f.commit(ws).Warnings, c.mention)
			f.warned(f.diff(ws).Warnings, c.mention)
			merge, err := f.Merge(t.Context(), nodeproto.MergeRequest{Workspace: ws})
			assert.NoError(t, err)
			f.warned(merge.Warnings, c.mention)
			f.expect(f.checkout, `git diff --name-only `+ws.Base, "x")
		})
	}
}
