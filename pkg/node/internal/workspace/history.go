package workspace

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// commit returns the commit that a revision names, or "" if there is none.
func (g git) commit(ctx context.Context, revision string) (string, error) {
	return g.optional(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
}

// tree returns the tree that a revision names, or "" if there is none.
func (g git) tree(ctx context.Context, revision string) (string, error) {
	return g.optional(ctx, "rev-parse", "--quiet", "--verify", revision+"^{tree}")
}

// contains reports whether ancestor is part of commit's history.
func (g git) contains(ctx context.Context, commit, ancestor string) (bool, error) {
	err := g.run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	if subprocess.ExitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// revList runs `git rev-list` on commits of which git may have pruned some.
func (g git) revList(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.line(ctx, append([]string{"rev-list", "--ignore-missing"}, args...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// describe names the commits that a walk finds, each by its short ID and its subject.
func (g git) describe(ctx context.Context, walk ...string) ([]string, error) {
	commits, err := g.revList(ctx, append([]string{"--oneline"}, walk...)...)
	for i, commit := range commits {
		id, subject, _ := strings.Cut(commit, " ")
		commits[i] = fmt.Sprintf("%s %.72q", id, subject)
	}
	return commits, err
}

// move is an entry in the log of a reference.
type move struct{ commit, reason string }

// moves returns the log of a reference that exists, newest first.
func (g git) moves(ctx context.Context, ref string) ([]move, error) {
	entries, err := g.records(ctx, "log", "--walk-reflogs", "-z", "--format=%H %gs", ref, "--")
	moves := make([]move, len(entries))
	for i, entry := range entries {
		moves[i].commit, moves[i].reason, _ = strings.Cut(entry, " ")
	}
	return moves, err
}

// These are the reasons that git logs, which it does not translate.
var (
	madeCommit   = regexp.MustCompile(`^(commit|revert|am|cherry-pick|firefly)\b|^[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): |: Merge made by `)
	leftDetached = regexp.MustCompile(`^checkout: moving from ([0-9a-f]{40}|[0-9a-f]{64}) to `)
)

// made reports whether the move made its commit, and did not just go to one.
func (m move) made() bool {
	return madeCommit.MatchString(m.reason) && m.reason != "cherry-pick: fast-forward"
}

// leftBehind returns the commits at which a detached HEAD stood when it went elsewhere.
func leftBehind(moves []move) []string {
	var commits []string
	for _, m := range moves {
		if match := leftDetached.FindStringSubmatch(m.reason); match != nil {
			commits = append(commits, match[1])
		}
	}
	return distinct(commits...)
}

// distinct returns each of the commits once, in order, and without the empty ones.
func distinct(commits ...string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool {
		repeated := seen[commit]
		seen[commit] = true
		return repeated
	})
}
