package workspace

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

const (
	heads        = "refs/heads/"
	branchFolder = "firefly"
	maxSlugRunes = 48 // at four bytes each, this leaves room for a suffix in a file's name
)

// slug spells a name as one component of a branch.
func slug(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && r != '_' && r != '.'
	})
	runes := []rune(strings.Join(words, "-"))
	// git refuses "..", a dot at either end, and the ending ".lock".
	parts := strings.FieldsFunc(string(runes[:min(len(runes), maxSlugRunes)]), func(r rune) bool { return r == '.' })
	return strings.Trim(strings.ReplaceAll(strings.Join(parts, "."), ".lock", "-lock"), "-.")
}

func branchName(id, name string) string { return branchFolder + "/" + cmp.Or(slug(name), id) }

// freeBranch returns wanted, or if that is taken, a name that only this ID can have.
func freeBranch(ctx context.Context, g git, id, wanted string) (string, error) {
	refs, err := g.output(ctx, "for-each-ref", "--format=%(refname:strip=2)", heads+branchFolder)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(refs) {
		switch branch := strings.TrimSuffix(line, "\n"); {
		case branch == branchFolder:
			return "", api.Errorf(api.CodeInvalidWorkspace,
				"%s has a branch named %q, so git cannot make %s; rename it with `git branch -m firefly NEW-NAME`", g.dir, branch, wanted)
		case paths.Within(wanted, branch):
			return wanted + "-" + id, nil
		}
	}
	return wanted, nil
}

// deleteBranch deletes a branch if it is still at tip and checked out nowhere,
// which is also how a repeat knows it from a later branch of the same name.
func deleteBranch(ctx context.Context, g git, branch, tip string) (deleted bool, err error) {
	state, err := g.line(ctx, "for-each-ref", "--format=%(objectname)%(worktreepath)", heads+branch)
	if err != nil || state == "" || state != tip {
		return false, err
	}
	err = g.run(ctx, "update-ref", "--no-deref", "-d", heads+branch, tip)
	return err == nil, err
}
