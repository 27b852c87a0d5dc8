package workspace

import (
	"cmp"
	"context"
)

// strayPolicy says what becomes of a worktree that has left its branch.
type strayPolicy bool

const (
	// stayPut lets a follow-up go on where the agent was, as in the middle of a bisection.
	stayPut        strayPolicy = false
	returnToBranch strayPolicy = true
)

// catchUp runs before an agent starts. It gives the folder the commits that were made on
// the branch from elsewhere, which the agent's next `git commit` would otherwise undo.
func (w *worktree) catchUp(ctx context.Context) error {
	left := cmp.Or(w.Settled, w.ws.Base)
	if w.isAt(left) {
		return nil
	}
	i, err := w.inspectHistory(ctx, keepObjects)
	if err != nil {
		return err
	}
	defer i.close()
	if i.tip == left {
		return nil
	}
	if err := i.readFolder(ctx); err != nil {
		return err
	}
	if i.origin == i.tip {
		bases, err := i.basesOf(ctx, i.tip)
		if err != nil {
			return err
		}
		w.Settled, w.Bases = i.tip, bases
		return w.save()
	}
	done, err := i.work(ctx, leftoversMessage)
	switch {
	case err != nil:
		return err
	case done.obstacle == "":
		return i.publish(ctx, done, stayPut)
	case i.head.onBranch:
		return i.detach(ctx)
	default:
		return nil
	}
}

// publish moves the branch to the work, and leaves the worktree in step with it.
func (i *inspection) publish(ctx context.Context, done work, stray strayPolicy) error {
	ctx = context.WithoutCancel(ctx) // stopping between the steps would only leave them to do again
	if done.commit != i.tip {
		// The agent may have made its branch a symbolic reference to one of the user's.
		if err := i.refs.run(ctx, "update-ref", "--no-deref", "-m", "firefly: record the work", heads+i.w.Branch, done.commit, i.tip); err != nil {
			return err
		}
	}
	i.w.Settled, i.w.Bases = done.commit, done.bases
	if err := i.endIncoming(); err != nil {
		return err
	}
	if !i.gone {
		if err := i.follow(ctx, done.commit, stray); err != nil {
			return err
		}
	}
	return i.w.save()
}

// follow makes the folder's files, index and HEAD agree with the branch, or else notes
// which of its changes the branch has.
func (i *inspection) follow(ctx context.Context, tip string, stray strayPolicy) error {
	// HEAD names no commit once the branch is deleted, or the worktree's git folder.
	if i.head.onBranch || i.head.commit == "" || stray == returnToBranch {
		if i.updateFiles(ctx, tip) == nil {
			i.w.Origin, i.w.Taken = tip, taken{}
			return i.attach(ctx, tip)
		}
		// An ignored file is in the way, or one that setup made.
		if err := i.detach(ctx); err != nil {
			return err
		}
	}
	i.w.Origin, i.w.Taken = i.origin, taken{Tree: i.folder.tree, Origin: i.origin, Moves: len(i.head.moves)}
	return nil
}

func (i *inspection) updateFiles(ctx context.Context, tip string) error {
	if tree, err := i.tree(ctx, tip); tree == i.folder.tree || err != nil {
		return err
	}
	if err := i.fetchMissing(ctx, i.folder.tree, tip); err != nil {
		return err
	}
	return i.files().moveFiles(ctx, i.folder.tree, tip)
}

// attach puts the worktree on its branch, and logs that its files now come from the tip.
func (i *inspection) attach(ctx context.Context, tip string) error {
	if !exists(i.w.GitDir) {
		return nil
	}
	if err := i.saveIndex(i.w.GitDir); err != nil || i.head.isLoggedAt(tip) {
		return err
	}
	reason := "reset: moving to " + i.w.Branch
	if !i.head.onBranch && i.head.commit != "" {
		reason = "checkout: moving from " + i.head.commit + " to " + i.w.Branch // so that it counts as left behind
	}
	return i.refs.run(ctx, "symbolic-ref", "-m", reason, i.w.headRef(), heads+i.w.Branch)
}

// detach makes HEAD name the commit that the files came from, when they cannot follow the branch.
func (i *inspection) detach(ctx context.Context) (err error) {
	if !exists(i.w.GitDir) || !i.head.onBranch && i.head.commit != "" {
		return nil
	}
	if err := i.refs.run(ctx, "update-ref", "--no-deref", "-m", "reset: moving to "+i.origin, i.w.headRef(), i.origin); err != nil {
		return err
	}
	i.head, err = i.w.readHead(ctx, i.refs)
	return err
}
