package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Clean removes a worktree with its branch and its forks, or a private folder. It refuses to lose work,
// unless forced, and then saves the work in a commit first. It leaves a user's directory alone.
func (a Area) Clean(ctx context.Context, request nodeproto.CleanRequest) (api.CleanReport, error) {
	ws := request.Workspace
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return api.CleanReport{}, err
	}
	defer unlock()
	if ws.Kind == nodeproto.Private {
		return a.cleanPrivate(ctx, a.folder(ws.ID), request.Force)
	}
	w, err := a.loadWorktree(ws)
	// Until work that has moved has a worktree again, only the user's repository has its commits.
	if err == nil && !w.isMade() && ws.FirstCommit() != ws.Base {
		if !request.Force {
			return api.CleanReport{}, api.Errorf(api.CodeUnmergedWork, "%s was not cleaned, as it has moved and has not started since. Its work is the commit %s in %s. "+
				"Retry the job, or merge that commit with git; or clean with --force", ws.ID, ws.Start, ws.UserCheckout())
		}
		if w.Stage == unmade || w.Stage == cleaned {
			return api.CleanReport{Saved: ws.Start, SavedIn: ws.UserCheckout()}, nil
		}
	}
	if err != nil || ws.Kind != nodeproto.Worktree || w.Stage == unmade || w.Stage == cleaned {
		// The caller may have missed the first answer.
		return api.CleanReport{Saved: w.Saved, SavedIn: w.SavedIn}, err
	}
	forks, err := w.forks(ctx)
	if err != nil {
		return api.CleanReport{}, err
	}
	var saved []string
	for _, each := range append(forks, w) {
		switch {
		case each.Stage == creating || each.Stage == cleaning:
		case request.Force && each == w:
			err = w.rescue(ctx, saved...)
		case request.Force:
			err = each.rescue(ctx)
		default:
			err = each.release(ctx)
		}
		if err != nil {
			return api.CleanReport{}, err
		}
		saved = append(saved, each.Saved)
	}
	if err := w.enter(cleaning); err != nil {
		return api.CleanReport{}, err
	}
	for _, fork := range forks {
		if _, err := fork.remove(ctx); err != nil {
			return api.CleanReport{}, err
		}
	}
	return w.remove(ctx)
}

// remove is for a worktree that has been released or rescued.
func (w *worktree) remove(ctx context.Context) (api.CleanReport, error) {
	if w.Stage != cleaning {
		if err := w.enter(cleaning); err != nil {
			return api.CleanReport{}, err
		}
	}
	removed := api.CleanReport{Workspace: w.top, Saved: w.Saved, SavedIn: w.SavedIn}
	deleted, err := w.discard(ctx)
	if err != nil {
		return api.CleanReport{}, err
	}
	if deleted {
		removed.Branch = w.Branch
	}
	return removed, w.enter(cleaned)
}

func (a Area) cleanPrivate(ctx context.Context, dir string, force bool) (api.CleanReport, error) {
	removed := api.CleanReport{Workspace: dir}
	files, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return api.CleanReport{}, nil
	case err == nil && len(files) == 0:
	case force:
		if removed.Saved, removed.SavedIn, err = a.rescueFolder(ctx, dir); err != nil {
			return api.CleanReport{}, notSaved(dir, err)
		}
	default:
		names := make([]string, len(files))
		for n, file := range files {
			names[n] = file.Name()
		}
		return api.CleanReport{}, api.Errorf(api.CodeUnmergedWork,
			"%s holds files that exist nowhere else (%s); copy what you need, then clean with --force", dir, listed(names))
	}
	return removed, removeTree(dir)
}

// release settles the commit at which the branch may be deleted, if nothing is at stake.
func (w *worktree) release(ctx context.Context) error {
	if err := w.checkReady(); err != nil {
		return err
	}
	i, err := w.inspect(ctx, discardObjects)
	if err != nil {
		return err
	}
	defer i.close()
	stakes, err := i.stakes(ctx)
	if err != nil {
		return err
	}
	if len(stakes) > 0 {
		return api.Errorf(api.CodeUnmergedWork, "%s was not cleaned, as it has %s. Merge or save what you need; "+
			"or clean with --force, which prints a commit that holds the work", w.top, strings.Join(stakes, "; and "))
	}
	w.Tip = i.tip
	return nil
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
