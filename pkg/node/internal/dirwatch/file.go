package dirwatch

import (
	"os"

	"golang.org/x/sys/unix"
)

// AddFile is [Watcher.Add] for a file that is appended to.
func (w *Watcher) AddFile(key, path string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	descriptor, err := unix.InotifyAddWatch(w.fd, path, unix.IN_MODIFY|unix.IN_DONT_FOLLOW)
	if err != nil {
		return &os.PathError{Op: "watch", Path: path, Err: err}
	}
	w.keys[int32(descriptor)] = key
	return nil
}
