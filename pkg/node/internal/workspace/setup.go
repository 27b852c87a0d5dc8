package workspace

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// setupWork is what a setup command or a check left in a worktree, apart from ignored
// files. For as long as it stays the same, it is nobody's work.
type setupWork struct {
	// Files has the state that setup left each file in. The paths are bytes, which JSON
	// would change if they were keys.
	Files []setupFile `json:"files,omitempty"`
	// Folders has the fingerprints of the submodules and other repositories.
	Folders map[string]string `json:"folders,omitempty"`

	// included are files that must never be added, whatever they hold.
	included []string
}

type setupFile struct {
	Path  []byte `json:"path"`
	Entry entry  `json:"entry"`
}

// among returns the changes that lead to the state in which setup left a file.
func (s setupWork) among(changes map[string]change) map[string]change {
	found := map[string]change{}
	for _, file := range s.Files {
		if c := changes[string(file.Path)]; c.After == file.Entry {
			found[string(file.Path)] = c
		}
	}
	for _, path := range s.included {
		if c := changes[path]; c.Before.isAbsent() {
			found[path] = c
		}
	}
	return found
}

func (s setupWork) isEmpty() bool { return len(s.Files)+len(s.included) == 0 }

func (w *worktree) setupFile() string { return filepath.Join(w.area.dir, "setups", w.ws.ID+".json") }

// NoteSetup records whatever is new in a worktree as made by setup.
func (a Area) NoteSetup(ctx context.Context, ws nodeproto.Workspace) (transport.None, error) {
	return transport.None{}, a.withInspection(ctx, ws, discardObjects, func(i *inspection) error {
		if i.gone {
			return checkUnmoved(i.w.top)
		}
		// An earlier try's files have been left out of the snapshot.
		if err := os.RemoveAll(i.w.setupFile()); err != nil {
			return err
		}
		all, err := i.snapshot(ctx, ".")
		if err != nil {
			return err
		}
		changes, err := i.changes(ctx, "diff-tree", i.origin, all.tree)
		if err != nil {
			return err
		}
		made := setupWork{Folders: map[string]string{}}
		for path, c := range changes {
			made.Files = append(made.Files, setupFile{[]byte(path), c.After})
		}
		for _, path := range slices.Concat(i.index.submodules, all.nested) {
			made.Folders[path] = i.inspectInner(ctx, path).fingerprint
		}
		return saveJSON(i.w.setupFile(), made)
	})
}

// leaveOutSetup takes out of the snapshot the uncommitted changes that setup made.
func (i *inspection) leaveOutSetup(ctx context.Context) (err error) {
	i.setup, err = loadJSON[setupWork](i.w.setupFile())
	if i.setup.included = i.w.Included; err != nil || i.setup.isEmpty() {
		return err
	}
	// What was taken lacks the files of setup's that the origin may have.
	taken, err := i.takenTree(ctx)
	if err != nil {
		return err
	}
	for _, start := range append([]string{i.origin}, taken...) {
		changes, err := i.changes(ctx, "diff-tree", start, i.folder.tree)
		if err != nil {
			return err
		}
		if err := i.undo(ctx, i.setup.among(changes)); err != nil {
			return err
		}
	}
	return nil
}

// takeOutCommittedSetup undoes, in the snapshot, the changes of setup's that the agent has
// committed in this attempt, as `git add --all` makes it do. It returns their paths.
func (i *inspection) takeOutCommittedSetup(ctx context.Context) ([]string, error) {
	if i.setup.isEmpty() {
		return nil, nil
	}
	settled, err := i.commit(ctx, cmp.Or(i.w.Settled, i.w.ws.Base))
	if settled == "" {
		return nil, err
	}
	recent, err := i.changes(ctx, "diff-tree", settled, i.folder.tree)
	if recent = i.setup.among(recent); err != nil || len(recent) == 0 {
		return nil, err
	}
	// The same change may have come in with someone else's commits.
	bases, err := i.basesOf(ctx, i.origin)
	if err != nil {
		return nil, err
	}
	start, err := i.combine(ctx, bases)
	if start == "" {
		return nil, err
	}
	own, err := i.changes(ctx, "diff-tree", start, i.folder.tree)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(own, func(path string, _ change) bool { return recent[path] == change{} })
	return slices.Sorted(maps.Keys(own)), i.undo(ctx, own)
}

// undo reverses changes in the snapshot, and leaves the files as they are.
func (i *inspection) undo(ctx context.Context, changes map[string]change) (err error) {
	if len(changes) == 0 {
		return nil
	}
	before := map[string]entry{}
	for path, c := range changes {
		before[path] = c.Before
	}
	if err := i.stage(ctx, before); err != nil {
		return err
	}
	i.folder.tree, err = i.writeTree(ctx)
	return err
}
