package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// idle is the state in which a whole inspection last found nothing to do and nothing to say.
// Most steps of a workflow change no file. While that state lasts, their commits take two
// runs of git in place of fifteen. On any doubt, the worktree is inspected.
type idle struct {
	Fingerprint string          `json:"fingerprint"`
	Size        *api.ChangeSize `json:"size"`
}

// isAt reports whether the branch is known to be at a commit without asking git. A reference
// that has a file of its own overrides a packed one.
func (w *worktree) isAt(commit string) bool {
	return commit != "" && readNote(w.Repository.CommonDir, heads+w.Branch) == commit
}

// fingerprint covers what a commit depends on, apart from the folder's files. It is empty
// unless the worktree is on its branch, and that is where Firefly left it.
func (w *worktree) fingerprint() string {
	if w.isGone() || !w.isAt(w.Settled) || readNote(w.GitDir, "HEAD") != "ref: "+heads+w.Branch || unfinished(w.GitDir) != "" {
		return ""
	}
	sum, known := sha256.New(), w.record
	known.Idle = idle{}
	err := errors.Join(
		json.NewEncoder(sum).Encode(known),
		copyAll(sum, w.GitDir, "index", "logs/HEAD"),
		copyAll(sum, w.Repository.CommonDir, "logs/"+heads+w.Branch, "logs/refs/stash"),
	)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// copyAll writes out those of the files that exist, each with its name and size.
func copyAll(to io.Writer, dir string, names ...string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		file, info, err := openRegular(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if _, err = fmt.Fprintln(to, name, info.Size()); err == nil {
			_, err = io.Copy(to, file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// isIdle reports whether a worktree with this fingerprint is still in its [idle] state.
func (w *worktree) isIdle(ctx context.Context, fingerprint string) bool {
	if fingerprint == "" || fingerprint != w.Idle.Fingerprint {
		return false
	}
	s, err := w.area.newShadow(ctx, w.Repository, w.top, keepObjects)
	if err != nil {
		return false
	}
	defer s.close()
	if s.loadIndex(ctx, w.GitDir, w.Settled) != nil {
		return false
	}
	var (
		asking    errgroup.Group
		modified  map[string]change
		untracked []string
	)
	began := time.Now()
	asking.Go(func() (err error) { modified, err = s.modified(ctx, "."); return err })
	asking.Go(func() (err error) { untracked, err = s.untracked(ctx, "."); return err })
	// The user may have staged a change before the index was loaded.
	if asking.Wait() != nil || len(modified)+len(untracked) > 0 || w.fingerprint() != fingerprint {
		return false
	}
	vouchForIndex(w.GitDir, began)
	return true
}

// noteIdle follows a commit that began at the fingerprint.
func (i *inspection) noteIdle(fingerprint string, committed nodeproto.Committed) error {
	// What is in submodules, outside a sparse checkout or on other branches changes no fingerprint.
	covered := len(i.index.submodules) == 0 && !i.index.sparse && len(leftBehind(i.head.moves)) == 0
	quiet := len(committed.Warnings) == 0 && committed.Size != nil && i.w.Taken == taken{}
	if !covered || !quiet || fingerprint == "" || fingerprint == i.w.Idle.Fingerprint || fingerprint != i.w.fingerprint() {
		return nil
	}
	i.w.Idle = idle{fingerprint, committed.Size}
	return i.w.save()
}
