package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
)

// stage is how far a worktree has come. Each leads only to the next, except that
// one still being created may be cleaned.
type stage string

const (
	unmade   stage = ""
	creating stage = "creating"
	ready    stage = "ready"
	cleaning stage = "cleaning"
	cleaned  stage = "cleaned"
)

// record is what Firefly knew of a worktree before any agent ran in it. It lies
// outside everything that the agent's sandbox may write.
type record struct {
	Stage      stage      `json:"stage"`
	Branch     string     `json:"branch"`
	Repository repository `json:"repository"`
	// GitDir is the worktree's own folder in the repository.
	GitDir string `json:"git_dir"`
	// Tip is the commit at which the branch may be deleted, while it is being made
	// or cleaned.
	Tip string `json:"tip,omitempty"`
	// MergedElsewhere is the last commit that the controller merged on its own machine.
	MergedElsewhere string `json:"merged_elsewhere,omitempty"`
}

func (a Area) recordFile(id string) string { return filepath.Join(a.dir, "worktrees", id+".json") }

func (a Area) loadRecord(id string) (record, error) {
	var r record
	data, err := os.ReadFile(a.recordFile(id))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("read %s: %w", a.recordFile(id), err)
	}
	return r, nil
}

func (a Area) saveRecord(id string, r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(a.recordFile(id)), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(a.recordFile(id), data)
}
