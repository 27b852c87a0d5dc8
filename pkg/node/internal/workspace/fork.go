package workspace

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// MergeFork squashes a fork's work, since commits that another branch has too would not count as the worktree's own.
func (a Area) MergeFork(ctx context.Context, request nodeproto.MergeForkRequest) (commit string, err error) {
	if fork, err := a.loadWorktree(request.Fork); err != nil || fork.MergedAs != "" {
		return fork.MergedAs, err
	}
	var theirs string
	err = a.withWork(ctx, request.Fork, func(_ *inspection, done work, _ []string) error {
		theirs = done.commit
		return nil
	})
	if err != nil {
		return "", err
	}
	err = a.withInspection(ctx, request.Workspace, keepObjects, func(i *inspection) (err error) {
		if commit, err = i.squash(ctx, request, theirs, fmt.Sprintf("`git merge %s` in %s", i.w.Branch, a.folder(request.Fork.ID))); err != nil {
			return err
		}
		fork, err := a.loadWorktree(request.Fork)
		if err != nil {
			return err
		}
		fork.MergedAs, fork.MergedElsewhere = commit, theirs
		return fork.save()
	})
	return commit, err
}

// MergeFarFork is [Area.MergeFork] for a fork on another machine, whose work has been sent here.
func (a Area) MergeFarFork(ctx context.Context, request nodeproto.MergeForkRequest) (commit string, err error) {
	if w, err := a.loadWorktree(request.Workspace); err != nil || w.FarForks[request.Fork.ID] != "" || request.Head == "" {
		return w.FarForks[request.Fork.ID], err
	}
	err = a.withInspection(ctx, request.Workspace, keepObjects, func(i *inspection) (err error) {
		if commit, err = i.squash(ctx, request, request.Head, fmt.Sprintf("`git merge %s` in %s", request.Head, i.w.top)); err != nil {
			return err
		}
		i.w.FarForks = union(i.w.FarForks, map[string]string{request.Fork.ID: commit})
		return i.w.save()
	})
	return commit, err
}

// squash puts a fork's commit on the worktree's branch. Remedy is the command that resolves a conflict by hand.
func (i *inspection) squash(ctx context.Context, request nodeproto.MergeForkRequest, theirs, remedy string) (string, error) {
	done, err := i.work(ctx, leftoversMessage)
	if err := cmp.Or(err, done.refusal()); err != nil {
		return "", err
	}
	tree, conflicts, err := i.mergeTrees(ctx, done.commit, theirs)
	if len(conflicts) > 0 {
		return "", api.Errorf(api.CodeMergeConflict, "the fork %s conflicts with the run's work in %s; run %s, commit that, then retry the workflow",
			request.Fork.ID, listed(conflicts), remedy)
	} else if err != nil {
		return "", err
	}
	if done.commit, err = i.commitIfChanged(ctx, tree, request.Message, done.commit); err != nil {
		return "", err
	}
	return done.commit, i.publish(ctx, done, returnToBranch)
}

// forks returns those that are left, as after a run that failed or was canceled.
func (w *worktree) forks(ctx context.Context) (forks []*worktree, _ error) {
	if !exists(w.Repository.CommonDir) {
		return nil, nil
	}
	refs, err := w.refs(ctx)
	if err != nil {
		return nil, err
	}
	prefix := heads + w.ws.ForkBranches()
	branches, err := refs.words(ctx, "for-each-ref", "--format=%(refname)", prefix+"*")
	for _, branch := range branches {
		fork, err := w.area.loadWorktree(nodeproto.Workspace{ID: strings.TrimPrefix(branch, prefix), Checkout: w.ws.Checkout})
		if err != nil {
			return nil, err
		}
		if fork.Stage != unmade && fork.Stage != cleaned {
			fork.ws = fork.Workspace
			forks = append(forks, fork)
		}
	}
	return forks, err
}
