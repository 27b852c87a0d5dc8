package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// List returns the worktrees and private folders that have not been cleaned, by ID.
func (a Area) List(ctx context.Context, _ transport.None) ([]nodeproto.Workspace, error) {
	// A worktree whose folder has gone still has its record and its branch. The patterns are well formed.
	folders, _ := fs.Glob(os.DirFS(a.dir), "work/*_*")
	records, _ := fs.Glob(os.DirFS(a.dir), "worktrees/*.json")
	var ids []string
	for _, path := range slices.Concat(folders, records) {
		ids = append(ids, strings.TrimSuffix(filepath.Base(path), ".json"))
	}
	slices.Sort(ids)
	var found []nodeproto.Workspace
	for _, id := range slices.Compact(ids) {
		w, err := a.loadWorktree(nodeproto.Workspace{ID: id})
		switch {
		case err != nil:
			return nil, err
		case w.Stage == unmade:
			found = append(found, nodeproto.Workspace{ID: id, Kind: nodeproto.Private, Dir: w.top})
		case w.Stage != cleaned:
			found = append(found, w.describe(ctx))
		}
	}
	return found, nil
}

// describe returns the workspace that a worktree was made for. The first release did not
// record it, but git knows where the branch began.
func (w *worktree) describe(ctx context.Context) nodeproto.Workspace {
	ws := w.Workspace
	if ws.ID == "" {
		ws = nodeproto.Workspace{ID: w.ws.ID, Kind: nodeproto.Worktree, Dir: w.top, Checkout: strings.TrimSuffix(w.Repository.CommonDir, "/.git")}
		// Without its repository it can only be cleaned by force, which needs no base.
		if refs, err := w.refs(ctx); err == nil {
			ws.Base, _ = refs.line(ctx, "merge-base", "HEAD", heads+w.Branch)
			if moves, _ := refs.moves(ctx, heads+w.Branch); len(moves) > 0 && strings.HasPrefix(moves[len(moves)-1].reason, "branch: Created") {
				ws.Base = moves[len(moves)-1].commit
			}
		}
	}
	ws.Branch = w.Branch
	return ws
}
