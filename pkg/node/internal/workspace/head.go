package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// head is where a worktree stands in the history.
type head struct {
	// commit is "" if HEAD names none, or if the worktree's git folder is gone.
	commit   string
	onBranch bool
	// moves is the log of HEAD, newest first. It has only what was done in the worktree.
	moves []move
}

func (h head) isLoggedAt(tip string) bool {
	return h.onBranch && len(h.moves) > 0 && h.moves[0].commit == tip
}

// headRef names the worktree's HEAD from outside. Its own git folder is the agent's to
// write, and could point git at another repository.
func (w *worktree) headRef() string { return "worktrees/" + filepath.Base(w.GitDir) + "/HEAD" }

func (w *worktree) readHead(ctx context.Context, refs git) (h head, err error) {
	if h.commit, err = refs.commit(ctx, w.headRef()); h.commit == "" {
		return h, err
	}
	ref, err := refs.optional(ctx, "symbolic-ref", "--quiet", w.headRef())
	if err != nil {
		return h, err
	}
	h.onBranch = ref == heads+w.Branch
	h.moves, err = refs.moves(ctx, w.headRef())
	return h, err
}

// firstReleaseCommit is the reason that the first release logged for its commits, on the
// branch alone.
const firstReleaseCommit = "firefly: commit"

// findOrigin returns the commit that the folder's files came from. That is not HEAD if
// someone has moved the branch from another checkout, which leaves this one's files alone.
func (i *inspection) findOrigin(ctx context.Context) (string, error) {
	recorded, err := i.commit(ctx, cmp.Or(i.w.Origin, i.parent))
	if err != nil || i.head.commit == "" {
		return cmp.Or(recorded, i.parent), err
	}
	if len(i.head.moves) == 0 {
		// The log has expired, so the index has to tell.
		if i.head.onBranch && recorded != "" && i.run(ctx, "diff-index", "--cached", "--quiet", recorded) == nil {
			return recorded, nil
		}
		return i.head.commit, nil
	}
	logged := i.head.moves[0].commit
	if i.head.onBranch && i.w.Origin == "" {
		at := slices.IndexFunc(i.branchMoves, func(m move) bool { return m.commit == logged || m.reason == firstReleaseCommit })
		if at >= 0 {
			return i.branchMoves[at].commit, nil
		}
	}
	return i.beforeIdleSwitch(ctx)
}

// beforeIdleSwitch returns the newest commit in the log of HEAD, unless the files never came to it. A switch to
// where the branch already is changes no file, and still logs the commit that someone else has moved the branch to.
func (i *inspection) beforeIdleSwitch(ctx context.Context) (string, error) {
	moves, logged := i.head.moves, i.head.moves[0].commit
	n := slices.IndexFunc(moves, func(m move) bool { return m.commit != logged || !strings.HasPrefix(m.reason, "checkout: ") })
	if n < 1 || moves[n].commit == logged || !strings.HasPrefix(moves[n-1].reason, "checkout: moving from "+i.w.Branch+" to ") ||
		!slices.ContainsFunc(i.branchMoves, func(m move) bool { return m.commit == logged }) {
		return logged, nil
	}
	// The log reads the same if the switch did change the files, so the index has to tell.
	moved, err := i.changes(ctx, "diff-tree", moves[n].commit, logged)
	if err != nil || len(moved) == 0 {
		return logged, err
	}
	lacking, err := i.changes(ctx, "diff-index", "--cached", logged)
	for path := range moved {
		if _, lacks := lacking[path]; !lacks {
			return logged, err
		}
	}
	return moves[n].commit, nil
}

// stillHolds reports whether the files have only been edited and committed since they
// were taken, so that what differs from then is all that is new.
func (t taken) stillHolds(h head) bool {
	since := len(h.moves) - t.Moves
	if t.Tree == "" || since < 0 || t.Moves > 0 && h.moves[since].commit != t.Origin {
		return false
	}
	return !slices.ContainsFunc(h.moves[:since], func(m move) bool { return !strings.HasPrefix(m.reason, "commit: ") })
}

// unfinished names the operation that is under way in a checkout's git folder, if any.
func unfinished(gitDir string) string {
	for _, op := range []struct{ marker, name string }{
		{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase or `git am`"}, {"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"},
	} {
		if exists(filepath.Join(gitDir, op.marker)) {
			return op.name
		}
	}
	return ""
}
