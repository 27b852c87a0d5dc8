package workspace

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// settle commits until nothing changes any more, and reports whether the worktree is then idle.
func (f *fixture) settle(ws nodeproto.Workspace) bool {
	f.t.Helper()
	for range 4 {
		if f.commit(ws); f.isIdle(ws) {
			return true
		}
	}
	return false
}

func (f *fixture) isIdle(ws nodeproto.Workspace) bool {
	f.t.Helper()
	w, err := f.readyWorktree(ws)
	assert.NoError(f.t, err)
	return w.isIdle(f.t.Context(), w.fingerprint())
}

func TestIdleWorktreeAnswersAsAnInspectionDoes(t *testing.T) {
	f := newFixture(t)
	ws := f.worktree("fix", `echo x > x`)
	want := f.commit(ws)
	want.Created = false
	if f.sh(ws.Dir, `echo ignored > debug.log`); !f.settle(ws) {
		t.Fatal("it never became idle")
	}
	if diff := cmp.Diff(want, f.commit(ws)); diff != "" {
		t.Error(diff)
	}
}

func TestAnyChangeEndsIdleness(t *testing.T) {
	for n, script := range []string{
		`echo c > b.txt`, `echo x > src/new`, `rm b.txt`, `chmod +x b.txt`, `git init -q inner`,
		`echo c > b.txt; git add b.txt`, `git update-index --assume-unchanged b.txt; echo c > b.txt`, `rm "$(git rev-parse --git-dir)/index"`,
		`git commit -q --allow-empty -m own`, `git switch -qc other`, `git branch -m renamed`,
		`git update-ref HEAD $(git commit-tree -p HEAD -m elsewhere HEAD^{tree}); git pack-refs --all`,
		`git switch -q --detach; git commit -q --allow-empty -m stray; git switch -q firefly/fix 2>&1`,
		`git stash store -m "On firefly/fix: x" $(GIT_INDEX_FILE=../none git commit-tree -p HEAD -p HEAD^ -m x HEAD^{tree})`,
		`git rev-parse HEAD > "$(git rev-parse --git-dir)/MERGE_HEAD"`,
		`: > "$(git rev-parse --git-common-dir)/info/exclude"`, `rm -r "$PWD"`,
	} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			f := newFixture(t)
			ws := f.worktree("fix", `echo x > x; echo hidden | tee hidden > "$(git rev-parse --git-common-dir)/info/exclude"`)
			if !f.settle(ws) {
				t.Fatal("it never became idle")
			}
			if f.sh(ws.Dir, script); f.isIdle(ws) {
				t.Errorf("it is still idle after: %s", script)
			}
		})
	}
}

func TestWorktreeThatNoFingerprintCoversIsNeverIdle(t *testing.T) {
	for name, script := range map[string]string{
		"submodule": `mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib`,
		"sparse":    `git update-index --skip-worktree b.txt; rm b.txt`,
		"stray":     `git switch -q --detach; git commit -q --allow-empty -m stray; git branch kept; git switch -q firefly/fix`,
	} {
		t.Run(name, func(t *testing.T) {
			if f := newFixture(t); f.settle(f.worktree("fix", script)) {
				t.Error("it is idle")
			}
		})
	}
}
