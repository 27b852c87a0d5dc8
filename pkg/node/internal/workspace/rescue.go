package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const rescueMessage = "Save what a forced clean removed"

// rescue makes one commit from which all the work in a worktree can be had back: it has
// the files, and its parents are the commits and what was saved of its forks. No reference keeps it, so git prunes it in
// time, by default after two weeks.
func (w *worktree) rescue(ctx context.Context, forks ...string) (err error) {
	switch {
	case exists(w.Repository.CommonDir):
		w.Saved, err = w.rescueInRepository(ctx, forks)
		w.SavedIn = w.Repository.CommonDir
	case !w.isGone():
		w.Saved, w.SavedIn, err = w.area.rescueFolder(ctx, w.top)
	}
	if err != nil {
		return notSaved(w.top, err)
	}
	return nil
}

func notSaved(dir string, cause error) error {
	return api.Errorf(api.CodeGitFailed, "%s was not cleaned, as its files could not be saved first (%s); "+
		"copy what you need, delete the folder yourself, and clean again", dir, complaint(cause))
}

func (w *worktree) rescueInRepository(ctx context.Context, forks []string) (string, error) {
	i, err := w.inspectHistory(ctx, keepObjects)
	if err != nil {
		return "", err
	}
	defer i.close()
	w.Tip = i.tip
	parents, err := i.existing(ctx, distinct(slices.Concat([]string{i.parent, i.head.commit}, leftBehind(i.head.moves), forks)...))
	if err != nil {
		return "", err
	}
	tree, err := i.tree(ctx, i.parent)
	if err != nil {
		return "", err
	}
	if !i.gone {
		staged, err := i.commitIndex(ctx)
		if err != nil {
			return "", err
		}
		parents = distinct(append(parents, staged)...)
		if tree, err = i.flatten(ctx, i.index.submodules); err != nil {
			return "", err
		}
	}
	if len(parents) == 1 {
		return i.commitIfChanged(ctx, tree, rescueMessage, parents[0])
	}
	return i.commitTree(ctx, tree, rescueMessage, parents...)
}

// commitIndex leaves out the files with conflicts, whose sides are in commits.
func (i *inspection) commitIndex(ctx context.Context) (string, error) {
	if err := i.readIndex(ctx); err != nil {
		return "", err
	}
	if err := i.updateIndex(ctx, i.index.conflicts, "--force-remove"); err != nil {
		return "", err
	}
	staged, err := i.writeTree(ctx)
	if err != nil {
		return "", err
	}
	return i.commitIfChanged(ctx, staged, "Save what was staged", i.origin)
}

// flatten returns a tree of the work tree's files, with those of the repositories inside it.
func (s *shadow) flatten(ctx context.Context, submodules []string) (string, error) {
	files, err := s.snapshot(ctx, ".")
	if err != nil {
		return "", err
	}
	for _, path := range slices.Concat(submodules, files.nested) {
		dir := filepath.Join(s.dir, path)
		if inside, _ := os.ReadDir(dir); len(inside) == 0 || checkUnmoved(dir) != nil {
			continue
		}
		tree, err := s.manager.flattenFolder(ctx, s.repo, dir)
		if err != nil {
			return "", err
		}
		if err := s.updateIndex(ctx, []string{strings.TrimSuffix(path, "/")}, "--force-remove"); err != nil {
			return "", err
		}
		if err := s.run(ctx, "read-tree", "--prefix="+path, tree); err != nil {
			return "", err
		}
	}
	return s.writeTree(ctx)
}

func (m *Manager) flattenFolder(ctx context.Context, repo repository, dir string) (string, error) {
	s, err := m.newShadow(ctx, repo, dir, keepObjects)
	if err != nil {
		return "", err
	}
	defer s.close()
	return s.flatten(ctx, nil)
}

// rescueFolder saves the files of a folder that has no repository in one kept for the
// purpose, where they last as long as they would in any other.
func (a Area) rescueFolder(ctx context.Context, dir string) (commit, gitDir string, err error) {
	repo := repository{CommonDir: filepath.Join(a.dir, "saved.git")}
	unlock, err := a.locks.Lock(ctx, repo.CommonDir)
	if err != nil {
		return "", "", err
	}
	defer unlock()
	g, err := a.git(ctx, a.dir)
	if err != nil {
		return "", "", err
	}
	if err := g.run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", repo.CommonDir); err != nil {
		return "", "", err
	}
	if err := g.run(ctx, "--git-dir="+repo.CommonDir, "prune", "--expire=2.weeks.ago"); err != nil {
		return "", "", err
	}
	s, err := a.newShadow(ctx, repo, dir, keepObjects)
	if err != nil {
		return "", "", err
	}
	defer s.close()
	tree, err := s.flatten(ctx, nil)
	if err != nil {
		return "", "", err
	}
	commit, err = s.commitTree(ctx, tree, rescueMessage)
	return commit, repo.CommonDir, err
}
