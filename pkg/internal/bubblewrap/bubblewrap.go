// Package bubblewrap writes the command line that confines a program.
package bubblewrap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// Program is its name on the PATH.
const Program = "bwrap"

// Access is what a confined program may do with a path, and with all below it that no other mount covers.
type Access int

// Of two mounts on one path, the later in this list holds.
const (
	// Scratch is an empty folder of the program's own.
	Scratch Access = iota
	// Hidden is an empty folder that cannot be written.
	Hidden
	Read
	Write
)

// Mount gives a path an access. The path must exist.
type Mount struct {
	Path   string
	Access Access
	// Source is what is to be found at Path, if that is not the path itself.
	Source string
}

// Args returns the options for a program that can read the machine but for the mounts, and write only where they allow.
func Args(network bool, mounts []Mount) []string {
	args := []string{"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if network {
		args = append(args, "--share-net")
	}
	// A later mount covers an earlier one, so folders go before what they hold.
	mounts = slices.SortedStableFunc(slices.Values(mounts), func(a, b Mount) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Access, b.Access))
	})
	var last []string
	var made []Mount
	for i, mount := range mounts {
		// Each mount takes bwrap half a millisecond, and a hidden folder need not be hidden again.
		if i+1 < len(mounts) && mounts[i+1].Path == mount.Path || mount.Access == Hidden && hides(made, mount.Path) {
			continue
		}
		made = append(made, mount)
		switch mount.Access {
		case Hidden:
			last = append(last, "--remount-ro", mount.Path)
			fallthrough
		case Scratch:
			args = append(args, "--tmpfs", mount.Path)
		case Read:
			args = append(args, "--ro-bind", cmp.Or(mount.Source, mount.Path), mount.Path)
		case Write:
			args = append(args, "--bind", cmp.Or(mount.Source, mount.Path), mount.Path)
		}
	}
	return append(args, last...)
}

// hides reports whether the innermost of the sorted mounts above a path is a hidden one.
func hides(mounts []Mount, path string) bool {
	for _, mount := range slices.Backward(mounts) {
		if paths.Within(mount.Path, path) {
			return mount.Access == Hidden
		}
	}
	return false
}

// Trial is the arguments of a run that only shows whether confinement can start.
func Trial() []string { return append(Args(false, nil), "/bin/sh", "-c", ":") }

// Advice says how to let it start.
const Advice = "It needs bubblewrap (`sudo apt install bubblewrap`) and user namespaces. " +
	"On Ubuntu 24.04 or later, also run `sudo apt install apparmor-profiles` and " +
	"`sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict`"

// Unavailable is the error of a check that cannot be confined.
func Unavailable(cause string) *api.Error {
	return api.Errorf(api.CodeSandboxUnavailable,
		"a check cannot be confined (%.300s). %s. To run checks with all your rights instead, set confine_checks = false in the profile", strings.TrimSpace(cause), Advice)
}
