package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// worktree is a workspace of that kind, for as long as its lock is held.
type worktree struct {
	record
	area Area
	ws   nodeproto.Workspace
	top  string
}

func (a Area) loadWorktree(ws nodeproto.Workspace) (*worktree, error) {
	r, err := loadJSON[record](a.recordFile(ws.ID))
	r.Repository.Checkout = ws.Checkout
	return &worktree{record: r, area: a, ws: ws, top: a.folder(ws.ID)}, err
}

// readyWorktree returns the worktree, or says why there is none.
func (a Area) readyWorktree(ws nodeproto.Workspace) (*worktree, error) {
	w, err := a.loadWorktree(ws)
	if err != nil {
		return nil, err
	}
	return w, w.checkReady()
}

// isMade reports whether the work has had a worktree here since it last moved.
func (w *worktree) isMade() bool { return w.Stage != unmade && w.Stage != creating && !w.isLeftOver() }

func (w *worktree) checkReady() error {
	switch {
	case !w.isMade():
		return api.Errorf(api.CodeWorkspaceMissing, "%s has no worktree yet; it is made when the work starts", w.ws.ID)
	case w.Stage == cleaning || w.Stage == cleaned:
		return api.Errorf(api.CodeWorkspaceMissing, "the worktree of %s has been cleaned; submit the work again to get another", w.ws.ID)
	case !exists(w.Repository.CommonDir):
		return api.Errorf(api.CodeWorkspaceMissing,
			"the repository of %s is no longer at %s; move it back, or clean with --force", w.ws.ID, w.Repository.CommonDir)
	default:
		return nil
	}
}

func (w *worktree) enter(next stage) error {
	w.Stage = next
	return w.save()
}

func (w *worktree) save() error { return saveJSON(w.area.recordFile(w.ws.ID), w.record) }

// isGone reports whether the folder was deleted, so that only the branch is left.
func (w *worktree) isGone() bool { return w.Stage == restoring || checkUnmoved(w.top) != nil }

// refs returns git for reading and moving the repository's references. It logs every
// move, since the logs tell where the files came from.
func (w *worktree) refs(ctx context.Context) (git, error) {
	g, err := w.area.gitIn(ctx, w.Repository.CommonDir)
	return g.withEnv(w.Repository.committer()).withConfig(logMoves()), err
}

func logMoves() map[string]string { return map[string]string{"core.logAllRefUpdates": "true"} }

// create makes the branch and the worktree. No agent has run yet, so whatever an
// earlier try left can simply be discarded.
func (w *worktree) create(ctx context.Context) error {
	if err := checkUnmoved(w.ws.Checkout); err != nil {
		return err
	}
	if w.Stage == creating {
		if _, err := w.discard(ctx); err != nil {
			return err
		}
	}
	g, err := w.area.git(ctx, w.ws.Checkout)
	if err != nil {
		return err
	}
	if w.Repository, err = readRepository(ctx, g); err != nil {
		return err
	}
	if w.Branch, err = freeBranch(ctx, g, w.ws.ID, w.ws.Branch); err != nil {
		return err
	}
	// git names a worktree's folder in the repository after the worktree.
	w.GitDir, w.Tip = filepath.Join(w.Repository.CommonDir, "worktrees", w.ws.ID), w.ws.FirstCommit()
	w.Workspace = w.ws
	if err := w.enter(creating); err != nil {
		return err
	}
	w.Origin = w.ws.FirstCommit()
	return w.checkOut(ctx, "--no-track", "-b", w.Branch, "--", w.top, w.ws.FirstCommit())
}

// restore makes the folder again from the branch.
func (w *worktree) restore(ctx context.Context) error {
	if err := checkUnmoved(w.ws.Checkout); err != nil {
		return err
	}
	state, err := w.inspect(ctx, discardObjects)
	if err != nil {
		return err
	}
	defer state.close()
	if state.tip == "" {
		return api.Errorf(api.CodeWorkspaceMissing, "the worktree %s and its branch %s are both gone; submit the work again", w.top, w.Branch)
	}
	// What is left of the worktree in the repository is about to be replaced.
	if stakes, err := state.stakesInGitDir(ctx); err != nil {
		return err
	} else if len(stakes) > 0 {
		return api.Errorf(api.CodeWorkspaceMissing, "the worktree %s is gone, and cannot be made again while git keeps %s; "+
			"save what you need, then run `git worktree prune` in %s", w.top, strings.Join(stakes, "; "), w.ws.Checkout)
	}
	w.Origin, w.Taken, w.Incoming.Tree = state.tip, taken{}, ""
	if err := errors.Join(w.enter(restoring), w.removeFolder()); err != nil {
		return err
	}
	// The user may have the branch checked out as well.
	return w.checkOut(ctx, "--force", "--", w.top, w.Branch)
}

// checkOut runs `git worktree add`, after which the worktree is ready.
func (w *worktree) checkOut(ctx context.Context, args ...string) error {
	into, err := w.area.checkoutGit(ctx, w.Repository)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(w.top), 0o700); err != nil {
		return err
	}
	g := into.withFiltersInCheckout(w.Repository).withConfig(logMoves())
	if err := g.run(ctx, append([]string{"worktree", "add", "--quiet"}, args...)...); err != nil {
		return err
	}
	if err := errors.Join(w.Repository.shareFilterKeys(w.GitDir), w.makeDir()); err != nil {
		return err
	}
	w.Tip = ""
	return w.enter(ready)
}

// makeDir creates the agent's directory, which the base lacks if it was untracked.
func (w *worktree) makeDir() error {
	root, err := os.OpenRoot(w.top)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(relative(w.top, w.ws.Dir), 0o777)
}

// removeFolder does what `git worktree remove` does, without running git inside the worktree.
func (w *worktree) removeFolder() error {
	if err := removeTree(w.top); err != nil {
		return err
	}
	return errors.Join(removeTree(w.GitDir), os.RemoveAll(w.setupFile()))
}

// discard removes the worktree, and its branch if that is still at the recorded tip.
func (w *worktree) discard(ctx context.Context) (branchDeleted bool, err error) {
	if err := w.removeFolder(); err != nil || !exists(w.Repository.CommonDir) {
		return false, err
	}
	g, err := w.refs(ctx)
	if err != nil {
		return false, err
	}
	return deleteBranch(ctx, g, w.Branch, w.Tip)
}

// writableRoots are what `git commit` writes. A sandbox ignores a root that does
// not exist, and git removes the branches' folders whenever it packs references.
func (w *worktree) writableRoots() []string {
	common := func(name string) string { return filepath.Join(w.Repository.CommonDir, name) }
	roots := []string{w.GitDir, common("objects")}
	for _, dir := range []string{common(heads + branchFolder), common("logs/" + heads + branchFolder)} {
		if os.MkdirAll(dir, 0o777) == nil { //nolint:gosec // as git makes it; the umask decides
			roots = append(roots, dir)
		}
	}
	if exists(common("lfs")) {
		roots = append(roots, common("lfs"))
	}
	if w.ws.Dir != w.top {
		roots = append(roots, w.top)
	}
	return roots
}
