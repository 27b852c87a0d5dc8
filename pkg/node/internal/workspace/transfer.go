package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// checkoutAround returns git, run at the top of the checkout that dir lies in.
func (a Area) checkoutAround(ctx context.Context, dir string) (git, error) {
	dir, err := a.canonicalDir(ctx, dir)
	if err != nil {
		return git{}, err
	}
	g, err := a.git(ctx, dir)
	if err != nil {
		return g, err
	}
	if g.dir, err = checkoutOf(ctx, g); err != nil {
		return g, invalid("fetch_into", "%s is not in a git checkout; run this in your clone of the repository, or merge there with --on-node", dir)
	}
	return g, nil
}

// ListCommits returns enough of a checkout's commits to find what another shares with it.
func (a Area) ListCommits(ctx context.Context, request nodeproto.ListCommitsRequest) ([]string, error) {
	g, err := a.checkoutAround(ctx, request.Dir)
	if err != nil {
		return nil, err
	}
	recent, err := g.landmarks(ctx)
	if err != nil {
		return nil, err
	}
	base, err := g.existing(ctx, []string{request.Base})
	return append(recent, base...), err
}

// Export commits what is left in a worktree, and packs what the other side lacks.
func (a Area) Export(ctx context.Context, request nodeproto.ExportRequest) (nodeproto.Export, error) {
	var export nodeproto.Export
	err := a.withWork(ctx, request.Workspace, func(state *inspection, work work, warnings []string) error {
		if err := state.requireChecked(ctx, work, request.Checked); err != nil {
			return err
		}
		shared, err := state.existing(ctx, request.Have)
		if err != nil {
			return err
		}
		if len(shared) == 0 {
			return invalid("fetch_into", "this checkout shares no recent history with %s on the node; run this in a clone of that, or merge there with --on-node",
				request.Workspace.Checkout)
		}
		g := state.withInput(work.commit + "\n^" + strings.Join(shared, "\n^") + "\n")
		g.maxOutput = nodeproto.MaxPackBytes
		pack, err := g.output(ctx, "pack-objects", "--quiet", "--revs", "--thin", "--stdout")
		if errors.Is(err, subprocess.ErrTooMuchOutput) {
			return api.Errorf(api.CodeLimitExceeded, "the commits to fetch take over %d MiB; fetch %s from %s with git, then merge again",
				nodeproto.MaxPackBytes>>20, state.w.Branch, request.Workspace.Checkout)
		}
		export = nodeproto.Export{Branch: state.w.Branch, Head: work.commit, Bases: work.bases, Warnings: warnings, Pack: []byte(pack)}
		return err
	})
	return export, err
}

// Import stores another node's branch as NODE/BRANCH, as a fetch would, and merges it.
func (a Area) Import(ctx context.Context, request nodeproto.ImportRequest) (api.MergeReport, error) {
	export := request.Export
	name, ours := strings.CutPrefix(export.Branch, branchFolder+"/")
	malformed := slices.ContainsFunc(append([]string{export.Head}, export.Bases...), func(id string) bool { return !nodeproto.IsObjectID(id) })
	if !ours || strings.Contains(name, "/") || malformed || checkID(request.Node) != nil {
		return api.MergeReport{}, api.Errorf(api.CodeGitFailed, "the node %s sent something other than a branch of Firefly's", request.Node)
	}
	g, err := a.checkoutAround(ctx, request.Dir)
	if err != nil {
		return api.MergeReport{}, err
	}
	unlock, err := a.locks.Lock(ctx, g.dir)
	if err != nil {
		return api.MergeReport{}, err
	}
	defer unlock()
	into, err := a.target(ctx, g.dir, nil)
	if err != nil {
		return api.MergeReport{}, err
	}
	// --strict refuses broken links, and trees with such names as ".git" or "..".
	g.stdin = export.Pack
	if err := g.run(ctx, "index-pack", "--stdin", "--strict", "--fix-thin"); err != nil {
		return api.MergeReport{}, err
	}
	branch := request.Node + "/" + export.Branch
	if err := a.keepFetched(ctx, into.git, request.ID, "refs/remotes/"+branch, export.Head); err != nil {
		return api.MergeReport{}, err
	}
	merge, err := into.merge(ctx, branch, work{commit: export.Head, bases: export.Bases}, "")
	merge.Warnings = export.Warnings
	return merge, err
}

// NoteMerged lets [Area.Clean] remove a worktree whose work was merged on another machine.
func (a Area) NoteMerged(ctx context.Context, request nodeproto.NoteMergedRequest) (none transport.None, _ error) {
	unlock, err := a.lock(ctx, request.Workspace)
	if err != nil {
		return none, err
	}
	defer unlock()
	w, err := a.readyWorktree(request.Workspace)
	if err != nil {
		return none, err
	}
	w.MergedElsewhere = request.Commit
	return none, w.save()
}
