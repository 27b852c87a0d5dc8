package workspace

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// gitUsageStatus is how git exits when it does not know an option.
const gitUsageStatus = 129

// Merge merges what [Area.Diff] shows into the branch that the user's checkout is on.
func (a Area) Merge(ctx context.Context, ws nodeproto.Workspace) (merge api.MergeReport, err error) {
	err = a.withWork(ctx, ws, func(state *inspection, work string) error {
		into, err := a.target(ctx, ws.Checkout, &state.w.Repository)
		if err == nil {
			merge, err = into.merge(ctx, state.w.Branch, work)
		}
		return err
	})
	return merge, err
}

// withWork gives use a commit of all the work in a worktree. The branch moves to that
// commit only if use succeeds.
func (a Area) withWork(ctx context.Context, ws nodeproto.Workspace, use func(state *inspection, work string) error) error {
	if ws.Kind != nodeproto.Worktree {
		return api.Errorf(api.CodeInvalidWorkspace, "%s has no branch to merge, as it did not run in a worktree; its files are in %s", ws.ID, ws.Dir)
	}
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return err
	}
	defer unlock()
	w, err := a.readyWorktree(ws)
	if err != nil {
		return err
	}
	state, err := w.inspect(ctx, keepObjects)
	if err != nil {
		return err
	}
	defer state.close()
	work, err := state.commitLeftovers(ctx, leftoversMessage)
	if err != nil {
		return err
	}
	if err := use(state, work); err != nil {
		return err
	}
	return state.publish(context.WithoutCancel(ctx), work)
}

// target is the user's checkout, as it stands.
type target struct {
	manager      *Manager
	git          git
	repo         repository
	branch, head string
}

// target reads a checkout. Known is its repository as it was before an agent ran
// in it, if one has.
func (m *Manager) target(ctx context.Context, checkout string, known *repository) (target, error) {
	t := target{manager: m}
	if err := checkUnmoved(checkout); err != nil {
		return t, err
	}
	g, err := m.git(ctx, checkout)
	if err != nil {
		return t, err
	}
	now, err := readRepository(ctx, g)
	if err != nil {
		return t, err
	}
	t.repo = *cmp.Or(known, &now)
	t.git = g.withConfig(t.repo.restoreFilters(now)).withEnv(t.repo.committer())
	ref, err := g.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return t, err
	}
	t.branch = strings.TrimPrefix(ref, heads)
	if t.head, err = g.commit(ctx, "HEAD"); err == nil && (t.branch == "" || t.head == "") {
		err = api.Errorf(api.CodeInvalidWorkspace, "%s is not on a branch with commits; check out the branch to merge into", checkout)
	}
	return t, err
}

// merge works the result out apart from the checkout, which then only moves forward
// to it, so a conflict changes nothing.
func (t target) merge(ctx context.Context, branch, work string) (api.MergeReport, error) {
	merge, err := t.plan(ctx, branch, work)
	if err != nil || merge.Outcome == api.MergeUpToDate {
		return merge, err
	}
	// A caller that leaves now must not stop git halfway through the user's files. git
	// checks first that none of those is in the way, ignored ones included.
	err = t.git.withEnv(map[string]string{"GIT_REFLOG_ACTION": "merge " + branch}).
		run(context.WithoutCancel(ctx), "merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", merge.Commit)
	if err != nil {
		return merge, api.Errorf(api.CodeMergeConflict, "%s was not merged, as %s is not ready for it: %s",
			branch, merge.Checkout, strings.Join(strings.Fields(complaint(err)), " "))
	}
	return merge, nil
}

// plan returns the merge, with a commit that no branch points to yet.
func (t target) plan(ctx context.Context, branch, work string) (api.MergeReport, error) {
	merge := api.MergeReport{Outcome: api.MergeUpToDate, Branch: branch, Into: t.branch, Checkout: t.git.dir, Commit: t.head}
	s, err := t.manager.newShadow(ctx, t.repo, merge.Checkout, keepObjects)
	if err != nil {
		return merge, err
	}
	defer s.close()
	if merged, err := s.contains(ctx, t.head, work); merged || err != nil {
		return merge, err
	}
	if ahead, err := s.contains(ctx, work, t.head); ahead || err != nil {
		merge.Outcome, merge.Commit = api.MergeFastForward, work
		return merge, err
	}
	tree, conflicts, err := s.mergeTrees(ctx, t.head, work)
	switch {
	case subprocess.ExitedWith(err, gitUsageStatus):
		return merge, api.Errorf(api.CodeGitFailed,
			"merging without touching the checkout needs git 2.38 or later; update git, or run `git merge %s` in %s", branch, merge.Checkout)
	case err != nil:
		return merge, err
	case len(conflicts) > 0:
		return merge, api.Errorf(api.CodeMergeConflict,
			"%s conflicts with %s in %s; nothing was changed. To resolve it by hand, run `git merge %[1]s` in %[4]s",
			branch, t.branch, listed(conflicts), merge.Checkout)
	}
	merge.Outcome = api.MergeCommit
	merge.Commit, err = s.commitTree(ctx, tree, fmt.Sprintf("Merge branch '%s'", branch), t.head, work)
	return merge, err
}
