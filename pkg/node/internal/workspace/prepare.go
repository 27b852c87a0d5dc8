package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Prepare creates the workspace on first use, and afterwards leaves its files alone.
func (a Area) Prepare(ctx context.Context, ws nodeproto.Workspace) (nodeproto.Prepared, error) {
	prepared := nodeproto.Prepared{Dir: ws.Dir}
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return prepared, err
	}
	defer unlock()
	switch ws.Kind {
	case nodeproto.Private:
		err = os.MkdirAll(a.folder(ws.ID), 0o700)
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
	err = readInstructions(a.top(ws), &prepared)
	return prepared, err
}

func (a Area) prepareWorktree(ctx context.Context, ws nodeproto.Workspace, prepared *nodeproto.Prepared) error {
	w, err := a.loadWorktree(ws)
	if err != nil {
		return err
	}
	if w.Stage == unmade || w.Stage == creating {
		if err := w.create(ctx); err != nil {
			return err
		}
	}
	if err := w.checkReady(); err != nil {
		return err
	}
	prepared.Branch, prepared.WritableRoots = w.Branch, w.writableRoots()
	if len(w.Repository.Identity) == 0 {
		prepared.Warnings = append(prepared.Warnings,
			"git does not know who you are, so this work is committed as Firefly; set user.name and user.email with `git config --global`")
	}
	return nil
}

// checkUnmoved makes sure that a path is still what was checked at submission. A
// link put in its place would take the agent, and its right to write, elsewhere.
func checkUnmoved(dir string) error {
	if current, err := filepath.EvalSymlinks(dir); err != nil {
		return api.Errorf(api.CodeWorkspaceMissing, "the workspace %s is gone; restore it and retry, or submit the work anew", dir)
	} else if current != dir {
		return api.Errorf(api.CodeWorkspaceMissing, "the workspace %s has become a link to %s; restore it and retry, or submit the work anew", dir, current)
	}
	return nil
}
