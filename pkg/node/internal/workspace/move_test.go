package workspace

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// movedBack returns a worktree as it is asked for once its work has been on another machine, and has gained a commit there.
func (f *fixture) movedBack(ws nodeproto.Workspace) nodeproto.Workspace {
	ws.Moves, ws.Start = ws.Moves+2, f.sh(f.checkout, `git commit-tree -p HEAD -m Elsewhere HEAD^{tree}`)
	return ws
}

func TestALeftOverWorktreeIsNotTakenForTheWork(t *testing.T) {
	f := newFixture(t)
	ws := f.movedBack(f.worktree("fix", `echo stale > x`))
	_, err := f.Commit(t.Context(), nodeproto.CommitRequest{Workspace: ws})
	f.refused(err, api.CodeWorkspaceMissing, "no worktree yet")

	f.warned(f.prepare(ws).Warnings, "before it moved is saved")
	if head := f.commit(ws).Head; head != ws.Start {
		t.Errorf("the work is at %s, want %s", head, ws.Start)
	}
}

func TestMovedWorkIsAtStakeBeforeItHasAWorktree(t *testing.T) {
	f := newFixture(t)
	vacated := f.worktree("vacated", `true`)
	_, err := f.clean(vacated, true)
	assert.NoError(t, err)
	for _, ws := range []nodeproto.Workspace{vacated, f.resolve("job_new", "new", api.Place{Workspace: f.checkout, Worktree: true})} {
		ws = f.movedBack(ws)
		_, err := f.clean(ws, false)
		f.refused(err, api.CodeUnmergedWork, ws.Start, "--force")
		if removed, err := f.clean(ws, true); err != nil || removed.Saved != ws.Start || removed.SavedIn != f.checkout {
			t.Errorf("a forced clean of %s gave %+v, %v", ws.ID, removed, err)
		}
	}
}
