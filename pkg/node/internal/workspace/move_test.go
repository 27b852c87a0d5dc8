package workspace

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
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
