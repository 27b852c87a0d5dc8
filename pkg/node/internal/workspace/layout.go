package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// trialFolder returns the worktree in which a candidate's branch has its landings checked. It keeps
// its path, by which compilers find what they have cached. It has no record, as it holds nobody's work.
func (a Area) trialFolder(candidate nodeproto.Workspace) (*worktree, error) {
	w, err := a.loadWorktree(candidate)
	if err != nil {
		return nil, err
	}
	id := fmt.Sprintf("landing-%.6x", sha256.Sum256([]byte(a.dir+"\x00"+candidate.Checkout+"\x00"+candidate.Target)))
	trial := &worktree{area: a, top: a.folder(id), record: record{Repository: w.Repository}}
	trial.ws = nodeproto.Workspace{ID: id, Kind: nodeproto.Worktree, Dir: filepath.Join(trial.top, candidate.Subfolder()), Checkout: candidate.Checkout}
	if w.Repository.CommonDir != "" {
		trial.GitDir = filepath.Join(w.Repository.CommonDir, "worktrees", id)
	}
	return trial, nil
}

// LayOut starts from an empty folder each time, so that nothing which one check has left can make the next one pass.
func (a Area) LayOut(ctx context.Context, request nodeproto.LayOutRequest) (nodeproto.Workspace, error) {
	unlock, err := a.lock(ctx, request.Workspace)
	if err != nil {
		return nodeproto.Workspace{}, err
	}
	defer unlock()
	trial, err := a.trialFolder(request.Workspace)
	if err != nil {
		return nodeproto.Workspace{}, err
	}
	g, err := a.checkoutGit(ctx, trial.Repository)
	if err := errors.Join(err, trial.removeFolder()); err != nil {
		return trial.ws, err
	}
	if err := g.withFiltersInCheckout(trial.Repository).run(ctx, "worktree", "add", "--quiet", "--detach", "--", trial.top, request.Commit); err != nil {
		return trial.ws, err
	}
	if err := errors.Join(trial.Repository.shareFilterKeys(trial.GitDir), trial.makeDir()); err != nil {
		return trial.ws, err
	}
	_, err = trial.furnish(ctx, request.Furnishings, request.Included)
	return trial.ws, err
}

// Clear removes the folder that [Area.LayOut] made.
func (a Area) Clear(ctx context.Context, candidate nodeproto.Workspace) error {
	unlock, err := a.lock(ctx, candidate)
	if err != nil {
		return err
	}
	defer unlock()
	trial, err := a.trialFolder(candidate)
	if err != nil {
		return err
	}
	return trial.removeFolder()
}
