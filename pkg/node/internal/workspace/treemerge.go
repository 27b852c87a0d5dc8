package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// mergeTrees merges two commits without touching any file of the work tree. Given a base,
// it applies to ours what changed from that to theirs, and all three may be trees.
//
// `git merge-tree` can do this only since git 2.40, so the merge runs in an empty folder.
func (s *shadow) mergeTrees(ctx context.Context, ours, theirs string, base ...string) (tree string, conflicts []string, err error) {
	g, conflicts, err := s.mergeApart(ctx, ours, theirs, base)
	if err == nil && len(conflicts) == 0 {
		tree, err = g.writeTree(ctx)
	}
	return tree, conflicts, err
}

// mergeApart returns git for the folder and the index that hold the result.
func (s *shadow) mergeApart(ctx context.Context, ours, theirs string, base []string) (g git, conflicts []string, err error) {
	if err := s.fetchForMerge(ctx, ours, theirs, base); err != nil {
		return g, nil, err
	}
	g = s.git
	if g.dir, err = os.MkdirTemp(s.gitDir, "merge"); err != nil {
		return g, nil, err
	}
	g = g.withEnv(userenv.Vars{"GIT_WORK_TREE": g.dir, "GIT_INDEX_FILE": filepath.Clean(g.dir + ".index")})
	if err := g.run(ctx, "read-tree", ours); err != nil {
		return g, nil, err
	}
	err = g.run(ctx, slices.Concat([]string{"merge-recursive"}, base, []string{"--", ours, theirs})...)
	if !subprocess.ExitedWith(err, 1) {
		return g, nil, err
	}
	entries, err := g.records(ctx, "ls-files", "-z", "--unmerged")
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		conflicts = append(conflicts, path)
	}
	if len(conflicts) == 0 {
		conflicts = []string{"a folder that was renamed"}
	}
	return g, slices.Compact(conflicts), err
}

func (s *shadow) fetchForMerge(ctx context.Context, ours, theirs string, bases []string) (err error) {
	if !s.repo.isPartial() {
		return nil
	}
	if len(bases) == 0 {
		found, err := s.optional(ctx, "merge-base", "--all", ours, theirs)
		if err != nil {
			return err
		}
		bases = strings.Fields(found)
	}
	for _, base := range bases {
		for _, side := range []string{ours, theirs} {
			if err := s.fetchMissing(ctx, base, side); err != nil {
				return err
			}
		}
	}
	return nil
}
