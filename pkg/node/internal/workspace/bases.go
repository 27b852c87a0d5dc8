package workspace

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

// basesOf returns the newest commits in a commit's history that are not the work's own:
// where it started, or what it has since merged or been rebased onto. The work is what
// differs from these, and can land only on a branch that has them.
func (i *inspection) basesOf(ctx context.Context, commit string) ([]string, error) {
	foreign := slices.Concat([]string{"--not", i.w.ws.Base}, i.w.Bases)
	lines, err := i.revList(ctx, slices.Concat([]string{"--parents", commit}, foreign)...)
	if err != nil {
		return nil, err
	}
	parents := map[string][]string{}
	for _, line := range lines {
		ids := strings.Fields(line)
		parents[ids[0]] = ids[1:]
	}
	if err := i.keepOwn(ctx, parents, foreign); err != nil {
		return nil, err
	}
	var bases []string
	seen := map[string]bool{}
	for queue := []string{commit}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if seen[next] {
			continue
		}
		seen[next] = true
		if older, isOwn := parents[next]; isOwn {
			queue = append(queue, older...)
		} else {
			bases = append(bases, next)
		}
	}
	if len(bases) < 2 {
		return bases, nil
	}
	return i.words(ctx, append([]string{"merge-base", "--independent"}, bases...)...)
}

// keepOwn keeps the commits that were made in the worktree or on its branch, that were the
// work's when it was last settled, or that no other branch has ever had.
func (i *inspection) keepOwn(ctx context.Context, commits map[string][]string, foreign []string) error {
	doubtful := maps.Clone(commits)
	for _, m := range slices.Concat(i.head.moves, i.branchMoves) {
		if m.made() {
			delete(doubtful, m.commit)
		}
	}
	if len(doubtful) == 0 {
		return nil
	}
	// A branch's log still has the commit that the user has taken back.
	past, err := i.refs.words(ctx, slices.Concat([]string{"rev-list", "--walk-reflogs"}, i.w.otherRefs())...)
	if err != nil {
		return err
	}
	var walk strings.Builder
	for id := range doubtful {
		walk.WriteString(id + "\n")
	}
	for _, id := range distinct(past...) {
		walk.WriteString("^" + id + "\n")
	}
	own, err := i.seenFrom(i.refs).withInput(walk.String()).revList(ctx, slices.Concat([]string{"--stdin"}, foreign, i.w.otherRefs())...)
	if err != nil {
		return err
	}
	settled, err := i.revList(ctx, slices.Concat([]string{cmp.Or(i.w.Settled, i.w.ws.Base)}, foreign)...)
	for _, id := range slices.Concat(own, settled) {
		delete(doubtful, id)
	}
	for id := range doubtful {
		delete(commits, id)
	}
	return err
}

// otherRefs selects, for rev-list, every branch and tag but the worktree's branch, its
// copies on remotes and its forks.
func (w *worktree) otherRefs() []string {
	return []string{"--exclude=" + w.Branch, "--exclude=" + w.ws.ForkBranches() + "*", "--branches", "--exclude=*/" + w.Branch, "--remotes", "--tags"}
}

// combine returns a commit with the changes of all the bases. A base that conflicts with
// those before it is left out, so a diff from the result shows too much and never too little.
func (s *shadow) combine(ctx context.Context, bases []string) (string, error) {
	if len(bases) == 0 {
		return "", nil
	}
	all := bases[0]
	for _, base := range bases[1:] {
		tree, _, err := s.mergeTrees(ctx, all, base)
		if tree != "" {
			all, err = s.commitTree(ctx, tree, "Combine the bases", all, base)
		}
		if err != nil {
			return "", err
		}
	}
	return all, nil
}
