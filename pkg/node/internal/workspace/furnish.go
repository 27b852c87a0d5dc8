package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
)

// includeFile names, as .gitignore does, the ignored files that each worktree needs.
const includeFile = ".worktreeinclude"

// Furnish readies a workspace that no agent has been in.
func (a Area) Furnish(ctx context.Context, request nodeproto.FurnishRequest) error {
	ws := request.Workspace
	unlock, err := a.lock(ctx, ws)
	if err != nil {
		return err
	}
	defer unlock()
	if ws.Kind != nodeproto.Worktree || request.Step != "" {
		return a.noteProtected(ws, cmp.Or(request.Step, ws.ID), request.Protect)
	}
	w, err := a.readyWorktree(ws)
	if err != nil {
		return err
	}
	if w.Included, err = w.furnish(ctx, request.Furnishings, request.Included); err != nil {
		return err
	}
	return w.save()
}

// furnish is sent the included files if the checkout that has them is on another machine.
func (w *worktree) furnish(ctx context.Context, wanted nodeproto.Furnishings, sent []nodeproto.IncludedFile) (included []string, _ error) {
	g, err := w.area.checkoutGit(ctx, w.Repository)
	if err != nil {
		return nil, err
	}
	if wanted.Submodules {
		inside := w.area.withCredentials(ctx, g)
		inside.dir = w.top
		delete(inside.env, "GIT_LITERAL_PATHSPECS")
		if err := inside.run(ctx, "submodule", "--quiet", "update", "--init", "--recursive", "--checkout"); err != nil {
			return nil, err
		}
	}
	if len(sent) > 0 {
		return writeIncluded(w.top, sent)
	}
	if !wanted.Include || !exists(filepath.Join(w.ws.Checkout, includeFile)) {
		return nil, nil
	}
	if included, err = g.includedFiles(ctx); err != nil {
		return nil, err
	}
	err = withRoots(w.ws.Checkout, w.top, func(from, to *os.Root) (err error) {
		for _, path := range included {
			err = errors.Join(err, copyIn(from, to, path))
		}
		return err
	})
	if err != nil {
		return nil, notCopied(err)
	}
	return included, nil
}

func notCopied(cause error) error {
	return api.Errorf(api.CodeSetupFailed, "a file that %s names cannot be copied: %v", includeFile, cause)
}

// writeIncluded leaves out a file if something is in its place.
func writeIncluded(top string, files []nodeproto.IncludedFile) (paths []string, _ error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, file := range files {
		paths = append(paths, file.Path)
		if _, vacancy := root.Lstat(file.Path); !errors.Is(vacancy, fs.ErrNotExist) {
			continue
		}
		if err = root.MkdirAll(filepath.Dir(file.Path), 0o777); err == nil && file.Mode.IsRegular() {
			err = root.WriteFile(file.Path, file.Data, file.Mode.Perm())
		} else if err == nil {
			err = root.Symlink(string(file.Data), file.Path)
		}
		if err != nil {
			return nil, notCopied(err)
		}
	}
	return paths, nil
}

// includedFiles returns the files of a checkout that git ignores, and that its include file names.
func (g git) includedFiles(ctx context.Context) ([]string, error) {
	named, err := g.output(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+includeFile)
	if err != nil || named == "" {
		return nil, err
	}
	// This command refuses literal paths, and would take a leading colon for a pattern's.
	g = g.withEnv(nil).withInput("./" + strings.ReplaceAll(strings.TrimSuffix(named, "\x00"), "\x00", "\x00./") + "\x00")
	delete(g.env, "GIT_LITERAL_PATHSPECS")
	ignored, err := g.records(ctx, "check-ignore", "-z", "--stdin")
	if subprocess.ExitedWith(err, 1) {
		return nil, nil
	}
	for i, path := range ignored {
		ignored[i] = strings.TrimPrefix(path, "./")
	}
	return ignored, err
}

// copyIn copies a file or a link, unless something is in its place.
func copyIn(from, to *os.Root, path string) error {
	info, err := from.Lstat(path)
	if _, vacancy := to.Lstat(path); err != nil || !errors.Is(vacancy, fs.ErrNotExist) {
		return err
	}
	if err := to.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		return copyFile(from, to, path, durable)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := from.Readlink(path)
		return errors.Join(err, to.Symlink(target, path))
	}
	return nil
}
