package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Clean removes a worktree and its branch, or a private folder. Unless forced, it
// refuses to lose work. It leaves a user's directory alone.
func (a Area) Clean(ctx context.Context, request nodeproto.CleanRequest) (api.CleanReport, error) {
	ws := request.Workspace
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return api.CleanReport{}, err
	}
	defer unlock()
	if ws.Kind == nodeproto.Private {
		return cleanPrivate(a.folder(ws.ID), request.Force)
	}
	w, err := a.loadWorktree(ws)
	if err != nil || ws.Kind != nodeproto.Worktree || w.Stage == unmade || w.Stage == cleaned {
		return api.CleanReport{}, err
	}
	if w.Stage == ready {
		if err := w.release(ctx, request.Force); err != nil {
			return api.CleanReport{}, err
		}
	}
	if err := w.enter(cleaning); err != nil {
		return api.CleanReport{}, err
	}
	removed := api.CleanReport{Workspace: w.top}
	deleted, err := w.discard(ctx)
	if err != nil {
		return api.CleanReport{}, err
	}
	if deleted {
		removed.Branch = w.Branch
	}
	return removed, w.enter(cleaned)
}

func cleanPrivate(dir string, force bool) (api.CleanReport, error) {
	files, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return api.CleanReport{}, nil
	case !force && (err != nil || len(files) > 0):
		return api.CleanReport{}, api.Errorf(api.CodeUnmergedWork,
			"%s holds files that exist nowhere else; copy what you need, then clean with --force", dir)
	default:
		return api.CleanReport{Workspace: dir}, removeTree(dir)
	}
}

// release settles the commit at which the branch may be deleted.
func (w *worktree) release(ctx context.Context, force bool) (err error) {
	if force {
		if exists(w.Repository.CommonDir) {
			w.Tip, err = w.tip(ctx)
		}
		return err
	}
	if err := w.checkReady(); err != nil {
		return err
	}
	state, err := w.inspect(ctx, discardObjects)
	if err != nil {
		return err
	}
	defer state.close()
	w.Tip = state.tip
	return state.checkNothingLost(ctx)
}

func (i *inspection) checkNothingLost(ctx context.Context) error {
	if i.uncommitted {
		return api.Errorf(api.CodeUnmergedWork, "%s has changes that are not merged; merge them, or clean with --force to lose them", i.w.top)
	}
	merged, err := i.w.isMerged(ctx, i.parent)
	if err != nil {
		return err
	}
	if !merged {
		return api.Errorf(api.CodeUnmergedWork, "%s has commits that are not merged; merge them, or clean with --force to lose them", i.w.Branch)
	}
	submodules, err := i.submodules(ctx)
	if nested := slices.Concat(i.files.nested, submodules); err == nil && len(nested) > 0 {
		return api.Errorf(api.CodeUnmergedWork,
			"%s holds other git repositories (%s), whose work a merge does not carry; check them, then clean with --force", i.w.top, listed(nested))
	}
	return err
}

// isMerged reports whether one of the user's branches has the commit, or the
// checkout has its changes, as after a squash.
func (w *worktree) isMerged(ctx context.Context, commit string) (bool, error) {
	if commit == w.ws.Base || commit == w.MergedElsewhere {
		return true, nil
	}
	g, err := w.refs(ctx)
	if err != nil {
		return false, err
	}
	holders, err := g.output(ctx, "for-each-ref", "--format=%(refname)", "--contains", commit, heads, "refs/remotes/")
	if err != nil {
		return false, err
	}
	for ref := range strings.Lines(holders) {
		if !strings.Contains(ref, "/"+branchFolder+"/") {
			return true, nil
		}
	}
	return w.changesNothing(ctx, commit), ctx.Err()
}

// changesNothing reports whether merging the commit would leave the checkout's
// files as they are. If that cannot be worked out, it says no.
func (w *worktree) changesNothing(ctx context.Context, commit string) bool {
	into, err := w.area.target(ctx, w.ws.Checkout, &w.Repository)
	if err != nil {
		return false
	}
	s, err := w.area.newShadow(ctx, w.Repository, w.ws.Checkout, discardObjects)
	if err != nil {
		return false
	}
	defer s.close()
	before, err := s.tree(ctx, into.head)
	if err != nil {
		return false
	}
	after, _, err := s.mergeTrees(ctx, into.head, commit)
	return err == nil && after == before
}

// removeTree also removes read-only folders, such as Go's module cache has.
func removeTree(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	// Whatever cannot be opened up is reported by the removal.
	_ = fs.WalkDir(parent.FS(), filepath.Base(dir), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = parent.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
