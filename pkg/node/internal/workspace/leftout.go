package workspace

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
)

// leftOut names what the agent did that is not in the commit of its work.
func (i *inspection) leftOut(ctx context.Context) ([]string, error) {
	stranded, err := i.stranded(ctx, leftBehind(i.head.moves))
	if err != nil {
		return nil, err
	}
	stashes, err := i.stashes(ctx)
	changed, moved := i.submoduleWork(ctx)
	return sentences(
		finding{"changes in a submodule are left out; commit and push them in the submodule itself: %s", changed},
		finding{"a submodule has another commit checked out, which is left out until `git add` stages it: %s", moved},
		finding{"left out, being git repositories of their own: %s", i.nestedWork(ctx)},
		finding{"left out, being commits that the agent left behind on a detached HEAD: %s", stranded},
		finding{"left out, being stashed: %s", stashes},
	), err
}

// finding is a sentence about some things, to be said only if there are any.
type finding struct {
	format string
	things []string
}

func sentences(findings ...finding) []string {
	var said []string
	for _, f := range findings {
		if len(f.things) > 0 {
			said = append(said, fmt.Sprintf(f.format, listed(f.things)))
		}
	}
	return said
}

// stranded describes the commits, up to the given ones, that no branch or tag has and
// that the worktree no longer stands on.
func (i *inspection) stranded(ctx context.Context, tips []string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	return i.refs.describe(ctx, slices.Concat(tips, distinct("--not", "--branches", "--remotes", "--tags", i.origin, i.w.ws.Base))...)
}

// stashes returns those made on the worktree's branch. They are the repository's, and
// outlive the worktree.
func (i *inspection) stashes(ctx context.Context) ([]string, error) {
	const ref = "refs/stash"
	if newest, err := i.refs.commit(ctx, ref); newest == "" {
		return nil, err
	}
	moves, err := i.refs.moves(ctx, ref)
	// Older versions of git name only what follows the branch's last slash.
	onBranch := regexp.MustCompile("^(WIP on|On) (" + branchFolder + "/)?" + regexp.QuoteMeta(path.Base(i.w.Branch)) + ": ")
	var names []string
	for n, m := range moves {
		if onBranch.MatchString(m.reason) {
			names = append(names, fmt.Sprintf("stash@{%d}", n))
		}
	}
	return names, err
}
