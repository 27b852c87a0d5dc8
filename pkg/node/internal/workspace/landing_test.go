package workspace

import (
	"regexp"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestMergeRefusesCommitsThatTheDiffDoesNotShow(t *testing.T) {
	const secret = `echo key > secret; git add secret; git commit -qm "Add a secret"`
	for name, c := range map[string]struct{ before, meanwhile, agent, after string }{
		"older branch":        {`git branch release; ` + secret, `true`, `true`, `git switch -q release`},
		"commit taken back":   {secret, `true`, `true`, `git reset -q --hard HEAD~1`},
		"merged by the agent": {`true`, secret, `git merge -q main`, `git reset -q --hard HEAD~1; git reflog expire --expire=all --all`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, c.before)
			ws := f.worktree("fix", `echo x > x`)
			f.sh(f.checkout, c.meanwhile)
			f.sh(ws.Dir, c.agent)
			f.commit(ws)
			f.sh(f.checkout, c.after)
			before := f.sh(f.checkout, everything)

			_, err := f.Merge(t.Context(), nodeproto.MergeRequest{Workspace: ws})
			f.refused(err, api.CodeMergeConflict, "Add a secret")
			f.expect(f.checkout, everything, before)

			f.sh(ws.Dir, regexp.MustCompile("git rebase [^`]*").FindString(err.Error()))
			f.merge(ws, api.MergeFastForward)
			f.expect(f.checkout, `ls; git log --format=%s`, "b.txt\nsrc\nx\nDo the task\nfirst")
		})
	}
}

func TestDiffShowsOnlyTheJobsOwnChange(t *testing.T) {
	for name, agent := range map[string]string{
		"merge":           `git add x; git commit -qm x; git merge -q --no-edit main`,
		"fast-forward":    `git merge -q main`,
		"rebase":          `git add x; git commit -qm x; git rebase -q main`,
		"two branches":    `git merge -q main; git merge -q --no-edit side`,
		"off the branch":  `git checkout -q --detach main`,
		"commit off it":   `git checkout -q --detach main; git add x; git commit -qm x`,
		"nothing merged":  `true`,
		"after it landed": `git add x; git commit -qm x; cd ~/my*; git merge -q --no-edit firefly/fix`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `echo x > x`)
			f.sh(f.checkout, `git switch -qc side; echo s > s; git add s; git commit -qm s; git switch -q main; `+sixCommits)
			f.sh(ws.Dir, agent)
			for range 2 {
				if files := f.diff(ws).Files; len(files) != 1 || files[0].Path != "x" {
					t.Errorf("files = %+v", files)
				}
				f.commit(ws)
			}
		})
	}
}

// A filter runs while the merge writes the user's files, which is the worst moment for a commit.
func TestACommitDuringAMergeCannotSplitIt(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `echo 'x filter=meddle' > .gitattributes; git add -A; git commit -qm attributes
		git config filter.meddle.smudge 'git update-ref refs/heads/main $(git commit-tree -p main -m Meanwhile main^{tree}) 2>~/refused; cat'`)
	ws := f.worktree("fix", `echo x > x`)
	f.merge(ws, api.MergeFastForward)
	f.expect(f.checkout, `git status --porcelain; cat x; grep -c 'cannot lock ref' ~/refused`, "x\n1")
}

func TestAMergeThatWasOvertakenChangesNothing(t *testing.T) {
	for name, user := range map[string]string{
		"commit": `echo mine > mine; git add mine; git commit -qm mine; echo staged > staged; git add staged`,
		"switch": `git switch -qc other`,
		"locked": `touch .git/index.lock`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			head := f.commit(f.worktree("fix", `echo x > x`)).Head
			into, err := f.target(t.Context(), f.checkout, nil)
			assert.NoError(t, err)
			f.sh(f.checkout, user)
			before := f.sh(f.checkout, everything)
			_, err = into.merge(t.Context(), "firefly/fix", work{commit: head}, "")
			f.refused(err, api.CodeMergeConflict, "was not merged")
			f.expect(f.checkout, everything, before)
		})
	}
}

func TestABloblessCloneFetchesWhatItLacks(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `seq 20 > long; git add long; git commit -qm long; git config uploadpack.allowFilter true
		mv "$PWD" ../up; cd ..; git clone -q --filter=blob:none --sparse "file://$PWD/up" "my prøject"`)
	ws := f.worktree("fix", `sed -i s/^1$/agent/ long`)
	f.sh(f.home, `cd up; sed -i s/^20$/user/ long; git mv src/a.txt src/c.txt; echo three >> src/c.txt; git commit -qam user
		cd ../my*; git pull -q`)
	f.sh(ws.Dir, `git rm -q --sparse src/a.txt; git commit -qam agent; git revert --no-edit -n HEAD; git commit -qm back; sed -i s/^1$/agent/ long`)
	f.commit(ws)
	f.diff(ws)
	f.merge(ws, api.MergeCommit)
	f.expect(f.checkout, `sed -n '1p;$p' long; git status --porcelain`, "agent\nuser")
	_, err := f.clean(ws, false)
	assert.NoError(t, err)
}

func TestAFilterFindsItsKeyInTheGitFolder(t *testing.T) {
	f := newFixture(t)
	f.sh(f.checkout, `mkdir .git/crypt; echo n-za-m > .git/crypt/key
		for way in clean smudge; do git config filter.crypt.$way 'key=$(cat "$(git rev-parse --git-dir)/crypt/key") && tr a-z $key'; done
		git config filter.crypt.required true
		echo '*.key filter=crypt' > .gitattributes; echo old > old.key; git add -A; git commit -qm keys`)
	ws := f.worktree("fix", `test $(cat old.key) = old; echo own > own.key; git add own.key; git commit -qm own; echo new > new.key`)
	f.sh(f.checkout, `git commit -q --allow-empty -m second`)
	f.commit(ws)
	f.merge(ws, api.MergeCommit)
	f.expect(f.checkout, `cat new.key own.key; git show HEAD:new.key HEAD:own.key; git status --porcelain`, "new\nown\narj\nbja")
	_, err := f.clean(ws, false)
	assert.NoError(t, err)
}
