package command

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// PlaceFlags say where agent work runs.
type PlaceFlags struct {
	place   api.Place
	scratch bool
}

// Add declares the flags on cmd.
func (f *PlaceFlags) Add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.place.Workspace, "workspace", "", "work in `DIR` (default: the current directory)")
	flags.BoolVar(&f.scratch, "scratch", false, "work in a new, private folder")
	flags.BoolVar(&f.place.Worktree, "worktree", false, "work in a new git worktree, on a branch firefly/NAME")
	flags.StringVar(&f.place.Base, "base", "", "start the worktree from `REF` (default: HEAD)")
	flags.StringVar(&f.place.Node, "node", "", "run on the machine `NODE`; with --worktree, your code is sent there (default: one of the profile's nodes, or else local)")
	flags.BoolVar(&f.place.WaitForNode, "wait-for-node", false, "queue the work even if its node is not connected")
	CompleteFlag(cmd, "workspace", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
}

// Given reports whether any of the flags was used.
func (f *PlaceFlags) Given() bool { return *f != PlaceFlags{} }

// Place returns what the flags ask for, with the workspace as an absolute path.
func (f *PlaceFlags) Place(env *Env) (api.Place, error) {
	place := f.place
	switch {
	case f.scratch && place.Workspace != "":
		return place, Usagef("choose either --scratch or --workspace")
	case f.scratch && place.Worktree:
		return place, Usagef("--worktree needs a git repository, and --scratch is an empty folder")
	case place.Base != "" && !place.Worktree:
		return place, Usagef("--base needs --worktree")
	case f.scratch:
		return place, nil
	}
	dir, err := env.Dir(place.Workspace, "give --workspace an absolute path on the machine that does the work, or use --scratch")
	if node := strings.TrimSpace(place.Node); node != "" && node != api.LocalNode && env.URL == "" {
		place.From, _ = os.Getwd() // if it is gone, the error above has said so, or it would only have served for a warning
	}
	if place.Workspace != "" || place.From == "" || !place.Worktree {
		place.Workspace = dir
	}
	return place, err
}
