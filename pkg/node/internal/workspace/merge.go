package workspace

import (
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// gitUsageStatus is how git exits when it does not know an option.
const gitUsageStatus = 129

// Merge merges what [Area.Diff] shows into the branch that the user's checkout is
// on. The result is worked out apart from the checkout, which then only moves
// forward to it, so a conflict changes nothing.
func (a Area) Merge(ctx context.Context, ws nodeproto.Workspace) (api.Merge, error) {
	if ws.Kind != nodeproto.Worktree {
		return api.Merge{}, api.Errorf(api.CodeInvalidWorkspace,
			"%s has no branch to merge, as it did not run in a worktree; its files are in %s", ws.ID, ws.Dir)
	}
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return api.Merge{}, err
	}
	defer unlock()
	w, err := a.readyWorktree(ws)
	if err != nil {
		return api.Merge{}, err
	}
	into, err := w.target(ctx)
	if err != nil {
		return api.Merge{}, err
	}
	state, err := w.inspect(ctx, keepObjects)
	if err != nil {
		return api.Merge{}, err
	}
	defer state.close()
	work, err := state.commitLeftovers(ctx, leftoversMessage)
	if err != nil {
		return api.Merge{}, err
	}
	merge, err := w.planMerge(ctx, into, work)
	if err != nil {
		return api.Merge{}, err
	}
	// A caller that leaves now must not stop git halfway through the user's files.
	ctx = context.WithoutCancel(ctx)
	if merge.Outcome != api.MergeUpToDate {
		if err := into.advance(ctx, merge); err != nil {
			return api.Merge{}, err
		}
	}
	return merge, state.publish(ctx, work)
}

// target is the user's checkout, as it stands.
type target struct {
	git          git
	branch, head string
}

func (w *worktree) target(ctx context.Context) (target, error) {
	var t target
	if err := checkUnmoved(w.ws.Checkout); err != nil {
		return t, err
	}
	g, err := w.area.git(ctx, w.ws.Checkout)
	if err != nil {
		return t, err
	}
	now, err := readRepository(ctx, g)
	if err != nil {
		return t, err
	}
	t.git = g.withConfig(w.Repository.restoreFilters(now)).withEnv(w.Repository.committer())
	ref, err := g.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return t, err
	}
	t.branch = strings.TrimPrefix(ref, heads)
	if t.head, err = g.commit(ctx, "HEAD"); err == nil && (t.branch == "" || t.head == "") {
		err = api.Errorf(api.CodeInvalidWorkspace, "%s is not on a branch with commits; check out the branch to merge into", w.ws.Checkout)
	}
	return t, err
}

// planMerge returns the merge, with a commit that no branch points to yet.
func (w *worktree) planMerge(ctx context.Context, into target, work string) (api.Merge, error) {
	merge := api.Merge{Outcome: api.MergeUpToDate, Branch: w.Branch, Into: into.branch, Checkout: w.ws.Checkout, Commit: into.head}
	s, err := w.area.newShadow(ctx, w.Repository, w.ws.Checkout, keepObjects)
	if err != nil {
		return merge, err
	}
	defer s.close()
	if merged, err := s.contains(ctx, into.head, work); merged || err != nil {
		return merge, err
	}
	if ahead, err := s.contains(ctx, work, into.head); ahead || err != nil {
		merge.Outcome, merge.Commit = api.MergeFastForward, work
		return merge, err
	}
	tree, conflicts, err := s.mergeTrees(ctx, into.head, work)
	switch {
	case subprocess.ExitedWith(err, gitUsageStatus):
		return merge, api.Errorf(api.CodeGitFailed,
			"merging without touching the checkout needs git 2.38 or later; update git, or run `git merge %s` in %s", w.Branch, w.ws.Checkout)
	case err != nil:
		return merge, err
	case len(conflicts) > 0:
		return merge, api.Errorf(api.CodeMergeConflict,
			"%s conflicts with %s in %s; nothing was changed. To resolve it by hand, run `git merge %[1]s` in %[4]s",
			w.Branch, into.branch, listed(conflicts), w.ws.Checkout)
	}
	merge.Outcome = api.MergeCommit
	merge.Commit, err = s.commitTree(ctx, tree, fmt.Sprintf("Merge branch '%s'", w.Branch), into.head, work)
	return merge, err
}

// advance moves the checkout to the merge. git checks first that no file of the
// user's is in the way, ignored ones included.
func (t target) advance(ctx context.Context, merge api.Merge) error {
	g := t.git.withEnv(map[string]string{"GIT_REFLOG_ACTION": "merge " + merge.Branch})
	err := g.run(ctx, "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", merge.Commit)
	if err != nil {
		return api.Errorf(api.CodeMergeConflict, "%s was not merged, as %s is not ready for it: %s",
			merge.Branch, merge.Checkout, strings.Join(strings.Fields(complaint(err)), " "))
	}
	return nil
}
