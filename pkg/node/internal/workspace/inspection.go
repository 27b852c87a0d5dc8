package workspace

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// inspection is a worktree as it stands: its branch, its HEAD and its files.
type inspection struct {
	*shadow
	w    *worktree
	refs git
	// tip is where the branch points, or "" if it was deleted. Then parent, which is
	// otherwise the same, is where it was last seen.
	tip, parent string
	branchMoves []move
	head        head
	// gone is set when the folder was deleted. Then the rest is empty.
	gone bool
	// origin is the commit that the files came from.
	origin string
	index  indexSurvey
	// folder leaves out what setup made.
	folder snapshot
	setup  setupWork
}

func (w *worktree) inspect(ctx context.Context, mode objectMode) (*inspection, error) {
	i, err := w.inspectHistory(ctx, mode)
	if err != nil {
		return nil, err
	}
	if err := i.readFolder(ctx); err != nil {
		i.close()
		return nil, err
	}
	return i, nil
}

// inspectHistory reads all but the files, which is quick in a repository of any size.
func (w *worktree) inspectHistory(ctx context.Context, mode objectMode) (_ *inspection, err error) {
	i := &inspection{w: w, gone: w.isGone()}
	if i.refs, err = w.refs(ctx); err != nil {
		return nil, err
	}
	if err := i.readBranch(ctx); err != nil {
		return nil, err
	}
	if i.head, err = w.readHead(ctx, i.refs); err != nil {
		return nil, err
	}
	workTree := w.top
	if i.gone {
		workTree = w.area.dir
	}
	i.shadow, err = w.area.newShadow(ctx, w.Repository, workTree, mode)
	return i, err
}

func (i *inspection) readBranch(ctx context.Context) (err error) {
	if i.tip, err = i.refs.commit(ctx, heads+i.w.Branch); err != nil {
		return err
	}
	if i.parent = i.tip; i.tip != "" {
		i.branchMoves, err = i.refs.moves(ctx, heads+i.w.Branch)
		return err
	}
	settled, err := i.refs.commit(ctx, cmp.Or(i.w.Settled, i.w.ws.Base))
	i.parent = cmp.Or(settled, i.w.ws.Base)
	return err
}

// readIndex loads the worktree's index into the shadow, and finds the origin.
func (i *inspection) readIndex(ctx context.Context) (err error) {
	if err := i.loadIndex(ctx, i.w.GitDir, cmp.Or(i.head.commit, i.parent)); err != nil {
		return err
	}
	if i.origin, err = i.findOrigin(ctx); err != nil {
		return err
	}
	i.index, err = i.surveyIndex(ctx)
	return err
}

func (i *inspection) readFolder(ctx context.Context) (err error) {
	if i.gone {
		return nil
	}
	if i.isMerging() { // unless a crash came just after the merge was committed
		if has, _ := i.contains(ctx, i.parent, i.w.Incoming.Commit); has {
			_ = i.endIncoming()
		}
	}
	if err = i.readIndex(ctx); err == nil {
		i.folder, err = i.snapshot(ctx, ".")
	}
	if err != nil {
		return api.Errorf(api.CodeGitFailed, "the files in %s could not be staged (%s); nothing is lost: commit them there yourself",
			i.w.top, complaint(err))
	}
	return i.leaveOutSetup(ctx)
}

// obstacle says why the folder's files cannot be taken for finished work, if so.
func (i *inspection) obstacle() string {
	switch op := unfinished(i.w.GitDir); {
	case i.gone:
		return ""
	case i.w.Incoming.Tree != "":
		return "a merge into " + i.w.top + " was cut off; resume the work to finish it"
	case op != "" && !i.canConclude():
		return fmt.Sprintf("%s is under way in %s; finish or abort it there", op, i.w.top)
	case len(i.index.conflicts) > 0:
		return fmt.Sprintf("%s has unresolved conflicts in %s; resolve them there, and mark them with `git add`", i.w.top, listed(i.index.conflicts))
	case i.head.commit == "" && i.tip != "" && exists(i.w.GitDir):
		return fmt.Sprintf("%s is on a branch with no commits; run `git switch %s` there", i.w.top, i.w.Branch)
	default:
		return ""
	}
}

// listed names the first few of possibly very many things.
func listed(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
