package workspace

import (
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// git trusts a file's size and times only if the file is older than the index, in whole seconds. It reads
// every other file, at each command. After a checkout that is most of them.

// vouchForIndex says that, at a time, git would have noticed every change by size and times alone.
func vouchForIndex(gitDir string, at time.Time) {
	const tick = 20 * time.Millisecond // by which the clock that stamps files may lag
	if root, err := os.OpenRoot(gitDir); err == nil {
		defer root.Close()
		_ = root.Chtimes("index", time.Time{}, at.Add(-tick)) // if this fails, git is only slower
	}
}

// vouchExcept is [vouchForIndex] after a comparison of the whole work tree that began at a time, and found these
// files changed. It does nothing if the times of one of them could pass for those in the index.
func (s *shadow) vouchExcept(changed []string, began time.Time) {
	index, err := os.Stat(filepath.Join(s.gitDir, "index"))
	if err != nil {
		return
	}
	for _, path := range changed {
		var file syscall.Stat_t
		if syscall.Lstat(filepath.Join(s.dir, path), &file) != nil || int64(min(file.Mtim.Sec, file.Ctim.Sec)) <= index.ModTime().Unix() { //nolint:unconvert // its type depends on the architecture
			return
		}
	}
	vouchForIndex(s.gitDir, began)
}
