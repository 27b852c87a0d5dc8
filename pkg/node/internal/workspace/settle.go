package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/confine"
)

// Settle commits an agent's work, so that the files which a check is about to see are those of one commit.
func (a Area) Settle(ctx context.Context, request nodeproto.SettleWorkRequest) (settled nodeproto.SettledWork, err error) {
	if request.Workspace.Kind != nodeproto.Worktree {
		settled.Obstacle, err = a.protectedInFolder(request.Workspace, cmp.Or(request.Step, request.Workspace.ID), request.Protect)
		return settled, err
	}
	err = a.withInspection(ctx, request.Workspace, keepObjects, func(i *inspection) error {
		if i.gone {
			return checkUnmoved(i.w.top)
		}
		done, err := i.commitWork(ctx, request.Message, returnToBranch, &settled.Committed)
		switch settled.Obstacle = done.obstacle; {
		case err != nil || done.obstacle != "":
			return err
		case i.w.Taken != taken{}:
			settled.Obstacle = fmt.Sprintf("the files in %s cannot be made those of %s; check that branch out there", i.w.top, i.w.Branch)
			return nil
		}
		changed, err := i.changedBy(ctx, done)
		if settled.Unchanged = len(changed) == 0; request.Step == "" || err != nil {
			settled.Obstacle = protectedAmong(request.Protect, changed)
			return err
		}
		settled.Obstacle, err = a.protectedInFolder(request.Workspace, request.Step, request.Protect)
		return err
	})
	return settled, err
}

// Folders says where a workspace lies, for a command that is to be confined to it.
func (a Area) Folders(ctx context.Context, ws nodeproto.Workspace) (confine.Folders, error) {
	if err := checkID(ws.ID); err != nil {
		return confine.Folders{}, err
	}
	folders := confine.Folders{Top: a.top(ws), Writable: a.top(ws), GitDir: a.commonDir(ctx, ws), Caches: filepath.Join(a.dir, "caches")}
	if ws.Kind == nodeproto.Directory {
		folders.Writable = ws.Dir
	}
	return folders, checkUnmoved(folders.Writable)
}

// commonDir is empty for a workspace that is in no repository.
func (a Area) commonDir(ctx context.Context, ws nodeproto.Workspace) string {
	if ws.Checkout == "" {
		return ""
	}
	if w, err := a.readyWorktree(ws); err == nil {
		return w.Repository.CommonDir
	}
	g, err := a.git(ctx, ws.Checkout)
	if err != nil {
		return ""
	}
	dir, _ := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	return dir
}
