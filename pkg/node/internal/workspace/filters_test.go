//go:build system

package workspace

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestTheUsualFiltersWorkAsInPlainGit(t *testing.T) {
	for name, c := range map[string]struct{ install, storedAs string }{
		"git-crypt": {`git-crypt init; echo '*.dat filter=git-crypt diff=git-crypt' > .gitattributes`, "GITCRYPT"},
		"Git LFS":   {`git lfs install --local; git lfs track '*.dat'`, "git-lfs"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(f.checkout, c.install+`; echo old > old.dat; git add -A; git commit -qm data`)
			ws := f.worktree("fix", `test $(cat old.dat) = old; echo own > own.dat; git add own.dat; git commit -qm own; echo new > new.dat`)
			f.commit(ws)
			f.sh(f.checkout, `git switch -q --ignore-other-worktrees firefly/fix; echo user > old.dat; git commit -qam user
				git switch -q main; git commit -q --allow-empty -m second`)
			f.expect(f.prepare(ws).Dir, `cat old.dat; git status --porcelain`, "user")
			f.merge(ws, api.MergeCommit)
			f.expect(f.checkout, `cat new.dat own.dat old.dat; git status --porcelain; git cat-file blob HEAD:new.dat | grep -ac `+c.storedAs, "new\nown\nuser\n1")
			_, err := f.clean(ws, false)
			assert.NoError(t, err)
		})
	}
}
