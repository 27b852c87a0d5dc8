package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const leftoversMessage = "Commit what was left in the worktree"

// Commit makes a worktree's branch hold what the worktree does. It does nothing in
// other kinds of workspace.
func (a Area) Commit(ctx context.Context, request nodeproto.CommitRequest) (nodeproto.Committed, error) {
	var none nodeproto.Committed
	if request.Workspace.Kind != nodeproto.Worktree {
		return none, nil
	}
	unlock, err := a.lock(ctx, request.Workspace)
	if err != nil {
		return none, err
	}
	defer unlock()
	w, err := a.readyWorktree(request.Workspace)
	if err != nil {
		return none, err
	}
	state, err := w.inspect(ctx, keepObjects)
	if err != nil {
		return none, err
	}
	defer state.close()
	head, err := state.commitLeftovers(ctx, cmp.Or(request.Message, leftoversMessage))
	if err != nil {
		return none, err
	}
	committed := nodeproto.Committed{Head: head, Created: state.uncommitted, Warnings: state.warnings()}
	return committed, state.publish(ctx, head)
}

// inspection is a worktree's files compared with its branch.
type inspection struct {
	*shadow
	files snapshot
	w     *worktree
	// tip is where the branch points, or "" if it was deleted. Then parent, which is
	// otherwise the same, is the base.
	tip, parent string
	uncommitted bool
	// gone is set when the folder was deleted, so that only the branch is left.
	gone bool
}

func (w *worktree) inspect(ctx context.Context, mode objectMode) (*inspection, error) {
	tip, err := w.tip(ctx)
	if err != nil {
		return nil, err
	}
	state := &inspection{w: w, tip: tip, parent: cmp.Or(tip, w.ws.Base), gone: checkUnmoved(w.top) != nil}
	workTree := w.top
	if state.gone {
		workTree = w.area.dir
	}
	if state.shadow, err = w.area.newShadow(ctx, w.Repository, workTree, mode); err != nil {
		return nil, err
	}
	if err := state.compare(ctx); err != nil {
		state.close()
		return nil, err
	}
	return state, nil
}

func (i *inspection) compare(ctx context.Context) error {
	committed, err := i.tree(ctx, i.parent)
	i.files.tree = committed
	if err != nil || i.gone {
		return err
	}
	if err := i.loadIndex(ctx, i.w.GitDir, i.parent); err != nil {
		return err
	}
	if i.files, err = i.snapshot(ctx, "."); err != nil {
		return api.Errorf(api.CodeGitFailed, "the files in %s could not be staged (%s); nothing is lost: commit them there yourself",
			i.w.top, complaint(err))
	}
	i.uncommitted = i.files.tree != committed
	return nil
}

// commitLeftovers returns a commit of the files, which no branch points to yet.
func (i *inspection) commitLeftovers(ctx context.Context, message string) (string, error) {
	for _, marker := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"} {
		if !i.gone && exists(filepath.Join(i.w.GitDir, marker)) {
			return "", api.Errorf(api.CodeGitFailed,
				"a merge, rebase or cherry-pick is under way in %s; finish or abort it there", i.w.top)
		}
	}
	if !i.uncommitted {
		return i.parent, nil
	}
	return i.commitTree(ctx, i.files.tree, message, i.parent)
}

// publish moves the branch to a commit of the files.
func (i *inspection) publish(ctx context.Context, head string) error {
	if head != i.tip {
		g, err := i.w.refs(ctx)
		if err != nil {
			return err
		}
		// The agent may have made its branch a symbolic reference to one of the user's.
		if err := g.run(ctx, "update-ref", "--no-deref", "-m", "firefly: commit", heads+i.w.Branch, head, i.tip); err != nil {
			return err
		}
	}
	if i.gone || !exists(i.w.GitDir) {
		return nil
	}
	return i.saveIndex(i.w.GitDir)
}

func (i *inspection) warnings() []string {
	var warnings []string
	if len(i.files.nested) > 0 {
		warnings = append(warnings, fmt.Sprintf("not committed, being git repositories of their own: %s", listed(i.files.nested)))
	}
	if !i.gone && !i.w.onBranch() {
		warnings = append(warnings, fmt.Sprintf("the worktree is no longer on %s, which was given its files all the same", i.w.Branch))
	}
	return warnings
}

func (w *worktree) onBranch() bool {
	root, err := os.OpenRoot(w.GitDir)
	if err != nil {
		return false
	}
	defer root.Close()
	const maxHead = 1 << 10
	head, _ := readStart(root, "HEAD", maxHead)
	// With references in a reftable, this file holds only a placeholder.
	return head == "ref: "+heads+w.Branch+"\n" || head == "ref: "+heads+".invalid\n"
}

// listed names the first few of possibly very many paths.
func listed(paths []string) string {
	const most = 10
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
