package command

import (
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
	flags.StringVar(&f.place.Node, "node", "", "run on the machine `NODE` (default: local)")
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
	var err error
	place.Workspace, err = env.Dir(place.Workspace, "give --workspace an absolute path on the machine that does the work, or use --scratch")
	return place, err
}
