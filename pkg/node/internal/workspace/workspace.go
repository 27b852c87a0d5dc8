// Package workspace makes, commits, compares, merges and removes the places that
// agents work in.
//
// An agent can write anywhere in its workspace, and in parts of the repository
// behind it. So git never takes its configuration from there: it handles an
// agent's files through a [shadow] repository, and it never runs a hook.
//
// Every operation can be repeated after a crash. A worktree's [record] is written
// before each step that cannot be undone, and tells the next call what is left to do.
package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/keylock"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Manager handles one machine's workspaces. It is safe for concurrent use.
type Manager struct {
	source  *userenv.Source
	scratch string
	locks   keylock.Locks
}

// NewManager returns a manager that keeps short-lived files in scratch, and
// removes any that a crash left there.
func NewManager(source *userenv.Source, scratch string) (*Manager, error) {
	if err := os.RemoveAll(scratch); err != nil {
		return nil, err
	}
	return &Manager{source: source, scratch: scratch}, nil
}

// Area is one controller's workspaces.
type Area struct {
	*Manager
	dir string
}

// Area returns the workspaces kept under dir, which must be canonical.
func (m *Manager) Area(dir string) Area { return Area{m, dir} }

// folder is the top of the private folder or worktree made for an ID.
func (a Area) folder(id string) string { return filepath.Join(a.dir, "work", id) }

// top is where a workspace's tree of files begins. Dir may lie below it.
func (a Area) top(ws nodeproto.Workspace) string {
	switch {
	case ws.Kind != nodeproto.Directory:
		return a.folder(ws.ID)
	case ws.Checkout != "":
		return ws.Checkout
	default:
		return ws.Dir
	}
}

// lock takes turns among the worktrees of a checkout, since they compete for
// branch names and are merged into the same place.
func (a Area) lock(ctx context.Context, ws nodeproto.Workspace) (unlock func(), err error) {
	if err := checkID(ws.ID); err != nil {
		return nil, err
	}
	if ws.Kind == nodeproto.Worktree {
		return a.locks.Lock(ctx, ws.Checkout)
	}
	return a.locks.Lock(ctx, a.folder(ws.ID))
}

// checkID keeps an ID to what is the same as a file's name and as a branch's.
func checkID(id string) error {
	if id == "" || slug(id) != id {
		return api.Errorf(api.CodeInvalidRequest, "%q cannot identify a workspace", id)
	}
	return nil
}

// relative is the way from dir to a path within it.
func relative(dir, path string) string {
	return filepath.Clean("./" + strings.TrimPrefix(path, dir))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
