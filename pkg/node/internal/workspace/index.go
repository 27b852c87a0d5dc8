package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

// loadIndex starts from the real index, which knows what is unchanged, what was
// staged despite .gitignore, and what a sparse checkout leaves out. Without one it
// starts from the given commit, if any.
func (s *shadow) loadIndex(ctx context.Context, gitDir, commit string) error {
	err := withRoots(gitDir, s.gitDir, func(from, to *os.Root) error {
		shared, _ := fs.Glob(from.FS(), "sharedindex.*") // the pattern is well formed
		for _, name := range append(shared, "index") {
			if err := copyFile(from, to, name, fleeting); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case commit == "":
		return nil
	default:
		return s.run(ctx, "read-tree", commit)
	}
}

// saveIndex makes `git status` in the worktree agree with a commit of the snapshot.
func (s *shadow) saveIndex(gitDir string) error {
	return withRoots(s.gitDir, gitDir, func(from, to *os.Root) error { return copyFile(from, to, "index", durable) })
}

func withRoots(fromDir, toDir string, use func(from, to *os.Root) error) error {
	from, err := os.OpenRoot(fromDir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(toDir)
	if err != nil {
		return err
	}
	defer to.Close()
	return use(from, to)
}

// lifetime says whether a copy must outlast a crash.
type lifetime bool

const (
	durable  lifetime = true
	fleeting lifetime = false
)

// copyFile replaces the file in one step. It keeps the modification time, by which
// git tells whether a file may have changed in the instant that it was indexed.
func copyFile(from, to *os.Root, name string, life lifetime) error {
	source, info, err := openRegular(from, name)
	if err != nil {
		return err
	}
	defer source.Close()
	temp := name + ".firefly"
	if err := to.RemoveAll(temp); err != nil {
		return err
	}
	target, err := to.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	if _, err = io.Copy(target, source); err == nil && life == durable {
		err = target.Sync()
	}
	if err := errors.Join(err, target.Close(), to.Chtimes(temp, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	return to.Rename(temp, name)
}

// openRegular opens a file that an agent may have replaced with a link to
// somewhere else, or with a FIFO that would never answer.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", file.Name())
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// readStart returns at most limit bytes of a file that an agent may have written.
func readStart(root *os.Root, name string, limit int) (string, error) {
	file, _, err := openRegular(root, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)))
	return string(data), err
}

// readNote returns one of the short files in a git folder, or nothing.
func readNote(gitDir, name string) string {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return ""
	}
	defer root.Close()
	note, _ := readStart(root, name, 1<<10)
	return strings.TrimSpace(note)
}
