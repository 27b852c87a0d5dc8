package command

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// CheckFlags say how new work is proven, and whether it lands.
type CheckFlags struct {
	cmd     *cobra.Command
	check   string
	noCheck bool
	repairs uint8
	protect []string
	land    bool
	options api.LandOptions
}

// Add declares the flags on cmd.
func (f *CheckFlags) Add(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.check, "check", "", "test the work with `COMMAND`, run by sh (default: the project's check)")
	flags.BoolVar(&f.noCheck, "no-check", false, "do not run the project's check")
	flags.Uint8Var(&f.repairs, "repairs", 0, "give a failure back to the agent at most `N` times (default: 3)")
	flags.StringArrayVar(&f.protect, "protect", nil, "fail the check if a path that matches `PATTERN` changes; may be repeated")
	flags.BoolVar(&f.land, "land", false, "land the worktree on this branch once the work has succeeded")
	CommitFlags(cmd, &f.options)
	cmd.MarkFlagsMutuallyExclusive("check", "no-check")
}

// CommitFlags adds the flags that shape a landing's commit.
func CommitFlags(cmd *cobra.Command, options *api.LandOptions) {
	cmd.Flags().StringVarP(&options.Message, "message", "m", "", "land with this commit `MESSAGE` (default: the task and the answer)")
	cmd.Flags().BoolVar(&options.NoSquash, "no-squash", false, "land the work's own commits, under a merge commit")
}

// Request returns what the flags ask of work in a place.
func (f *CheckFlags) Request(place api.Place) (asked api.Checking, land *api.LandOptions, _ error) {
	given := f.cmd.Flags().Changed
	switch {
	case given("check") && strings.TrimSpace(f.check) == "":
		return asked, nil, Usagef("--check is empty; give a command, or use --no-check")
	case f.land && !place.Worktree:
		return asked, nil, Usagef("--land needs --worktree")
	case !f.land && f.options != api.LandOptions{}:
		return asked, nil, Usagef("--message and --no-squash need --land")
	}
	if asked.NoCheck = f.noCheck; given("check") {
		asked.Check = api.Shell(f.check)
	}
	if given("repairs") {
		asked.Repairs = new(int(f.repairs))
	}
	if given("protect") {
		asked.Protect = &f.protect
	}
	if f.land {
		land = &f.options
	}
	return asked, land, nil
}
