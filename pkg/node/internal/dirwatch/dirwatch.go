// Package dirwatch tells when a file is renamed into a folder, which is how
// every complete file arrives. It costs nothing while nothing happens.
package dirwatch

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Watcher watches any number of folders with one inotify instance, of which an account has few.
type Watcher struct {
	fd   int
	file *os.File
	done chan struct{}

	mu   sync.Mutex
	keys map[int32]string
}

// Start returns a watcher that calls changed, on one goroutine, with the key of
// each folder that may have a new file. Close ends it.
func Start(changed func(key string)) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w; raise the sysctl fs.inotify.max_user_instances", err)
	}
	w := &Watcher{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), done: make(chan struct{}), keys: map[int32]string{}}
	go w.read(changed)
	return w, nil
}

// Add watches dir, until it is deleted or its key is removed. Adding it again changes nothing.
func (w *Watcher) Add(key, dir string) error {
	return w.watch(key, dir, unix.IN_MOVED_TO|unix.IN_ONLYDIR)
}

// AddFile is [Watcher.Add] for a file that is appended to.
func (w *Watcher) AddFile(key, path string) error { return w.watch(key, path, unix.IN_MODIFY) }

func (w *Watcher) watch(key, path string, events uint32) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	descriptor, err := unix.InotifyAddWatch(w.fd, path, events|unix.IN_DONT_FOLLOW)
	if err != nil {
		return &os.PathError{Op: "watch", Path: path, Err: err}
	}
	w.keys[int32(descriptor)] = key
	return nil
}

// Remove stops watching the folders with this key.
func (w *Watcher) Remove(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for descriptor, known := range w.keys {
		if known == key {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(descriptor)) // fails only if the folder has gone
			delete(w.keys, descriptor)
		}
	}
}

// Close returns once changed will not be called again.
func (w *Watcher) Close() error {
	err := w.file.Close()
	<-w.done
	return err
}

func (w *Watcher) read(changed func(key string)) {
	defer close(w.done)
	buffer := make([]byte, 16<<10)
	for {
		n, err := w.file.Read(buffer)
		if err != nil {
			return
		}
		// An event is its descriptor, mask, cookie and the length of the name that follows.
		for events := buffer[:n]; len(events) >= unix.SizeofInotifyEvent; {
			for _, key := range w.keysOf(int32(binary.NativeEndian.Uint32(events))) {
				changed(key)
			}
			events = events[unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:]):]
		}
	}
}

// keysOf gives every key for the descriptor -1, which says that events were dropped.
func (w *Watcher) keysOf(descriptor int32) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if descriptor < 0 {
		return slices.Collect(maps.Values(w.keys))
	}
	if key, ok := w.keys[descriptor]; ok {
		return []string{key}
	}
	return nil
}
