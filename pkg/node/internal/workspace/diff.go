package workspace

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// maxFileList bounds git's list of changed files, in bytes: some ten thousand files.
const maxFileList = 512 << 10

// Diff returns the work done in a workspace, committed or not. It changes
// nothing, so an agent may be running meanwhile.
func (a Area) Diff(ctx context.Context, request nodeproto.DiffRequest) (diff api.Diff, err error) {
	ws, limit := request.Workspace, request.MaxBytes
	if limit <= 0 || limit > nodeproto.MaxPatchBytes {
		limit = nodeproto.MaxPatchBytes
	}
	if ws.Kind != nodeproto.Worktree {
		return a.diffFolder(ctx, ws, limit)
	}
	err = a.withInspection(ctx, ws, discardObjects, func(i *inspection) error {
		diff, err = i.diffWork(ctx, limit)
		return err
	})
	return diff, err
}

// diffWork shows what a merge would land.
func (i *inspection) diffWork(ctx context.Context, limit int) (api.Diff, error) {
	work, err := i.work(ctx, leftoversMessage)
	if err != nil {
		return api.Diff{}, err
	}
	start, err := i.combine(ctx, work.bases)
	if err != nil {
		return api.Diff{}, err
	}
	diff, err := i.diff(ctx, start, work.commit, ".", limit)
	if err != nil {
		return diff, err
	}
	diff.Branch, diff.Base = i.w.Branch, ""
	if len(work.bases) > 0 {
		diff.Base = work.bases[0]
	}
	if diff.Warnings, err = i.leftOut(ctx); work.obstacle != "" {
		diff.Warnings = append(diff.Warnings, "this cannot be merged yet: "+work.obstacle)
	}
	return diff, err
}

// shortStat matches each count in git's "2 files changed, 3 insertions(+), 1 deletion(-)", which it never translates.
var shortStat = regexp.MustCompile(`(\d+) (file|insertion|deletion)`)

// sizeOf measures what [inspection.diffWork] shows. It returns nil if it cannot, since that must not stop a commit.
func (i *inspection) sizeOf(ctx context.Context, done work) *api.ChangeSize {
	start, err := i.combine(ctx, done.bases)
	if err != nil || start == "" || i.fetchMissing(ctx, start, done.commit) != nil {
		return nil
	}
	stat, err := i.output(ctx, "diff-tree", "-r", "--find-renames", "--shortstat", start, done.commit)
	if err != nil {
		return nil
	}
	counts := map[string]int{}
	for _, match := range shortStat.FindAllStringSubmatch(stat, -1) {
		counts[match[2]], _ = strconv.Atoi(match[1])
	}
	return &api.ChangeSize{Files: counts["file"], Added: counts["insertion"], Deleted: counts["deletion"]}
}

// diffFolder compares a private folder with nothing, and a directory with the
// commit that its checkout was on at submission.
func (a Area) diffFolder(ctx context.Context, ws nodeproto.Workspace, limit int) (api.Diff, error) {
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return api.Diff{}, err
	}
	defer unlock()
	switch {
	case ws.Kind == nodeproto.Directory && ws.Checkout == "":
		return api.Diff{}, api.Errorf(api.CodeInvalidWorkspace,
			"%s was not in a git checkout when the work was submitted, so there is nothing to compare it with", ws.Dir)
	case ws.Kind == nodeproto.Private && !exists(ws.Dir):
		return api.Diff{}, api.Errorf(api.CodeWorkspaceMissing, "%s has no folder: the work has not started, or has been cleaned", ws.ID)
	}
	if err := checkUnmoved(ws.Dir); err != nil {
		return api.Diff{}, err
	}
	s, err := a.shadowOfFolder(ctx, ws)
	if err != nil {
		return api.Diff{}, err
	}
	defer s.close()
	dir := relative(a.top(ws), ws.Dir)
	files, err := s.snapshot(ctx, dir)
	if err != nil {
		return api.Diff{}, err
	}
	diff, err := s.diff(ctx, ws.Base, files.tree, dir, limit)
	if len(files.nested) > 0 {
		diff.Warnings = []string{"not shown, being git repositories of their own: " + listed(files.nested)}
	}
	return diff, err
}

func (a Area) shadowOfFolder(ctx context.Context, ws nodeproto.Workspace) (*shadow, error) {
	if ws.Kind == nodeproto.Private {
		return a.newShadow(ctx, repository{}, a.top(ws), discardObjects)
	}
	g, err := a.git(ctx, ws.Checkout)
	if err != nil {
		return nil, err
	}
	repo, err := readRepository(ctx, g)
	if err != nil {
		return nil, err
	}
	gitDir, err := g.line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	s, err := a.newShadow(ctx, repo, ws.Checkout, discardObjects)
	if err != nil {
		return nil, err
	}
	if err := s.loadIndex(ctx, gitDir, ws.Base); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// diff compares the part of a tree below dir with a commit, or with nothing.
func (s *shadow) diff(ctx context.Context, base, tree, dir string, limit int) (api.Diff, error) {
	diff := api.Diff{Base: base}
	if base == "" {
		var err error
		if base, err = s.line(ctx, "mktree"); err != nil {
			return diff, err
		}
	}
	if err := s.fetchMissing(ctx, base, tree); err != nil {
		return diff, err
	}
	compare := func(limit int, format ...string) (string, error) {
		g := s.git
		g.maxOutput = limit
		out, err := g.output(ctx, append(append([]string{"diff-tree", "-r", "--find-renames"}, format...), base, tree, "--", dir)...)
		if errors.Is(err, subprocess.ErrTooMuchOutput) {
			diff.Truncated, err = true, nil
		}
		return out, err
	}
	counts, err := compare(maxFileList, "--numstat", "-z")
	if err != nil {
		return diff, err
	}
	patch, err := compare(limit, "--patch")
	diff.Files, diff.Patch = parseNumstat(counts), patch[:strings.LastIndexByte(patch, '\n')+1]
	return diff, err
}

// parseNumstat reads records of the form "ADDED\tDELETED\tPATH", where a rename has
// an empty path and two more records. It drops an unfinished last one.
func parseNumstat(out string) []api.FileChange {
	changes := []api.FileChange{}
	records := strings.Split(out, "\x00")
	for records = records[:len(records)-1]; len(records) > 0; records = records[1:] {
		added, rest, _ := strings.Cut(records[0], "\t")
		deleted, path, _ := strings.Cut(rest, "\t")
		change := api.FileChange{Path: path, Binary: added == "-"}
		change.Added, _ = strconv.Atoi(added)
		change.Deleted, _ = strconv.Atoi(deleted)
		if path == "" {
			if len(records) < 3 {
				break
			}
			change.From, change.Path, records = records[1], records[2], records[2:]
		}
		changes = append(changes, change)
	}
	return changes
}
