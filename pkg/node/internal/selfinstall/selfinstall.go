// Package selfinstall carries a controller's helper and spawner to a node, and has
// the node's systemd run them in place of its package's. It needs no root, and a
// copy that the package has caught up with is removed again.
package selfinstall

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

// Folder is where the copies lie, under the home directory.
const Folder = ".local/lib/firefly"

var errNoSystemd = errors.New("systemd does not run Firefly on this node, so it cannot be upgraded from the controller")

// programs maps each program to the unit that runs it.
func programs() map[string]string {
	return map[string]string{"firefly-node": usermanager.NodeUnit, "firefly-spawner": usermanager.SpawnerUnit}
}

func ownFolder() (string, error) {
	self, err := os.Executable()
	return filepath.Dir(self), err
}

// Archive returns a tar file of the programs beside this one.
func Archive() ([]byte, error) {
	dir, err := ownFolder()
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for name := range programs() {
		program, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if err := files.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program))}); err != nil {
			return nil, err
		}
		if _, err := files.Write(program); err != nil {
			return nil, err
		}
	}
	err = files.Close()
	return archive.Bytes(), err
}

// Install is run from an unpacked [Archive], which has shown by that that it suits
// the machine. It can be repeated after being cut off.
func Install(ctx context.Context, where paths.Paths) error {
	arrived, err := ownFolder()
	if err != nil {
		return err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	dir := filepath.Join(home, Folder)
	if staging, _ := filepath.EvalSymlinks(dir + ".new"); staging != arrived {
		return errors.New("this is the last step of `firefly node upgrade`, which is run on the controller")
	}
	defer os.RemoveAll(arrived) //nolint:errcheck // the next upgrade starts by removing it
	manager, err := usermanager.Connect(ctx)
	if err != nil {
		return errNoSystemd
	}
	defer manager.Close()
	units := filepath.Join(filepath.Dir(filepath.Dir(where.Config)), "systemd", "user")
	for name, unit := range programs() {
		if !manager.Installed(ctx, unit) {
			return errNoSystemd
		}
		if err := place(filepath.Join(arrived, name), filepath.Join(dir, name), filepath.Join(units, unit+".d", "upgrade.conf")); err != nil {
			return err
		}
	}
	if err := manager.Reload(ctx); err != nil {
		return err
	}
	for _, unit := range programs() {
		err = errors.Join(err, manager.Stop(ctx, unit), manager.Start(ctx, unit))
	}
	return err
}

// place has a unit run the program. Its drop-in never names a file that is not there.
func place(program, target, dropIn string) error {
	name := filepath.Base(program)
	if isInstalled(program) {
		return errors.Join(os.RemoveAll(dropIn), os.RemoveAll(target))
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.MkdirAll(filepath.Dir(dropIn), 0o700)); err != nil {
		return err
	}
	if err := os.Rename(program, target); err != nil {
		return err
	}
	return atomicfile.Write(dropIn, fmt.Appendf(nil,
		"# Written by \"firefly node upgrade\" on a controller.\n[Service]\nExecStart=\nExecStart=%%h/%s/%s\n", Folder, name))
}

// isInstalled reports whether the machine's own copy of the program is the same.
func isInstalled(program string) bool {
	path, err := exec.LookPath(filepath.Base(program))
	if err != nil {
		return false
	}
	installed, _ := os.ReadFile(path)
	arrived, err := os.ReadFile(program)
	return err == nil && bytes.Equal(installed, arrived)
}
