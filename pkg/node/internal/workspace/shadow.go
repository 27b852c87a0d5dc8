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

	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// shadow is a short-lived repository that shares the real one's objects and nothing
// that names a program. Listing what to turn off in the real one would miss the
// next key that git adds; here only what is listed is on.
type shadow struct {
	git
	manager *Manager
	repo    repository
	gitDir  string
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
	g = g.withConfig(repo.Settings).withEnv(repo.committer()).withEnv(userenv.Vars{
		"GIT_DIR": gitDir, "GIT_WORK_TREE": workTree, "GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
	}).withConfig(map[string]string{"core.splitIndex": "false"})
	if mode == keepObjects {
		g = g.withConfig(map[string]string{"core.fsync": "committed", "core.fsyncMethod": "batch"})
	}
	s := &shadow{git: g, manager: m, repo: repo, gitDir: gitDir}
	if err := s.layOut(mode); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *shadow) layOut(mode objectMode) error {
	repo := s.repo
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

// fetchMissing gets the file contents that differ between two trees, which a partial
// clone may lack. Only the real repository knows where from.
func (s *shadow) fetchMissing(ctx context.Context, from, to string) error {
	if !s.repo.isPartial() {
		return nil
	}
	g, err := s.manager.gitIn(ctx, s.repo.CommonDir)
	if err != nil {
		return err
	}
	return s.seenFrom(g).run(ctx, "diff-tree", "-r", "--shortstat", from, to)
}

// seenFrom lets git in the real repository read the shadow's objects too.
func (s *shadow) seenFrom(g git) git {
	// The quotes keep a colon in the path from ending it.
	objects := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(s.gitDir, "objects")) + `"`
	return g.withEnv(userenv.Vars{"GIT_ALTERNATE_OBJECT_DIRECTORIES": objects})
}

func (s *shadow) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	return s.commitTreeWith(ctx, nil, tree, message, parents)
}

func (g git) commitTreeWith(ctx context.Context, flags []string, tree, message string, parents []string) (string, error) {
	args := slices.Concat([]string{"commit-tree"}, flags, []string{tree})
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	// git refuses a message with a NUL in it.
	return g.withInput(strings.TrimSpace(strings.ReplaceAll(message, "\x00", ""))+"\n").line(ctx, args...)
}
