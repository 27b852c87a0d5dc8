package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/project"
)

// changedBy returns the paths that a diff of the work shows. A file that was renamed has both its names.
func (i *inspection) changedBy(ctx context.Context, done work) ([]string, error) {
	start, err := i.combine(ctx, done.bases)
	if err != nil {
		return nil, err
	}
	if start == "" { // the agent has begun a history of its own
		start = i.w.ws.Base
	}
	changes, err := i.changes(ctx, "diff-tree", start, done.commit)
	return slices.Sorted(maps.Keys(changes)), err
}

// protectedAmong says which of the changed paths were not to be changed, if any.
func protectedAmong(patterns, changed []string) string {
	breached := slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return !project.Protects(patterns, path) })
	if len(breached) == 0 {
		return ""
	}
	return fmt.Sprintf("protected paths were changed: %s. No file that matches %s may be added, changed or deleted; undo those changes",
		listed(breached), strings.Join(patterns, " or "))
}

// A folder that is no worktree has the user's own uncommitted changes too, and a step's workspace has those
// of earlier steps. So there the protected files are compared with a note of how the agent found them.
func (a Area) protectedFile(id string) string { return filepath.Join(a.dir, "protected", id+".json") }

func (a Area) noteProtected(ws nodeproto.Workspace, id string, patterns []string) error {
	if err := checkID(id); err != nil || len(patterns) == 0 || exists(a.protectedFile(id)) {
		return err
	}
	digests, err := digestsIn(a.top(ws), relative(a.top(ws), ws.Dir), patterns)
	if err != nil {
		return err
	}
	return saveJSON(a.protectedFile(id), digests)
}

func (a Area) protectedInFolder(ws nodeproto.Workspace, id string, patterns []string) (obstacle string, _ error) {
	if err := cmp.Or(checkID(ws.ID), checkID(id)); err != nil || len(patterns) == 0 {
		return "", err
	}
	before, err := loadJSON[map[string]string](a.protectedFile(id))
	if err != nil {
		return "", err
	}
	after, err := digestsIn(a.top(ws), relative(a.top(ws), ws.Dir), patterns)
	paths := distinct(slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))...)
	return protectedAmong(patterns, slices.DeleteFunc(paths, func(path string) bool { return before[path] == after[path] })), err
}

// toolFolders fill up when tests run or dependencies are fetched.
var toolFolders = []string{".git", "node_modules", "__pycache__", ".pytest_cache", ".venv"}

// digestsIn hashes the files below dir that the patterns match.
func digestsIn(top, dir string, patterns []string) (map[string]string, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	digests := map[string]string{}
	return digests, fs.WalkDir(root.FS(), dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // what cannot be read has no digest, and so differs from what could
		case entry.IsDir() && slices.Contains(toolFolders, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && project.Protects(patterns, path):
			digests[strings.ToValidUTF8(path, "?")] = digestOf(root, path)
		}
		return nil //nolint:nilerr // see the first case
	})
}

func digestOf(root *os.Root, path string) string {
	if target, err := root.Readlink(path); err == nil {
		return "link to " + target
	}
	file, _, err := openRegular(root, path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
