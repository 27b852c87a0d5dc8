package workspace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// land moves the checkout forward to a commit, or changes nothing.
//
// `git merge` changes the files first and the branch second, so a commit of the user's in
// between leaves the files staged. Here the branch is locked before any file is touched.
func (t target) land(ctx context.Context, commit, reason string) error {
	if err := t.checkIdle(ctx); err != nil {
		return err
	}
	moved := false
	err := t.git.transact(ctx, reason, fmt.Sprintf("update HEAD %s %s\nupdate ORIG_HEAD %[2]s\n", commit, t.head), func() error {
		if branch, err := t.git.currentBranch(ctx); err != nil || branch != t.branch {
			return cmp.Or(err, fmt.Errorf("it left %s meanwhile; try again", t.branch))
		}
		err := t.git.moveFiles(ctx, t.head, commit)
		moved = err == nil
		return err
	})
	if err != nil && moved {
		return errors.Join(err, t.git.moveFiles(ctx, commit, t.head))
	}
	return err
}

// checkReady says what would keep [target.land] from moving the files.
func (t target) checkReady(ctx context.Context, commit string) error {
	if err := t.checkIdle(ctx); err != nil {
		return err
	}
	return t.git.moveFiles(ctx, t.head, commit, "--dry-run")
}

func (t target) checkIdle(ctx context.Context) error {
	gitDir, err := t.git.line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	if op := unfinished(gitDir); op != "" {
		return fmt.Errorf("%s is under way there; finish or abort it", op)
	}
	return nil
}

// transact locks the references that the updates name, and makes the updates only if
// whileLocked succeeds.
func (g git) transact(ctx context.Context, reason, updates string, whileLocked func() error) error {
	var refused error
	committed := false
	err := g.command("update-ref", "-m", reason, "--stdin").Converse(ctx, func(stdin io.WriteCloser, stdout io.ReadCloser) {
		answers := bufio.NewScanner(stdout)
		ask := func(before, step string) bool {
			_, err := io.WriteString(stdin, before+step+"\n")
			return err == nil && answers.Scan() && answers.Text() == step+": ok"
		}
		if ask("", "start") && ask(updates, "prepare") {
			refused = whileLocked()
			committed = refused == nil && ask("", "commit")
		}
	})
	switch {
	case committed:
		return nil
	case refused != nil:
		return refused
	default:
		return fmt.Errorf("its branch moved or was in use meanwhile; try again (%w)", cmp.Or(err, io.ErrUnexpectedEOF))
	}
}

// moveFiles changes a work tree and its index from one tree to another, and keeps the
// changes that they hold. It changes nothing if a file is in the way.
func (g git) moveFiles(ctx context.Context, from, to string, options ...string) error {
	blocking, err := g.untrackedInTheWay(ctx, from, to)
	if err != nil {
		return err
	}
	if len(blocking) > 0 {
		return fmt.Errorf("untracked or ignored files would be overwritten: %s; move them away", listed(blocking))
	}
	// A file that was only touched would count as changed. If this fails, so does the next step, with the reason.
	_ = g.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
	if err := g.run(ctx, slices.Concat([]string{"read-tree", "-m", "-u"}, options, []string{from, to})...); err != nil {
		return fmt.Errorf("%s Commit or stash what is in the way", complaint(err))
	}
	return nil
}

// untrackedInTheWay includes ignored files, which git would overwrite without a word.
func (g git) untrackedInTheWay(ctx context.Context, from, to string) ([]string, error) {
	added, err := g.changes(ctx, "diff-tree", "--diff-filter=AT", from, to)
	if err != nil {
		return nil, err
	}
	var taken, blocking []string
	for path, c := range added {
		if occupant := occupantOf(g.dir, path); occupant != "" && !c.After.isGitlink() {
			taken = append(taken, occupant)
		}
	}
	const pathsPerCommand = 200
	for paths := range slices.Chunk(distinct(taken...), pathsPerCommand) {
		untracked, err := g.records(ctx, append([]string{"ls-files", "-z", "--others", "--"}, paths...)...)
		if err != nil {
			return nil, err
		}
		blocking = append(blocking, untracked...)
	}
	slices.Sort(blocking)
	return blocking, nil
}

// occupantOf returns what lies at a path below top, or lies where one of its folders must.
func occupantOf(top, path string) string {
	var prefix string
	for name := range strings.SplitSeq(path, "/") {
		prefix = filepath.Join(prefix, name)
		if info, err := os.Lstat(filepath.Join(top, prefix)); err != nil {
			return ""
		} else if !info.IsDir() {
			break
		}
	}
	return prefix
}
