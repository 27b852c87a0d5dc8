package workspace

import (
	"cmp"
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

const leftoversMessage = "Commit what was left in the worktree"

// Commit puts the changes made in a worktree on its branch. It does nothing in other
// kinds of workspace.
func (a Area) Commit(ctx context.Context, request nodeproto.CommitRequest) (committed nodeproto.Committed, err error) {
	if request.Workspace.Kind != nodeproto.Worktree {
		return committed, nil
	}
	err = a.withWorktree(ctx, request.Workspace, func(w *worktree) error {
		before := w.fingerprint()
		if w.isIdle(ctx, before) {
			committed = nodeproto.Committed{Head: w.Settled, Size: w.Idle.Size}
			return nil
		}
		return w.withInspection(ctx, keepObjects, func(i *inspection) error {
			done, err := i.commitWork(ctx, request.Message, stayPut, &committed)
			if err := cmp.Or(err, done.refusal()); err != nil {
				return err
			}
			return i.noteIdle(before, committed)
		})
	})
	return committed, err
}

// commitWork changes nothing if the work has an obstacle.
func (i *inspection) commitWork(ctx context.Context, message string, stray strayPolicy, committed *nodeproto.Committed) (work, error) {
	swept, err := i.takeOutCommittedSetup(ctx)
	if err != nil {
		return work{}, err
	}
	done, err := i.work(ctx, cmp.Or(message, leftoversMessage))
	if err != nil || done.obstacle != "" {
		return done, err
	}
	*committed = nodeproto.Committed{Head: done.commit, Created: done.commit != i.parent, Size: i.sizeOf(ctx, done)}
	if committed.Warnings, err = i.leftOut(ctx); err != nil {
		return done, err
	}
	if len(swept) > 0 {
		committed.Warnings = append(committed.Warnings, "taken out of the agent's commits, since setup or a check made them: "+listed(swept))
	}
	if !i.gone && !i.head.onBranch {
		committed.Warnings = append(committed.Warnings, fmt.Sprintf("the worktree is no longer on %s; only what was changed in it is committed there", i.w.Branch))
	}
	return done, i.publish(ctx, done, stray)
}

// withInspection holds the lock of a worktree while use runs.
func (a Area) withInspection(ctx context.Context, ws nodeproto.Workspace, mode objectMode, use func(*inspection) error) error {
	return a.withWorktree(ctx, ws, func(w *worktree) error { return w.withInspection(ctx, mode, use) })
}

func (a Area) withWorktree(ctx context.Context, ws nodeproto.Workspace, use func(*worktree) error) error {
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return err
	}
	defer unlock()
	w, err := a.readyWorktree(ws)
	if err != nil {
		return err
	}
	return use(w)
}

func (w *worktree) withInspection(ctx context.Context, mode objectMode, use func(*inspection) error) error {
	i, err := w.inspect(ctx, mode)
	if err != nil {
		return err
	}
	defer i.close()
	return use(i)
}

// refusal is nil unless the work has an obstacle.
func (w work) refusal() error {
	if w.obstacle == "" {
		return nil
	}
	return api.Errorf(api.CodeGitFailed, "%s", w.obstacle)
}
