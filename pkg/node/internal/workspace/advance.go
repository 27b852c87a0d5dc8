package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// lockStack holds the lock of a stack's checkout, and returns the worktree of its first layer.
func (a Area) lockStack(ctx context.Context, stack nodeproto.Stack) (_ *worktree, unlock func(), err error) {
	if len(stack.Layers) == 0 {
		return nil, nil, api.Errorf(api.CodeInvalidRequest, "there is nothing to land")
	}
	ws := stack.Layers[0].Workspace
	if unlock, err = a.lock(ctx, ws); err != nil {
		return nil, nil, err
	}
	w, err := a.loadWorktree(ws)
	if err = cmp.Or(err, checkUnmoved(ws.Checkout)); err == nil && ws.IsMirrored() { // the record is on its node
		w.Repository, err = a.repositoryNow(ctx, ws.Checkout)
	}
	if err != nil {
		unlock()
	}
	return w, unlock, err
}

// Seal signs only what has passed, since each signature may need the user's touch. Of the
// commits that a node has made it keeps only the files, whether or not it signs.
func (a Area) Seal(ctx context.Context, stack nodeproto.Stack) (nodeproto.Stack, error) {
	w, unlock, err := a.lockStack(ctx, stack)
	if err != nil {
		return stack, err
	}
	defer unlock()
	g, err := a.checkoutGit(ctx, w.Repository)
	if err != nil {
		return stack, err
	}
	signs, err := g.optional(ctx, "config", "--type=bool", "commit.gpgSign")
	if err != nil || signs != "true" && !w.ws.IsMirrored() || stack.Layers[0].Commit == stack.Tip {
		return stack, err
	}
	var flags []string
	if signs == "true" {
		flags = []string{"-S"}
	}
	g, below := a.withCredentials(ctx, g).withConfig(map[string]string{"core.fsync": "committed"}), stack.Tip
	for n, layer := range stack.Layers {
		if below, err = g.commitTreeWith(ctx, flags, layer.Tree, layer.Message, parentsOf(layer, below)); err != nil && flags == nil {
			return stack, err
		} else if err != nil {
			return stack, api.Errorf(api.CodeGitFailed, "your git signs its commits, and could not sign this one (%s); unlock the key, then land the work again", complaint(err))
		}
		stack.Layers[n].Commit = below
	}
	return stack, nil
}

// Advance moves a branch to the top of a stack, if the branch is still at the stack's tip.
func (a Area) Advance(ctx context.Context, request nodeproto.AdvanceRequest) (advanced nodeproto.Advanced, _ error) {
	stack := request.Stack
	w, unlock, err := a.lockStack(ctx, stack)
	if err != nil {
		return advanced, err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	refs, err := w.refs(ctx)
	if err != nil {
		return advanced, err
	}
	top := stack.Layers[len(stack.Layers)-1].Commit
	tip, err := refs.commit(ctx, heads+w.ws.Target)
	switch {
	case tip == "":
		return advanced, err
	case tip == stack.Tip && tip != top:
		if err := w.moveTarget(ctx, refs, tip, top, request.LookOnly); err != nil {
			return nodeproto.Advanced{Blocked: complaint(err)}, nil
		}
		if request.LookOnly {
			return nodeproto.Advanced{Ready: true}, nil
		}
	default: // an earlier call may have moved it
		if has, err := refs.contains(ctx, tip, top); !has {
			return advanced, err
		}
	}
	for _, layer := range stack.Layers {
		// If this is lost, the worktree is only kept.
		if landed, err := a.readyWorktree(layer.Workspace); err == nil {
			landed.MergedElsewhere = layer.Work
			_ = landed.save()
		}
	}
	return nodeproto.Advanced{Landed: true}, nil
}

// moveTarget updates the files of the checkout that has the branch, which need not be the one that the work came from.
func (w *worktree) moveTarget(ctx context.Context, refs git, from, to string, lookOnly bool) error {
	const reason = "firefly: land"
	branch := w.ws.Target
	if isBeingRebased(w.Repository.CommonDir, branch) {
		return fmt.Errorf("a rebase of %s is under way; finish or abort it", branch)
	}
	g, err := w.area.git(ctx, w.ws.Checkout)
	if err != nil {
		return err
	}
	checkout := w.ws.Checkout
	if current, err := g.currentBranch(ctx); err != nil {
		return err
	} else if current != branch {
		if checkout, err = g.line(ctx, "for-each-ref", "--format=%(worktreepath)", heads+branch); err != nil {
			return err
		}
	}
	if checkout == "" && lookOnly {
		return nil
	} else if checkout == "" {
		return refs.run(ctx, "update-ref", "-m", reason, heads+branch, to, from)
	}
	repo := w.Repository
	repo.Checkout = checkout
	into := target{manager: w.area.Manager, repo: repo, branch: branch, head: from}
	if into.git, err = w.area.checkoutGit(ctx, repo); err == nil && lookOnly {
		err = into.checkReady(ctx, to)
	} else if err == nil {
		err = into.land(ctx, to, reason)
	}
	if err != nil {
		return fmt.Errorf("%s is not ready: %s", checkout, complaint(err))
	}
	return nil
}

// isBeingRebased finds a branch that git does not count as checked out, but is about to replace.
func isBeingRebased(commonDir, branch string) bool {
	gitDirs := []string{commonDir}
	linked, _ := os.ReadDir(filepath.Join(commonDir, "worktrees")) // there may be none
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(commonDir, "worktrees", entry.Name()))
	}
	for _, gitDir := range gitDirs {
		if readNote(gitDir, "rebase-merge/head-name") == heads+branch || readNote(gitDir, "rebase-apply/head-name") == heads+branch {
			return true
		}
	}
	return false
}
