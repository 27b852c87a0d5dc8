package workspace

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/testing/assert"
)

// author is who wrote a file's content.
type author string

const (
	byAgent        author = "agent"
	byUser         author = "user"
	byUserOnBranch author = "user-on-branch"
	bySetup        author = "setup"
)

// files maps paths to their contents.
type files map[string]string

// changedFrom returns the paths that differ from before, with "" for those that are gone.
func (after files) changedFrom(before files) files {
	changed := files{}
	for _, side := range []files{before, after} {
		for path := range side {
			if after[path] != before[path] {
				changed[path] = after[path]
			}
		}
	}
	return changed
}

// ledger is a record of every content ever written, kept without Firefly's help. Each is
// one line that occurs nowhere else, so wherever it turns up its author is known.
type ledger struct {
	*fixture
	random  *rand.Rand
	authors map[string]author
	// chosen holds "PATH=CONTENT" for what the agent brought about on purpose other than by
	// writing, as with a revert. The content of a deleted file is empty.
	chosen map[string]bool
	blobs  map[string]string
}

func (l *ledger) newContent(by author) string {
	content := fmt.Sprintf("%s-%016x", by, l.random.Uint64())
	l.authors[content] = by
	return content
}

// try runs a script that may fail, as a random git command may, and returns its output.
func (l *ledger) try(dir, script string) (output string, ok bool) {
	cmd := exec.CommandContext(l.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(l.env.List(), "GIT_EDITOR=true")
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err == nil
}

// onDisk returns the files below dir, ignored or not.
func (l *ledger) onDisk(dir string) files {
	found := files{}
	assert.NoError(l.t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git" && entry.Type().IsRegular():
			content, err := os.ReadFile(filepath.Join(dir, path))
			found[path] = strings.TrimSpace(string(content))
			return err
		}
		return nil
	}))
	return found
}

// listing reads the files in the output of ls-tree or of ls-files --stage.
func (l *ledger) listing(dir, command string, objectField int) files {
	found := files{}
	out, _ := l.try(dir, command)
	for line := range strings.Lines(out) {
		about, path, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if id := strings.Fields(about)[objectField]; !strings.HasPrefix(about, "160000") {
			if l.blobs[id] == "" {
				l.blobs[id] = l.sh(dir, "git cat-file blob "+id)
			}
			found[path] = l.blobs[id]
		}
	}
	return found
}

func (l *ledger) inCommit(commit string) files {
	return l.listing(l.checkout, "git ls-tree -r "+commit, 2)
}

// history returns every line of every file that the revisions lead to.
func (l *ledger) history(dir, revisions string) string {
	return l.sh(dir, "git log -p -m --format= "+revisions+" --")
}
