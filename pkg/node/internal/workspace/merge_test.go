package workspace

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestMergesLeaveTheUsersUnrelatedChangesAlone(t *testing.T) {
	f := newFixture(t)
	first, second := f.worktree("one", `echo 1 > one`), f.worktree("two", `echo 2 > two`)
	f.commit(first)
	f.sh(f.checkout, `echo draft >> b.txt; echo staged > staged; git add staged`)

	f.merge(first, api.MergeFastForward)
	f.merge(second, api.MergeCommit)
	f.merge(second, api.MergeUpToDate)
	f.expect(f.checkout, `cat one two; git status --porcelain; git log -1 --format='%s|%an'`,
		"1\n2\n M b.txt\nA  staged\nMerge branch 'firefly/two'|Test User")
	f.expect(second.Dir, `git status --porcelain`, "")
}

func TestAMergeThatCannotBeMadeChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		user    string
		code    api.Code
		mention string
	}{
		"conflict":           {`echo mine > b.txt; git commit -qam mine`, api.CodeMergeConflict, "conflicts with main in b.txt"},
		"uncommitted change": {`git config merge.autoStash true; echo mine > b.txt`, api.CodeMergeConflict, "b.txt"},
		"untracked file":     {`echo mine > new`, api.CodeMergeConflict, "new"},
		"ignored file":       {`echo mine > new.log`, api.CodeMergeConflict, "new.log"},
		"detached head":      {`git checkout -q --detach`, api.CodeInvalidWorkspace, "not on a branch"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `echo agent > b.txt; echo agent > new; echo agent > new.log; git add -f new.log; echo x > a`)
			f.sh(f.checkout, c.user)
			const state = everything + ` | grep -v ORIG_HEAD; cat new* 2>/dev/null || true`
			before := f.sh(f.checkout, state)
			_, err := f.Merge(t.Context(), ws)
			f.refused(err, c.code, c.mention)
			f.expect(f.checkout, state, before)
		})
	}
}

func TestCleanRefusesUntilTheWorkIsMerged(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x; mkdir -p cache.log/mod; touch cache.log/mod/f; chmod -R a-w cache.log`)
	_, err := f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "has changes", "--force")
	f.commit(ws)
	f.sh(f.checkout, `git update-ref refs/remotes/origin/firefly/fix firefly/fix`)
	_, err = f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "firefly/fix has commits", "--force")

	f.merge(ws, api.MergeFastForward)
	removed, err := f.clean(ws, false)
	assert.NoError(t, err)
	if want := (api.CleanReport{Workspace: ws.Dir, Branch: "firefly/fix"}); removed != want || exists(ws.Dir) {
		t.Errorf("removed %+v, want %+v", removed, want)
	}
	f.expect(f.checkout, `git branch --format='%(refname:short)'; git worktree list | wc -l; cat x`, "main\n1\nx")
	_, err = f.Prepare(t.Context(), ws)
	f.refused(err, api.CodeWorkspaceMissing, "has been cleaned")

	f.sh(f.checkout, `git branch firefly/fix`)
	if again, err := f.clean(ws, true); err != nil || again != (api.CleanReport{}) {
		t.Errorf("a second clean removed %+v, %v", again, err)
	}
	f.sh(f.checkout, `git rev-parse --verify firefly/fix`)
}

func TestCleanAcceptsASquashMerge(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	f.commit(ws)
	f.sh(f.checkout, `git merge -q --squash firefly/fix; git commit -qm squashed; echo y > y; git add y; git commit -qm later`)
	_, err := f.clean(ws, false)
	assert.NoError(t, err)
}

func TestCleanKeepsARepositoryThatTheAgentMade(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `git init -q library; echo work > library/file`)
	if committed := f.commit(ws); len(committed.Warnings) != 1 {
		t.Errorf("want a warning about library/, got %q", committed.Warnings)
	}
	_, err := f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "library/")
}

func TestCleanFinishesAfterACrash(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `rm -r src`)
	w, err := f.loadWorktree(ws)
	assert.NoError(t, err)
	w.Tip = ws.Base
	assert.NoError(t, w.enter(cleaning))

	_, err = f.clean(ws, false)
	assert.NoError(t, err)
	f.expect(f.checkout, `git branch --format='%(refname:short)'; git worktree list | wc -l`, "main\n1")
}

func TestTheBranchOutlivesADeletedFolder(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	f.commit(ws)
	f.sh(f.checkout, `git worktree remove '`+ws.Dir+`'`)
	if files := f.diff(ws).Files; len(files) != 1 {
		t.Errorf("files = %v", files)
	}
	f.merge(ws, api.MergeFastForward)
	_, err := f.clean(ws, false)
	assert.NoError(t, err)
}

func TestAWorktreeWhoseRepositoryIsGoneNeedsForce(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	f.sh(f.home, `mv "my prøject" moved`)
	_, err := f.clean(ws, false)
	f.refused(err, api.CodeWorkspaceMissing, "move it back")
	if _, err = f.clean(ws, true); err != nil || exists(ws.Dir) {
		t.Errorf("the folder is still there: %v", err)
	}
}

func TestCleanOfOtherKinds(t *testing.T) {
	f := newFixture(t)
	directory := f.resolve("job_1", "", api.Place{Workspace: f.checkout})
	if removed, err := f.clean(directory, true); err != nil || removed != (api.CleanReport{}) || !exists(f.checkout) {
		t.Errorf("cleaning the user's directory gave %+v, %v", removed, err)
	}

	private := f.resolve("job_2", "", api.Place{})
	f.sh(f.prepare(private).Dir, `echo x > x`)
	_, err := f.clean(private, false)
	f.refused(err, api.CodeUnmergedWork, private.Dir)
	if _, err = f.clean(private, true); err != nil || exists(private.Dir) {
		t.Errorf("the folder is still there: %v", err)
	}
}
