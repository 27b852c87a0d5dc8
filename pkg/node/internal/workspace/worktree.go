package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// worktree is a workspace of that kind, for as long as its lock is held.
type worktree struct {
	record
	area Area
	ws   nodeproto.Workspace
	top  string
}

func (a Area) loadWorktree(ws nodeproto.Workspace) (*worktree, error) {
	r, err := a.loadRecord(ws.ID)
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

func (w *worktree) checkReady() error {
	switch {
	case w.Stage == unmade || w.Stage == creating:
		return api.Errorf(api.CodeWorkspaceMissing, "%s has no worktree yet; it is made when the work starts", w.ws.ID)
	case w.Stage != ready:
		return api.Errorf(api.CodeWorkspaceMissing, "the worktree of %s has been cleaned; submit the work anew to get another", w.ws.ID)
	case !exists(w.Repository.CommonDir):
		return api.Errorf(api.CodeWorkspaceMissing,
			"the repository of %s is no longer at %s; move it back, or clean with --force", w.ws.ID, w.Repository.CommonDir)
	default:
		return nil
	}
}

func (w *worktree) enter(next stage) error {
	w.Stage = next
	return w.area.saveRecord(w.ws.ID, w.record)
}

// refs returns git for reading and moving branches, which involves no files of
// any checkout.
func (w *worktree) refs(ctx context.Context) (git, error) {
	g, err := w.area.git(ctx, w.Repository.CommonDir)
	return g.withEnv(w.Repository.committer()).withEnv(userenv.Vars{"GIT_DIR": w.Repository.CommonDir}), err
}

// tip is where the branch points, or "" if someone has deleted it.
func (w *worktree) tip(ctx context.Context) (string, error) {
	g, err := w.refs(ctx)
	if err != nil {
		return "", err
	}
	return g.commit(ctx, heads+w.Branch)
}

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
	w.GitDir, w.Tip = filepath.Join(w.Repository.CommonDir, "worktrees", w.ws.ID), w.ws.Base
	if err := w.enter(creating); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(w.top), 0o700); err != nil {
		return err
	}
	if err := g.run(ctx, "worktree", "add", "--quiet", "--no-track", "-b", w.Branch, "--", w.top, w.ws.Base); err != nil {
		return err
	}
	if err := w.makeDir(); err != nil {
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

// discard removes the worktree, and its branch if that is still at the recorded tip.
// `git worktree remove` would run git inside the worktree.
func (w *worktree) discard(ctx context.Context) (branchDeleted bool, err error) {
	if err := removeTree(w.top); err != nil {
		return false, err
	}
	if !exists(w.Repository.CommonDir) {
		return false, nil
	}
	if err := removeTree(w.GitDir); err != nil {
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
