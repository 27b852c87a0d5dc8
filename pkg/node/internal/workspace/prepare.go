package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Prepare creates the workspace on first use. Afterwards it restores a worktree whose
// folder has gone, and brings one up to date whose branch someone else has moved.
func (a Area) Prepare(ctx context.Context, ws nodeproto.Workspace) (nodeproto.Prepared, error) {
	prepared := nodeproto.Prepared{Dir: ws.Dir}
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return prepared, err
	}
	defer unlock()
	switch ws.Kind {
	case nodeproto.Private:
		err = errors.Join(os.MkdirAll(a.folder(ws.ID), 0o700), fence(filepath.Dir(a.folder(ws.ID))))
	case nodeproto.Worktree:
		err = a.prepareWorktree(ctx, ws, &prepared)
	case nodeproto.Directory:
	}
	if err != nil {
		return prepared, err
	}
	if err := checkUnmoved(ws.Dir); err != nil {
		return prepared, err
	}
	if ws.Kind == nodeproto.Directory {
		prepared.GitDir = a.commonDir(ctx, ws)
	}
	err = readInstructions(a.top(ws), &prepared)
	return prepared, err
}

func (a Area) prepareWorktree(ctx context.Context, ws nodeproto.Workspace, prepared *nodeproto.Prepared) error {
	w, err := a.loadWorktree(ws)
	if err != nil {
		return err
	}
	if w.isLeftOver() {
		if prepared.Warnings, err = w.makeWay(ctx); err != nil {
			return err
		}
	}
	switch unready := w.checkReady(); {
	case w.Stage == unmade || w.Stage == creating:
		err = w.create(ctx)
	case unready != nil:
		err = unready
	case w.Stage == restoring || !exists(w.top):
		prepared.Restored, err = true, w.restore(ctx)
		prepared.Warnings = []string{"the worktree's folder had gone, and was made again from " + w.Branch +
			"; setup runs again only before a check, confined, since the files are now the agent's"}
	default:
		// The agent can still work, and may be what mends it.
		if err := w.catchUp(ctx); err != nil {
			prepared.Warnings = []string{"the worktree may lack the newest commits of " + w.Branch + ": " + err.Error()}
		}
	}
	if err != nil {
		return err
	}
	prepared.Branch, prepared.GitDir, prepared.WritableRoots = w.Branch, w.Repository.CommonDir, w.writableRoots()
	if len(w.Repository.Identity) == 0 {
		prepared.Warnings = append(prepared.Warnings,
			"git does not know who you are, so this work is committed as Firefly; set user.name and user.email with `git config --global`")
	}
	return nil
}

// isLeftOver reports whether the worktree is from before its work moved to another machine, and back.
func (w *worktree) isLeftOver() bool { return w.Stage != unmade && w.Workspace.Moves < w.ws.Moves }

// makeWay saves and removes such a worktree, and leaves its place free for a new one.
func (w *worktree) makeWay(ctx context.Context) (warnings []string, _ error) {
	if w.Stage == ready || w.Stage == restoring {
		if err := w.rescue(ctx); err != nil {
			return nil, err
		}
		warnings = []string{fmt.Sprintf("what the job had done here before it moved is saved as commit %s in %s", w.Saved, w.SavedIn)}
	}
	if w.Stage != cleaned {
		if _, err := w.remove(ctx); err != nil {
			return nil, err
		}
	}
	w.record = record{}
	return warnings, nil
}

// checkUnmoved makes sure that a path is still what was checked at submission. A
// link put in its place would take the agent, and its right to write, elsewhere.
func checkUnmoved(dir string) error {
	if current, err := filepath.EvalSymlinks(dir); err != nil {
		return api.Errorf(api.CodeWorkspaceMissing, "the workspace %s is gone; restore it and retry, or submit the work again", dir)
	} else if current != dir {
		return api.Errorf(api.CodeWorkspaceMissing, "the workspace %s has become a link to %s; restore it and retry, or submit the work again", dir, current)
	}
	return nil
}
