package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// shadow is a short-lived repository that shares the real one's objects and nothing
// that names a program. Listing what to turn off in the real one would miss the
// next key that git adds; here only what is listed is on.
type shadow struct {
	git
	gitDir string
}

// objectMode says where a shadow's new objects go.
type objectMode bool

const (
	keepObjects    objectMode = true
	discardObjects objectMode = false
)

// newShadow returns a shadow of repo over the files in workTree. With the zero
// repo it starts with no objects.
func (m *Manager) newShadow(ctx context.Context, repo repository, workTree string, mode objectMode) (*shadow, error) {
	g, err := m.git(ctx, workTree)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(m.scratch, 0o700); err != nil {
		return nil, err
	}
	gitDir, err := os.MkdirTemp(m.scratch, "git")
	if err != nil {
		return nil, err
	}
	g = g.withConfig(repo.Settings).withConfig(repo.safeFilters()).withEnv(repo.committer()).withEnv(userenv.Vars{
		"GIT_DIR": gitDir, "GIT_WORK_TREE": workTree, "GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
	}).withConfig(map[string]string{"core.splitIndex": "false"})
	if mode == keepObjects {
		g = g.withConfig(map[string]string{"core.fsync": "committed", "core.fsyncMethod": "batch"})
	}
	s := &shadow{git: g, gitDir: gitDir}
	if err := s.layOut(repo, mode); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *shadow) layOut(repo repository, mode objectMode) error {
	in := func(name string) string { return filepath.Join(s.gitDir, name) }
	common := func(name string) string { return filepath.Join(repo.CommonDir, name) }
	config := fmt.Sprintf("[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = %q\n", cmp.Or(repo.ObjectFormat, "sha1"))
	err := errors.Join(
		os.WriteFile(in("HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(in("config"), []byte(config), 0o600),
		os.Mkdir(in("refs"), 0o700),
	)
	if repo.CommonDir == "" {
		return errors.Join(err, os.Mkdir(in("objects"), 0o700))
	}
	err = errors.Join(err, os.Symlink(common("info"), in("info")), os.Symlink(common("shallow"), in("shallow")))
	if mode == discardObjects {
		return errors.Join(err,
			os.MkdirAll(in("objects/info"), 0o700),
			os.WriteFile(in("objects/info/alternates"), []byte(common("objects")+"\n"), 0o600))
	}
	if storage := cmp.Or(repo.Settings["lfs.storage"], "lfs"); !filepath.IsAbs(storage) {
		s.git = s.withConfig(map[string]string{"lfs.storage": common(storage)})
	}
	return errors.Join(err, os.Symlink(common("objects"), in("objects")))
}

// close removes the shadow. What it cannot, the helper's next start does.
func (s *shadow) close() { _ = os.RemoveAll(s.gitDir) }

// snapshot is a work tree's files as a git tree.
type snapshot struct {
	tree string
	// nested are repositories that the agent made or cloned, which a tree cannot hold.
	nested []string
}

// snapshot stages everything below dir, as `git add --all` would. That command
// looks into submodules by running git there, under their own configuration.
func (s *shadow) snapshot(ctx context.Context, dir string) (snapshot, error) {
	var snap snapshot
	changes, err := s.records(ctx, "diff-files", "-z", "--name-status", "--ignore-submodules=dirty", "--", dir)
	if err != nil {
		return snap, err
	}
	var deleted, present []string
	for change := range slices.Chunk(changes, 2) {
		if status, path := change[0], change[1]; status == "D" {
			deleted = append(deleted, path)
		} else {
			present = append(present, path)
		}
	}
	// Deletions go first, since a file that became a folder hides what is in it.
	if err := s.updateIndex(ctx, deleted, "--force-remove"); err != nil {
		return snap, err
	}
	untracked, err := s.records(ctx, "ls-files", "-z", "--others", "--exclude-standard", "--", dir)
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
	// A partial clone lacks the files outside its sparse checkout.
	snap.tree, err = s.line(ctx, "write-tree", "--missing-ok")
	return snap, err
}

func (s *shadow) updateIndex(ctx context.Context, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	return s.withInput(strings.Join(paths, "\x00")+"\x00").run(ctx, slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
}

// submodules lists the submodules that have been checked out.
func (s *shadow) submodules(ctx context.Context) ([]string, error) {
	entries, err := s.records(ctx, "ls-files", "-z", "--stage")
	var paths []string
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		if strings.HasPrefix(entry, "160000 ") && exists(filepath.Join(s.dir, path, ".git")) {
			paths = append(paths, path+"/")
		}
	}
	return paths, err
}

func (s *shadow) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	// git refuses a message with a NUL in it.
	return s.withInput(strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n").line(ctx, args...)
}

// mergeTrees merges two commits without touching any file.
func (s *shadow) mergeTrees(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	records, err := s.records(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	switch {
	case err == nil:
		return records[0], nil, nil
	case subprocess.ExitedWith(err, 1) && len(records) > 1:
		return "", records[1:], nil
	case subprocess.ExitedWith(err, 1) && len(records) == 1:
		return "", []string{"a folder that both sides renamed"}, nil
	default:
		return "", nil, err
	}
}
