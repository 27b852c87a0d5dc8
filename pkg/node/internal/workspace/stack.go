package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Stack puts each candidate's work on the tip of their branch, one above the other.
func (a Area) Stack(ctx context.Context, request nodeproto.StackRequest) (stack nodeproto.Stack, _ error) {
	if len(request.Candidates) == 0 {
		return stack, api.Errorf(api.CodeInvalidRequest, "there is nothing to stack")
	}
	ws := request.Candidates[0].Workspace
	g, err := a.repositoryOf(ctx, ws.Checkout)
	if err != nil {
		return stack, err
	}
	if stack.Tip, err = g.commit(ctx, ws.TargetRef()); stack.Tip == "" {
		return stack, cmp.Or[error](err, api.Errorf(api.CodeInvalidWorkspace, "%s no longer has the branch %s; make it again, or merge the work into another", ws.UserCheckout(), ws.Target))
	}
	if stack.TipTree, err = g.tree(ctx, stack.Tip); err != nil {
		return stack, err
	}
	for _, candidate := range request.Candidates {
		err := a.withWork(ctx, candidate.Workspace, func(i *inspection, done work, warnings []string) error {
			return i.addLayer(ctx, &stack, nodeproto.Layer{Candidate: candidate, Work: done.commit, Warnings: warnings}, done)
		})
		if ctx.Err() != nil {
			return stack, ctx.Err()
		}
		isLayer := func(layer nodeproto.Layer) bool { return layer.Workspace.ID == candidate.Workspace.ID }
		if err != nil && !slices.ContainsFunc(stack.Layers, isLayer) {
			_, repairable := errors.AsType[repairableError](err)
			stack.Rejected = append(stack.Rejected, nodeproto.Rejection{ID: candidate.Workspace.ID, Error: api.AsError(err), Repairable: repairable})
		}
		// Work that the branch has already needs no check, so nothing goes above it.
		if len(stack.Layers) == 1 && stack.Layers[0].Commit == stack.Tip {
			break
		}
	}
	return stack, nil
}

// repairableError is a fault of the work that its agent could mend.
type repairableError struct{ error }

func (e repairableError) Unwrap() error { return e.error }

// addLayer leaves out work that is at odds only with the layers below it, since those may yet fail.
func (i *inspection) addLayer(ctx context.Context, stack *nodeproto.Stack, layer nodeproto.Layer, done work) error {
	if err := i.admit(ctx, stack.Tip, layer.Candidate, done); err != nil {
		return err
	}
	below := nodeproto.Layer{Commit: stack.Tip, Tree: stack.TipTree}
	if n := len(stack.Layers); n > 0 {
		below = stack.Layers[n-1]
	}
	tree, conflicts, err := i.mergeTrees(ctx, below.Commit, done.commit)
	switch {
	case err != nil:
		return err
	case len(stack.Layers) > 0 && (len(conflicts) > 0 || tree == below.Tree):
		return nil
	case len(conflicts) > 0:
		return repairableError{api.Errorf(api.CodeMergeConflict, "it conflicts with %s in %s", layer.Workspace.Target, listed(conflicts))}
	case tree == below.Tree:
		layer.Commit = below.Commit
	default:
		if layer.Commit, err = i.commitTree(ctx, tree, layer.Message, parentsOf(layer, below.Commit)...); err != nil {
			return err
		}
	}
	layer.Tree = tree
	stack.Layers = append(stack.Layers, layer)
	return nil
}

func parentsOf(layer nodeproto.Layer, below string) []string {
	if layer.NoSquash {
		return []string{below, layer.Work}
	}
	return []string{below}
}

// admit refuses work that must not land, whatever a check would say.
func (i *inspection) admit(ctx context.Context, tip string, candidate nodeproto.Candidate, done work) error {
	changed, err := i.changedBy(ctx, done)
	if err != nil {
		return err
	}
	if merged, err := i.contains(ctx, tip, done.commit); err != nil {
		return err
	} else if len(changed) == 0 && (!merged || done.commit == i.w.ws.Base) {
		return api.Errorf(api.CodeNothingToLand, "it has changed nothing; read its answer, then send it a follow-up or clean it")
	}
	if breach := protectedAmong(candidate.Protect, changed); breach != "" {
		return repairableError{api.Errorf(api.CodeCheckFailed, "%s", breach)}
	}
	// The check would fetch from the addresses in that file, with the user's keys.
	if candidate.Submodules && slices.Contains(changed, ".gitmodules") {
		return api.Errorf(api.CodeUncheckedWork, "it changes .gitmodules, so its submodules cannot be fetched unseen; review it, then merge it")
	}
	return target{git: i.refs, branch: candidate.Workspace.Target, head: tip}.checkHasBases(ctx, i.w.Branch, done.bases, i.w.top)
}
