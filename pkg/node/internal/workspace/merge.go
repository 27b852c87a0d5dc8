package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Merge merges what [Area.Diff] shows into the branch that the user's checkout is on.
func (a Area) Merge(ctx context.Context, request nodeproto.MergeRequest) (merge api.MergeReport, err error) {
	ws, landed := request.Workspace, false
	err = a.withWork(ctx, ws, func(i *inspection, done work, warnings []string) error {
		if err := i.requireChecked(ctx, done, request.Checked); err != nil {
			return err
		}
		into, err := a.target(ctx, ws.Checkout, &i.w.Repository)
		if err != nil {
			return err
		}
		merge, err = into.merge(ctx, i.w.Branch, done, i.w.top)
		merge.Warnings, landed = warnings, err == nil
		return err
	})
	if landed && err != nil {
		merge.Warnings = append(merge.Warnings, fmt.Sprintf("%s was not brought up to date: %v", merge.Branch, err))
		return merge, nil
	}
	return merge, err
}

// requireChecked refuses work whose files are no longer those of the commit that was checked, if one was.
func (i *inspection) requireChecked(ctx context.Context, done work, checked string) error {
	if checked == "" {
		return nil
	}
	was, err := i.tree(ctx, checked)
	if err != nil {
		return err
	}
	if is, err := i.tree(ctx, done.commit); is == was || err != nil {
		return err
	}
	return api.Errorf(api.CodeUncheckedWork,
		"%s has changed since its check ran on %.12s; land it, which checks it again, or merge with --force", i.w.Branch, checked)
}

// withWork gives use all the work in a worktree, and warnings of what that leaves out.
// The branch moves to the work only if use succeeds.
func (a Area) withWork(ctx context.Context, ws nodeproto.Workspace, use func(i *inspection, done work, warnings []string) error) error {
	if ws.Kind != nodeproto.Worktree {
		return api.Errorf(api.CodeInvalidWorkspace, "%s has no branch to merge, as it did not run in a worktree; its files are in %s", ws.ID, ws.Dir)
	}
	return a.withInspection(ctx, ws, keepObjects, func(i *inspection) error {
		done, err := i.work(ctx, leftoversMessage)
		if err := cmp.Or(err, done.refusal()); err != nil {
			return err
		}
		warnings, err := i.leftOut(ctx)
		if err != nil {
			return err
		}
		if err := use(i, done, warnings); err != nil {
			return err
		}
		return i.publish(ctx, done, returnToBranch)
	})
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
func (m *Manager) target(ctx context.Context, checkout string, known *repository) (t target, err error) {
	if err := checkUnmoved(checkout); err != nil {
		return t, err
	}
	if known == nil {
		now, err := m.repositoryNow(ctx, checkout)
		if err != nil {
			return t, err
		}
		known = &now
	}
	t.manager, t.repo = m, *known
	if t.git, err = m.checkoutGit(ctx, t.repo); err != nil {
		return t, err
	}
	if t.branch, err = t.git.currentBranch(ctx); err != nil {
		return t, err
	}
	if t.head, err = t.git.commit(ctx, heads+t.branch); err == nil && t.head == "" {
		err = api.Errorf(api.CodeInvalidWorkspace, "%s is not on a branch with commits; check out the branch to merge into", checkout)
	}
	return t, err
}

func (g git) currentBranch(ctx context.Context) (string, error) {
	ref, err := g.optional(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, heads), err
}

// merge works the result out apart from the checkout, which then only moves forward
// to it, so a conflict changes nothing. Folder is the worktree, if that is on this machine.
func (t target) merge(ctx context.Context, branch string, done work, folder string) (api.MergeReport, error) {
	merge := api.MergeReport{Outcome: api.MergeUpToDate, Branch: branch, Into: t.branch, Checkout: t.git.dir, Commit: t.head}
	if t.branch == branch {
		return merge, api.Errorf(api.CodeInvalidWorkspace, "%s is on %s itself; check out the branch to merge into", merge.Checkout, branch)
	}
	if merged, err := t.git.contains(ctx, t.head, done.commit); merged || err != nil {
		return merge, err
	}
	if err := t.checkHasBases(ctx, branch, done.bases, folder); err != nil {
		return merge, err
	}
	if err := t.plan(ctx, &merge, done.commit); err != nil {
		return merge, err
	}
	reason := "merge " + branch + ": Fast-forward"
	if merge.Outcome == api.MergeCommit {
		reason = "merge " + branch + ": Merge made by Firefly"
	}
	// A caller that leaves now must not stop git halfway through the user's files.
	if err := t.land(context.WithoutCancel(ctx), merge.Commit, reason); err != nil {
		return merge, api.Errorf(api.CodeMergeConflict, "%s was not merged, as %s is not ready for it: %s", branch, merge.Checkout, complaint(err))
	}
	return merge, nil
}

// checkHasBases refuses a merge that would land commits which the diff does not show.
func (t target) checkHasBases(ctx context.Context, branch string, bases []string, folder string) error {
	if len(bases) == 0 {
		return nil
	}
	extra, err := t.git.describe(ctx, slices.Concat(bases, []string{"--not", t.head})...)
	if err != nil || len(extra) == 0 {
		return err
	}
	alone := fmt.Sprintf("`git cherry-pick %.12s..%s`", bases[0], branch)
	if folder != "" {
		alone = fmt.Sprintf("`git rebase --onto %s %.12s` in %s and merge again", t.branch, bases[0], folder)
	}
	return api.Errorf(api.CodeMergeConflict,
		"%s builds on commits that %s does not have, and that its diff does not show: %s. Nothing was changed. "+
			"Check out a branch that has them and merge again; or, to take the work without them, run %s; or, to take them too, run `git merge %[1]s`",
		branch, t.branch, listed(extra), alone)
}

// plan completes the merge with a commit that the checkout can move forward to.
func (t target) plan(ctx context.Context, merge *api.MergeReport, commit string) error {
	if ahead, err := t.git.contains(ctx, commit, t.head); ahead || err != nil {
		merge.Outcome, merge.Commit = api.MergeFastForward, commit
		return err
	}
	s, err := t.manager.newShadow(ctx, t.repo, merge.Checkout, keepObjects)
	if err != nil {
		return err
	}
	defer s.close()
	tree, conflicts, err := s.mergeTrees(ctx, t.head, commit)
	switch {
	case err != nil:
		return err
	case len(conflicts) > 0:
		return api.Errorf(api.CodeMergeConflict,
			"%s conflicts with %s in %s; nothing was changed. To resolve it by hand, run `git merge %[1]s` in %[4]s",
			merge.Branch, t.branch, listed(conflicts), merge.Checkout)
	}
	merge.Outcome = api.MergeCommit
	merge.Commit, err = s.commitTree(ctx, tree, fmt.Sprintf("Merge branch '%s'", merge.Branch), t.head, commit)
	return err
}
