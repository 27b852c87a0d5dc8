package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
)

// stakes lists what would be lost with the worktree and its branch, and whatever else
// would make `git worktree remove` refuse.
func (i *inspection) stakes(ctx context.Context) ([]string, error) {
	uncommitted, err := i.uncommitted(ctx)
	if err != nil {
		return nil, err
	}
	staged, err := i.onlyStaged(ctx)
	if err != nil {
		return nil, err
	}
	unmerged, err := i.unmerged(ctx, i.parent)
	if err != nil {
		return nil, err
	}
	inGitDir, err := i.stakesInGitDir(ctx)
	changed, moved := i.submoduleWork(ctx)
	return append(sentences(
		finding{"changes that are not committed, in %s", uncommitted},
		finding{"changes that are only staged, in %s", staged},
		finding{"unresolved conflicts in %s", i.index.conflicts},
		finding{"%s under way", distinct(unfinished(i.w.GitDir))},
		finding{"commits on " + i.w.Branch + " that are not merged: %s", unmerged},
		finding{"changes in the submodule %s", slices.Concat(changed, moved)},
		finding{"other git repositories in it: %s", i.nestedWork(ctx)},
	), inGitDir...), err
}

// stakesInGitDir lists what only the worktree's own folder in the repository keeps.
func (i *inspection) stakesInGitDir(ctx context.Context) ([]string, error) {
	tips := leftBehind(i.head.moves)
	if !i.head.onBranch {
		tips = distinct(append(tips, i.head.commit)...)
	}
	var detached []string
	for _, tip := range tips {
		commits, err := i.unmerged(ctx, tip, i.parent)
		if err != nil {
			return nil, err
		}
		detached = append(detached, commits...)
	}
	stakes := sentences(
		finding{"commits on a detached HEAD: %s", distinct(detached...)},
		finding{"commits that were not pushed from the submodule %s", i.unpushedModules(ctx)},
	)
	// git holds this lock itself while it makes a worktree.
	if i.w.Stage != restoring && exists(filepath.Join(i.w.GitDir, "locked")) {
		stakes = append(stakes, "a lock, which `git worktree unlock` removes")
	}
	return stakes, nil
}

// uncommitted returns the files that differ from the commit that they came from.
func (i *inspection) uncommitted(ctx context.Context) ([]string, error) {
	if i.gone {
		return nil, nil
	}
	changes, err := i.changes(ctx, "diff-tree", i.origin, i.folder.tree)
	return slices.Sorted(maps.Keys(changes)), err
}

// onlyStaged returns the files whose staged content is neither committed nor in the folder.
func (i *inspection) onlyStaged(ctx context.Context) ([]string, error) {
	if i.gone {
		return nil, nil
	}
	index, err := i.manager.newShadow(ctx, i.repo, i.dir, discardObjects)
	if err != nil {
		return nil, err
	}
	defer index.close()
	if err := index.loadIndex(ctx, i.w.GitDir, i.origin); err != nil {
		return nil, err
	}
	staged, err := index.changes(ctx, "diff-index", "--cached", "--diff-filter=AMT", i.origin)
	if err != nil || len(staged) == 0 {
		return nil, err
	}
	inFolder, err := i.changes(ctx, "diff-tree", i.origin, i.folder.tree)
	bySetup := i.setup.among(staged)
	maps.DeleteFunc(staged, func(path string, c change) bool { return inFolder[path] == c || bySetup[path] == c })
	return slices.Sorted(maps.Keys(staged)), err
}

// unmerged describes the commits up to tip that no other branch or tag has, nor any of
// kept. There are none if the checkout has their changes, as after a squash.
func (i *inspection) unmerged(ctx context.Context, tip string, kept ...string) ([]string, error) {
	kept = distinct(append(kept, i.w.MergedElsewhere)...)
	commits, err := i.refs.describe(ctx, slices.Concat([]string{tip, "--not"}, kept, i.w.otherRefs())...)
	if err != nil || len(commits) == 0 || i.wasSquashed(ctx, tip) {
		return nil, err
	}
	return commits, nil
}

// wasSquashed reports whether a commit has changes, and the checkout has all of them
// already. If that cannot be worked out, it says no.
func (i *inspection) wasSquashed(ctx context.Context, commit string) bool {
	head := i.usersHead(ctx)
	if head == "" {
		return false
	}
	fork, err := i.line(ctx, "merge-base", head, commit)
	if err != nil {
		return false
	}
	if changes, err := i.changes(ctx, "diff-tree", fork, commit); err != nil || len(changes) == 0 {
		return false
	}
	before, err := i.tree(ctx, head)
	if err != nil {
		return false
	}
	after, _, err := i.mergeTrees(ctx, head, commit)
	return err == nil && after == before
}

// usersHead returns the commit that the user's checkout is at, as far as a mirror knows. It is ""
// if that is unknown, or is on the work's own branch.
func (i *inspection) usersHead(ctx context.Context) string {
	if i.w.ws.IsMirrored() {
		head, _ := i.refs.commit(ctx, i.w.ws.TargetRef())
		return head
	}
	into, err := i.manager.target(ctx, i.w.ws.Checkout, &i.w.Repository)
	if err != nil || into.branch == i.w.Branch {
		return ""
	}
	return into.head
}
