package workspace

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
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
			_, err := f.Merge(t.Context(), nodeproto.MergeRequest{Workspace: ws})
			f.refused(err, c.code, c.mention)
			f.expect(f.checkout, state, before)
		})
	}
}
