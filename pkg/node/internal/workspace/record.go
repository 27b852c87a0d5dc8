package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// stage is how far a worktree has come. Each leads to the next, except that one may be
// cleaned at any stage, and is restored only if its folder has gone.
type stage string

const (
	unmade    stage = ""
	creating  stage = "creating"
	ready     stage = "ready"
	restoring stage = "restoring"
	cleaning  stage = "cleaning"
	cleaned   stage = "cleaned"
)

// record is what Firefly knows of a worktree. It lies outside everything that the
// agent's sandbox may write.
type record struct {
	// Workspace is missing from the first version of the record.
	Workspace nodeproto.Workspace `json:"workspace,omitzero"`
	Stage     stage               `json:"stage"`
	Branch    string              `json:"branch"`
	// Repository is as it was before any agent ran.
	Repository repository `json:"repository"`
	// GitDir is the worktree's own folder in the repository.
	GitDir string `json:"git_dir"`
	// Tip is the commit at which the branch may be deleted, while it is being made
	// or cleaned.
	Tip string `json:"tip,omitempty"`
	// MergedElsewhere is the last commit that landed, or that the controller merged on its own machine.
	MergedElsewhere string `json:"merged_elsewhere,omitempty"`
	// MergedAs is the commit that a fork's work became in the worktree that it was forked from.
	MergedAs string `json:"merged_as,omitempty"`
	// FarForks has that commit for each fork that was on another machine, by the fork's ID.
	FarForks map[string]string `json:"far_forks,omitempty"`
	// Settled is where Firefly last left the branch, and Bases are the bases that it had
	// then. Both stay true when the references that told whose commits are whose have gone.
	Settled string   `json:"settled,omitempty"`
	Bases   []string `json:"bases,omitempty"`
	// Origin is the commit that the files last came from, for when git's log has expired.
	Origin string `json:"origin,omitempty"`
	// Taken is set while the branch holds changes that the folder's HEAD does not.
	Taken taken `json:"taken,omitzero"`
	// Included are the ignored files that were copied from the checkout.
	Included []string `json:"included,omitempty"`
	// Incoming is the latest merge that was begun for the agent to finish.
	Incoming incoming `json:"incoming,omitzero"`
	Idle     idle     `json:"idle,omitzero"`

	// Saved is the commit that a forced clean made, and SavedIn the git folder that has it.
	Saved   string `json:"saved,omitempty"`
	SavedIn string `json:"saved_in,omitempty"`
}

// taken is the folder's files as they were when their changes were put on the branch.
type taken struct {
	Tree string `json:"tree"`
	// Origin and Moves are the newest commit in the log of HEAD at the time, and its length.
	Origin string `json:"origin"`
	Moves  int    `json:"moves"`
}

func (a Area) recordFile(id string) string { return filepath.Join(a.dir, "worktrees", id+".json") }

// loadJSON returns the zero value if the file does not exist.
func loadJSON[T any](path string) (value T, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, fmt.Errorf("read %s: %w", path, err)
	}
	return value, nil
}

func saveJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}
