package workspace

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	gitlinkMode = "160000"
	// maxListing bounds a list of all the files in a repository: some ten million.
	maxListing = 1 << 30
)

// snapshot is a work tree's files as a git tree.
type snapshot struct {
	tree string
	// nested are repositories that the agent made or cloned, which a tree cannot hold.
	nested []string
}

// snapshot stages everything below dir, as `git add --all` would, except that a submodule
// stays at the commit that is staged. That command also looks into submodules by running
// git there, under their own configuration.
func (s *shadow) snapshot(ctx context.Context, dir string) (snapshot, error) {
	var snap snapshot
	began := time.Now()
	changes, err := s.modified(ctx, dir)
	if err != nil {
		return snap, err
	}
	var deleted, present []string
	for path, change := range changes {
		switch {
		case change.After.isAbsent():
			deleted = append(deleted, path)
		case !change.Before.isGitlink() || !change.After.isGitlink():
			present = append(present, path)
		}
	}
	if dir == "." {
		s.vouchExcept(present, began)
	}
	// Deletions go first, since a file that became a folder hides what is in it.
	if err := s.updateIndex(ctx, deleted, "--force-remove"); err != nil {
		return snap, err
	}
	untracked, err := s.untracked(ctx, dir)
	if err != nil {
		return snap, err
	}
	for _, path := range untracked {
		if strings.HasSuffix(path, "/") {
			snap.nested = append(snap.nested, path)
		} else {
			present = append(present, path)
		}
	}
	if err := s.updateIndex(ctx, present, "--add", "--remove", "--replace"); err != nil {
		return snap, err
	}
	snap.tree, err = s.writeTree(ctx)
	return snap, err
}

// modified returns the files below dir that may differ from the index.
func (s *shadow) modified(ctx context.Context, dir string) (map[string]change, error) {
	return s.files().changes(ctx, "diff-files", "--ignore-submodules=dirty", "--", dir)
}

// untracked returns the files below dir that are neither in the index nor ignored.
func (s *shadow) untracked(ctx context.Context, dir string) ([]string, error) {
	return s.records(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", dir)
}

// writeTree allows for a partial clone, which lacks the files outside its sparse checkout.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.line(ctx, "write-tree", "--missing-ok")
}

func (s *shadow) updateIndex(ctx context.Context, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return s.files().withInput(strings.Join(paths, "\x00")+"\x00").run(ctx, slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
}

// stage puts entries into the index, whatever the files hold.
func (s *shadow) stage(ctx context.Context, entries map[string]entry) error {
	var input strings.Builder
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		input.WriteString(string(entries[path]) + "\t" + path + "\x00")
	}
	return s.withInput(input.String()).run(ctx, "update-index", "--add", "--replace", "-z", "--index-info")
}

// entry is a file's mode and object, as in "100644 e69de29…". A file that is absent has zeros.
type entry string

func (e entry) isAbsent() bool  { return strings.HasPrefix(string(e), "000000 ") }
func (e entry) isGitlink() bool { return strings.HasPrefix(string(e), gitlinkMode) }

// change is how one path differs between two states.
type change struct {
	Before entry `json:"before"`
	After  entry `json:"after"`
}

// changes runs one of git's diff commands, and returns what it found by path.
func (g git) changes(ctx context.Context, command string, args ...string) (map[string]change, error) {
	g.maxOutput = maxListing
	records, err := g.records(ctx, append([]string{command, "-r", "-z", "--raw", "--no-abbrev"}, args...)...)
	if err != nil {
		return nil, err
	}
	changes := map[string]change{}
	for pair := range slices.Chunk(records, 2) {
		f := strings.Fields(pair[0][1:]) // ":MODE MODE OBJECT OBJECT STATUS"
		changes[pair[1]] = change{entry(f[0] + " " + f[2]), entry(f[1] + " " + f[3])}
	}
	return changes, nil
}

// indexSurvey is what an index holds besides plain files.
type indexSurvey struct {
	conflicts  []string
	submodules []string
	// sparse is set if git was told to skip some files.
	sparse bool
}

// surveyIndex also clears the flags that tell git to overlook a file's changes, which are
// work like any other. A file that a sparse checkout leaves out keeps its flag.
func (s *shadow) surveyIndex(ctx context.Context) (indexSurvey, error) {
	var survey indexSurvey
	g := s.git
	g.maxOutput = maxListing
	entries, err := g.records(ctx, "ls-files", "-z", "--stage", "-v")
	if err != nil {
		return survey, err
	}
	var assumed, skipped []string
	for _, line := range entries { // "TAG MODE OBJECT STAGE\tPATH"
		about, path, _ := strings.Cut(line, "\t")
		if !strings.HasSuffix(about, " 0") {
			survey.conflicts = append(survey.conflicts, path)
			continue
		}
		tag := about[0]
		if entry(about[2:]).isGitlink() {
			survey.submodules = append(survey.submodules, path+"/")
		}
		if tag == 'h' || tag == 's' {
			assumed = append(assumed, path)
		}
		if tag == 'S' || tag == 's' {
			if survey.sparse = true; exists(filepath.Join(s.dir, path)) {
				skipped = append(skipped, path)
			}
		}
	}
	survey.conflicts = slices.Compact(survey.conflicts)
	if err := s.updateIndex(ctx, assumed, "--no-assume-unchanged"); err != nil {
		return survey, err
	}
	return survey, s.updateIndex(ctx, skipped, "--no-skip-worktree")
}
