package workspace

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
)

const (
	addSubmodule = `git config --global protocol.file.allow always
		git init -q -b main ../lib; (cd ../lib; echo l > l; git add l; git commit -qm lib)
		git submodule -q add ../lib lib; git commit -qm "Add lib"`
	checkOutSubmodule = `git submodule -q update --init; `
)

func TestCleanListsWhatIsAtStakeAndForceSavesIt(t *testing.T) {
	const commit = `echo only > only; git add only; git commit -qm Aside; `
	for name, c := range map[string]struct{ agent, mention string }{
		"untracked":         {`echo only > only`, "not committed, in only"},
		"hidden by a flag":  {`git update-index --assume-unchanged b.txt; echo only > b.txt`, "b.txt"},
		"only staged":       {`echo only > b.txt; git add b.txt; echo b > b.txt`, "only staged, in b.txt"},
		"commit":            {commit, "Aside"},
		"reverted commit":   {commit + `git revert --no-edit HEAD`, "Aside"},
		"detached":          {`git checkout -q --detach; ` + commit, "detached HEAD"},
		"left behind":       {`git checkout -q --detach; ` + commit + `git checkout -q firefly/fix`, "detached HEAD"},
		"folder deleted":    {`git checkout -q --detach; ` + commit + `rm -r "$PWD"`, "detached HEAD"},
		"empty submodule":   {`echo only > lib/only`, "lib/"},
		"submodule file":    {checkOutSubmodule + `echo only > lib/only`, "lib/"},
		"submodule commit":  {checkOutSubmodule + `cd lib; ` + commit, "not pushed from the submodule lib"},
		"nested repository": {`git init -q made; cd made; ` + commit, "made/"},
		"locked":            {`echo only > only; git worktree lock .`, "git worktree unlock"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, addSubmodule)
			ws := f.worktree("fix", c.agent)
			_, err := f.clean(ws, false)
			f.refused(err, api.CodeUnmergedWork, c.mention, "--force")

			removed, err := f.clean(ws, true)
			assert.NoError(t, err)
			f.expect(removed.SavedIn, `git grep -h ^only $(git rev-list `+removed.Saved+`) | uniq; git fsck --no-dangling`, "only")
		})
	}
}

func TestCleanLetsGoOfWhatIsNobodysWork(t *testing.T) {
	for name, agent := range map[string]string{
		"ignored file":        `echo x > debug.log`,
		"untouched submodule": checkOutSubmodule,
		"a look at the past":  `git checkout -q HEAD~1; git checkout -q firefly/fix`,
		"a stash":             `echo x > b.txt; git stash -q`,
		"tagged commit":       `git commit -q --allow-empty -m x; git tag kept`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, addSubmodule)
			_, err := f.clean(f.worktree("fix", agent), false)
			assert.NoError(t, err)
		})
	}
}

func TestCleanKeepsABaseThatOnlyItsBranchHas(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `git switch -qc topic; echo t > t; git add t; git commit -qm Topic`)
	ws := f.worktree("fix", `true`)
	f.sh(f.checkout, `git switch -q main; git branch -qD topic`)
	_, err := f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "Topic")
}

func TestCleanRefusesUntilTheWorkIsMerged(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x; mkdir -p cache.log/mod; touch cache.log/mod/f; chmod -R a-w cache.log`)
	_, err := f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "has changes", "--force")
	f.commit(ws)
	f.sh(f.checkout, `git update-ref refs/remotes/origin/firefly/fix firefly/fix`)
	_, err = f.clean(ws, false)
	f.refused(err, api.CodeUnmergedWork, "commits on firefly/fix that are not merged", "Do the task", "--force")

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
	removed, err := f.clean(ws, true)
	assert.NoError(t, err)
	f.expect(removed.SavedIn, `test ! -e '`+ws.Dir+`'; git show `+removed.Saved+`:x`, "x")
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
	removed, err := f.clean(private, true)
	assert.NoError(t, err)
	f.expect(removed.SavedIn, `test ! -e '`+private.Dir+`'; git worktree add -q ~/back `+removed.Saved+`; cat ~/back/x`, "x")
}
