package inherit

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// keepUnused is how long a copy stays after the last start of a job that used it.
const keepUnused = 30 * 24 * time.Hour

// bundle is the content of a folder, by path.
type bundle map[string]entry

// entry is a file, or a link if Link is set.
type entry struct {
	Data       []byte
	Executable bool
	Link       string
}

// lay returns a folder in store with the bundle's content. It is named after that content, so nothing
// changes under a running job. Calls for one store must take turns.
func (b bundle) lay(store string) (string, error) {
	content, _ := json.Marshal(b) // it holds only plain values
	dir := filepath.Join(store, fmt.Sprintf("%.10x", sha256.Sum256(content)))
	err := os.MkdirAll(dir, 0o700)
	for name, file := range b {
		if err == nil {
			err = file.put(filepath.Join(dir, name))
		}
	}
	if err = errors.Join(err, os.Chtimes(dir, time.Time{}, time.Now())); err != nil {
		return "", fmt.Errorf("copy what the job inherits: %w", err)
	}
	sweep(store)
	return dir, nil
}

// put also mends what a crash has cut short, or someone has changed.
func (e entry) put(path string) error {
	if e.isAt(path) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path)); err != nil {
		return err
	}
	if e.Link != "" {
		return os.Symlink(e.Link, path)
	}
	return os.WriteFile(path, e.Data, e.mode())
}

func (e entry) mode() os.FileMode {
	if e.Executable {
		return 0o700
	}
	return 0o600
}

func (e entry) isAt(path string) bool {
	if e.Link != "" {
		target, _ := os.Readlink(path)
		return target == e.Link
	}
	if info, err := os.Lstat(path); err != nil || info.Mode() != e.mode() {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && bytes.Equal(data, e.Data)
}

// sweep removes the copies that no job uses any more. What it cannot remove is tried again next time.
func sweep(store string) {
	copies, _ := os.ReadDir(store)
	for _, old := range copies {
		if info, err := old.Info(); err != nil || time.Since(info.ModTime()) < keepUnused {
			continue
		}
		dir := filepath.Join(store, old.Name())
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			// Codex resumes a session only by the path that it was saved under.
			if file.Name() != sessionsFolder {
				_ = os.RemoveAll(filepath.Join(dir, file.Name()))
			}
		}
		_ = os.Remove(dir)
	}
}
