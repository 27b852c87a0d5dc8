package spool

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

const (
	// maxEntries bounds the listing of a folder that an agent has flooded.
	maxEntries = 1 << 16
	// maxOwnFile bounds a file that the helper wrote, whatever the limits were then.
	maxOwnFile = 64 << 20
)

var (
	// plainName is what an ID must be to become a file's name.
	plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	// orderedName sorts by its number, which has a fixed width.
	orderedName = regexp.MustCompile(`^\d{19}\.[A-Za-z0-9_-]{1,64}$`)
)

func ordered(seq int64, id string) string { return fmt.Sprintf("%019d.%s", seq, id) }

func idOf(name string) string {
	_, id, _ := strings.Cut(name, ".")
	return id
}

// after returns a name that sorts after all of names, even if the clock has gone back.
func after(names []string, id string) string {
	seq := time.Now().UnixNano()
	if len(names) > 0 {
		digits, _, _ := strings.Cut(names[len(names)-1], ".")
		last, _ := strconv.ParseInt(digits, 10, 64)
		seq = max(seq, last+1)
	}
	return ordered(seq, id)
}

// names lists a folder in order, without temporary files and whatever else a sandbox hides there.
func (s *Spool) names(dir string) ([]string, error) {
	folder, err := s.root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(maxEntries)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' }), nil
}

// queue lists a folder's ordered files with no gap. A listing may miss a file
// that arrives meanwhile and yet show a later one, which a second listing mends.
func (s *Spool) queue(dir string) ([]string, error) {
	unordered := func(name string) bool { return !orderedName.MatchString(name) }
	first, err := s.names(dir)
	if first = slices.DeleteFunc(first, unordered); err != nil || len(first) == 0 {
		return nil, err
	}
	second, err := s.names(dir)
	return slices.DeleteFunc(second, func(name string) bool { return unordered(name) || name > first[len(first)-1] }), err
}

// usage counts the files in dirs, and their bytes.
func (s *Spool) usage(dirs ...string) (files int, size int64, err error) {
	for _, dir := range dirs {
		names, err := s.names(dir)
		if err != nil {
			return 0, 0, err
		}
		for _, name := range names {
			if info, err := s.root.Lstat(path.Join(dir, name)); err == nil {
				files, size = files+1, size+info.Size()
			}
		}
	}
	return files, size, nil
}

// encode puts a text after its header's line, unescaped, so that a file's size does not depend on what the text says.
func encode(header any, text string) ([]byte, error) {
	line, err := json.Marshal(header)
	return append(append(line, '\n'), text...), err
}

func (s *Spool) read(name string, header any) (text string, err error) {
	return s.readUpTo(name, maxOwnFile, header)
}

// readUpTo takes only a regular file, and does not wait for a pipe's writer.
func (s *Spool) readUpTo(name string, limit int64, header any) (text string, err error) {
	file, err := s.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.Join(err, errors.New("it is not a regular file"))
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return "", err
	case int64(len(data)) > limit:
		return "", errors.New("it is larger than limits.spool_file")
	case !utf8.Valid(data):
		return "", errors.New("it is not UTF-8 text")
	}
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	return string(rest), json.Unmarshal(line, header)
}

// durability says whether a file must survive a power cut, or can be made again.
type durability bool

const (
	durable     durability = true
	replaceable durability = false
)

func (s *Spool) write(name string, header any, text string, keep durability) error {
	data, err := encode(header, text)
	if err != nil {
		return err
	}
	dir := path.Dir(name)
	temp := path.Join(dir, ".new-"+rand.Text())
	file, err := s.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil && keep {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = s.root.Rename(temp, name)
	}
	if err != nil {
		return errors.Join(err, s.root.Remove(temp))
	}
	if keep {
		return s.sync(dir)
	}
	return nil
}

func (s *Spool) sync(dir string) error {
	folder, err := s.root.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// lock takes turns at a folder, among goroutines and processes. A holder that dies lets go.
func (s *Spool) lock(dir string) (io.Closer, error) {
	folder, err := s.root.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}
