package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// work is all that has been done in a worktree and on its branch, as one commit. diff,
// merge and clean all start from it, which is why they agree.
type work struct {
	// commit is the branch's tip, or descends from it and is on no branch yet.
	commit string
	// bases are the newest commits in its history that are other people's.
	bases []string
	// obstacle says why the commit must not be kept or merged, if so.
	obstacle string
}

// work puts what was changed in the folder on top of the branch.
func (i *inspection) work(ctx context.Context, message string) (work, error) {
	commit, conflicts, err := i.commitFolder(ctx, message)
	if err != nil {
		return work{}, err
	}
	done := work{commit: commit, obstacle: i.obstacle()}
	if len(conflicts) > 0 {
		done.commit = i.parent
		if done.obstacle == "" {
			done.obstacle = fmt.Sprintf("the files in %s come from %.12s, and their changes conflict with %s in %s; "+
				"bring the two together there, on that branch", i.w.top, i.origin, i.w.Branch, listed(conflicts))
		}
	}
	if done.obstacle == "" && commit != i.parent {
		if done.obstacle, err = i.markersObstacle(ctx); err != nil {
			return work{}, err
		}
	}
	if done.obstacle == "" {
		if done.obstacle, err = i.unresolvedIncoming(ctx, commit); err != nil {
			return work{}, err
		}
	}
	done.bases, err = i.basesOf(ctx, done.commit)
	return done, err
}

// markersObstacle finds a conflict that git has forgotten, as it does on `git add` and `git reset`.
func (i *inspection) markersObstacle(ctx context.Context) (string, error) {
	touched, err := i.records(ctx, "diff-tree", "-r", "-z", "--name-only", "--pickaxe-regex", "-S"+conflictMarker, i.origin, i.folder.tree)
	if err != nil || len(touched) == 0 {
		return "", err
	}
	// That also lists the files that have lost a marker.
	return i.markersAmong(ctx, i.folder.tree, touched, "resolve them there, or commit them yourself if they are meant")
}

const conflictMarker = "^<<<<<<< "

// markersAmong names those of the files that have a conflict marker in a tree, if any do.
func (i *inspection) markersAmong(ctx context.Context, tree string, files []string, advice string) (string, error) {
	found, err := i.records(ctx, "grep", "-z", "-l", "-G", "-e", conflictMarker, tree)
	if err != nil && !subprocess.ExitedWith(err, 1) {
		return "", err
	}
	marked := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !slices.Contains(found, tree+":"+path) })
	if len(marked) == 0 {
		return "", nil
	}
	return fmt.Sprintf("%s has conflict markers in %s; %s", i.w.top, listed(marked), advice), nil
}

// commitFolder takes the changes since the files' origin, and never the files as a whole.
// Those would undo every commit that the branch has and the origin lacks.
func (i *inspection) commitFolder(ctx context.Context, message string) (commit string, conflicts []string, err error) {
	if i.canConclude() {
		commit, err = i.commitTree(ctx, i.folder.tree, "Merge "+i.w.Incoming.Branch+" into "+i.w.Branch, i.parent, i.w.Incoming.Commit)
		return commit, nil, err
	}
	// In the middle of a merge or a rebase, the changes are other people's as well.
	if i.gone || unfinished(i.w.GitDir) != "" {
		return i.parent, nil, nil
	}
	start, err := i.takenTree(ctx)
	if err != nil {
		return "", nil, err
	}
	if i.origin == i.parent && len(start) == 0 {
		commit, err = i.commitIfChanged(ctx, i.folder.tree, message, i.parent)
		return commit, nil, err
	}
	if strayed, err := i.committedOffBranch(ctx); err != nil {
		return "", nil, err
	} else if strayed {
		return i.join(ctx, message, start)
	}
	if len(start) == 0 {
		start = []string{i.origin}
	}
	tree, conflicts, err := i.mergeTrees(ctx, i.parent, i.folder.tree, start...)
	if tree != "" {
		commit, err = i.commitIfChanged(ctx, tree, message, i.parent)
	}
	return commit, conflicts, err
}

// takenTree returns the state of the files that the branch already has, if there is one.
func (i *inspection) takenTree(ctx context.Context) ([]string, error) {
	if !i.w.Taken.stillHolds(i.head) {
		return nil, nil
	}
	tree, err := i.tree(ctx, i.w.Taken.Tree) // nothing keeps git from pruning it
	return distinct(tree), err
}

// committedOffBranch reports whether the agent has left the branch, and stands on commits
// of its own that the branch has never had. With the branch deleted, that is any of its own.
func (i *inspection) committedOffBranch(ctx context.Context) (bool, error) {
	if i.head.onBranch {
		return false, nil
	}
	extra, err := i.revList(ctx, distinct(i.origin, "--not", i.parent, i.w.Settled)...)
	if err != nil || len(extra) == 0 {
		return false, err
	}
	bases, err := i.basesOf(ctx, i.origin)
	return !slices.Contains(bases, i.origin), err
}

// join keeps the commits made off the branch, and the branch's own.
func (i *inspection) join(ctx context.Context, message string, start []string) (commit string, conflicts []string, err error) {
	side, err := i.commitIfChanged(ctx, i.folder.tree, message, i.origin)
	if err != nil {
		return "", nil, err
	}
	if ahead, err := i.contains(ctx, side, i.parent); ahead || err != nil {
		return side, nil, err
	}
	if len(start) > 0 {
		// The merge must have the changes of every commit that it brings in.
		if had, err := i.contains(ctx, i.parent, i.w.Taken.Origin); err != nil {
			return "", nil, err
		} else if !had {
			start = nil
		}
	}
	tree, conflicts, err := i.mergeTrees(ctx, i.parent, side, start...)
	if tree != "" {
		commit, err = i.commitTree(ctx, tree, "Merge the commits made off "+i.w.Branch, i.parent, side)
	}
	return commit, conflicts, err
}

func (s *shadow) commitIfChanged(ctx context.Context, tree, message, parent string) (string, error) {
	if before, err := s.tree(ctx, parent); before == tree || err != nil {
		return parent, err
	}
	return s.commitTree(ctx, tree, message, parent)
}
