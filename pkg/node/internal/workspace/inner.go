package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// inner is the state of a folder whose files no commit of the worktree can hold: a
// submodule's, checked out or not, or that of a repository which the agent made.
type inner struct {
	// fingerprint changes whenever the files or the commits in it do.
	fingerprint string
	// changed is set if it holds files that its own HEAD lacks, or commits that no remote has.
	changed bool
	// head is the commit that it has checked out, if any.
	head string
}

// inspectInner takes a folder that it cannot read to have changed.
func (s *shadow) inspectInner(ctx context.Context, path string) inner {
	dir := filepath.Join(s.dir, path)
	if files, err := os.ReadDir(dir); len(files) == 0 && (err == nil || !exists(dir)) {
		return inner{}
	}
	state, err := s.manager.readInner(ctx, dir)
	if err != nil {
		return inner{fingerprint: "unreadable", changed: true}
	}
	return state
}

func (m *Manager) readInner(ctx context.Context, dir string) (state inner, err error) {
	if err := checkUnmoved(dir); err != nil {
		return state, err
	}
	var repo repository
	var gitDir string
	var unpushed []string
	if exists(filepath.Join(dir, ".git")) {
		if repo, gitDir, err = m.innerRepository(ctx, dir); err != nil {
			return state, err
		}
		if state.head, unpushed, err = m.unpushed(ctx, gitDir); err != nil {
			return state, err
		}
	}
	s, err := m.newShadow(ctx, repo, dir, discardObjects)
	if err != nil {
		return state, err
	}
	defer s.close()
	if err := s.loadIndex(ctx, gitDir, state.head); err != nil {
		return state, err
	}
	index, err := s.surveyIndex(ctx)
	if err != nil {
		return state, err
	}
	files, err := s.snapshot(ctx, ".")
	if err != nil {
		return state, err
	}
	committed, err := s.tree(ctx, state.head)
	state.changed = files.tree != committed || len(unpushed) > 0 || len(files.nested) > 0
	state.fingerprint = fmt.Sprint(state.head, files.tree, unpushed)
	for _, path := range slices.Concat(index.submodules, files.nested) {
		deeper := s.inspectInner(ctx, path)
		state.changed = state.changed || deeper.changed
		state.fingerprint += deeper.fingerprint
	}
	return state, err
}

// innerRepository reads a repository whose configuration the agent may have written.
func (m *Manager) innerRepository(ctx context.Context, dir string) (repo repository, gitDir string, err error) {
	g, err := m.git(ctx, dir)
	if err != nil {
		return repo, "", err
	}
	g = g.withEnv(userenv.Vars{"GIT_DIR": filepath.Join(dir, ".git"), "GIT_WORK_TREE": dir})
	if gitDir, err = g.line(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return repo, "", err
	}
	repo, err = readRepository(ctx, g)
	repo.Filters = nil
	return repo, gitDir, err
}

// unpushed returns the HEAD of an inner repository, and the commits made there that none
// of its remotes has.
func (m *Manager) unpushed(ctx context.Context, gitDir string) (head string, commits []string, err error) {
	g, err := m.gitIn(ctx, gitDir)
	if err != nil {
		return "", nil, err
	}
	// To fetch a missing object, git would run what the configuration names.
	g = g.withEnv(userenv.Vars{"GIT_ALLOW_PROTOCOL": "none"})
	if head, err = g.commit(ctx, "HEAD"); head == "" {
		return "", nil, err
	}
	moves, err := g.moves(ctx, "HEAD")
	if err != nil {
		return "", nil, err
	}
	tips := []string{"--glob=refs/stas[h]"}
	// A submodule may be pinned to a commit that is on no branch of its remote.
	if len(moves) == 0 || slices.ContainsFunc(moves, move.made) {
		tips = append(append(tips, head, "--branches"), leftBehind(moves)...)
	}
	commits, err = g.revList(ctx, append(tips, "--max-count=100", "--not", "--remotes")...)
	return head, commits, err
}

// submoduleWork returns the submodules that hold work, and those that
// only have another commit checked out than the one that is staged.
func (i *inspection) submoduleWork(ctx context.Context) (changed, moved []string) {
	for _, path := range i.index.submodules {
		state := i.inspectInner(ctx, path)
		switch {
		case state.fingerprint == i.setup.Folders[path] || state.fingerprint == "":
		case state.changed:
			changed = append(changed, path)
		default:
			if staged, _ := i.line(ctx, "rev-parse", i.folder.tree+":"+strings.TrimSuffix(path, "/")); staged != state.head {
				moved = append(moved, path)
			}
		}
	}
	return changed, moved
}

// nestedWork returns the repositories in the folder, but for those that are as setup made them.
func (i *inspection) nestedWork(ctx context.Context) []string {
	return slices.DeleteFunc(slices.Clone(i.folder.nested), func(path string) bool {
		made, bySetup := i.setup.Folders[path]
		return bySetup && made == i.inspectInner(ctx, path).fingerprint
	})
}

// unpushedModules returns the submodules with commits that only the worktree's git folder
// has. They stay there when a submodule's own folder is deleted.
func (i *inspection) unpushedModules(ctx context.Context) (names []string) {
	modules := filepath.Join(i.w.GitDir, "modules")
	_ = fs.WalkDir(os.DirFS(modules), ".", func(name string, entry fs.DirEntry, _ error) error { // there may be none
		gitDir := filepath.Join(modules, name)
		if entry == nil || !entry.IsDir() || !exists(filepath.Join(gitDir, "HEAD")) {
			return nil
		}
		if _, commits, err := i.manager.unpushed(ctx, gitDir); err != nil || len(commits) > 0 {
			names = append(names, name)
		}
		return fs.SkipDir
	})
	return names
}
