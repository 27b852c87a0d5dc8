package confine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// Enclose returns how to run a CLI that has no sandbox of its own. It is confined as a check is,
// with the network and its sign-in added, and sees nothing that could widen its permissions.
func (c *Confiner) Enclose(ctx context.Context, request nodeproto.EncloseRequest, at Folders) (enclosed nodeproto.Confinement, _ error) {
	env := c.source.Env(ctx)
	program, found := env.Path().Find(bubblewrap.Program)
	if !found {
		return enclosed, bubblewrap.Unavailable("bwrap is not installed")
	}
	// A CLI loads code from its cache, so no check may write there.
	cache := at.cache(string(request.Provider) + " " + request.Workspace.Checkout)
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return enclosed, err
	}
	for _, dir := range request.Writable { // a CLI may refuse to start without one
		if _, err := os.Stat(dir); err != nil && os.MkdirAll(dir, 0o700) != nil {
			return enclosed, api.Errorf(api.CodeInvalidConfig, "the folder %s cannot be made; remove it from the profile's writable", dir)
		}
	}
	vars := userenv.Parse(request.Env)
	asCheck := nodeproto.ConfineRequest{Workspace: request.Workspace, Network: true, Writable: request.Writable}
	c.useCache(ctx, env, vars, cache, asCheck)
	vars["XDG_STATE_HOME"] = "/tmp/state"

	own, ownErr := ownFiles(env, request, at) // first, as it makes folders that must then be hidden
	user := c.privateFolders(env)
	user.scratch = existing(user.home, clifiles.SettingsFolder(env, request.Provider))
	masks, masksErr := masked(request.Masked, request.Workspace.Dir, at.Top, user.home)
	mounts, err := c.mounts(env, asCheck, at, cache, user)
	mounts = slices.Concat(mounts, installed(request.Argv, mounts, user), masks, own)
	argv := slices.Concat([]string{program}, bubblewrap.Args(true, mounts), []string{"--"})
	return nodeproto.Confinement{Argv: argv, Env: vars.List(), Top: at.Top}, cmp.Or(err, ownErr, masksErr)
}

// installed shows the files that a command line names, or the npm packages that they are part of.
func installed(argv []string, others []bubblewrap.Mount, user private) (mounts []bubblewrap.Mount) {
	for _, path := range existing(argv...) {
		if before, _, isPackage := strings.Cut(path, "/node_modules/"); isPackage {
			path = before + "/node_modules"
		}
		isShown := slices.ContainsFunc(others, func(m bubblewrap.Mount) bool { return m.Access >= bubblewrap.Read && paths.Within(m.Path, path) })
		if !isShown && !paths.Within(path, user.home) && !slices.ContainsFunc(user.secrets, func(dir string) bool { return paths.Within(dir, path) }) {
			mounts = append(mounts, bubblewrap.Mount{Path: path, Access: bubblewrap.Read})
		}
	}
	return mounts
}

// masked empties the folders with these names in dir and above it. One that appears later is masked in the next turn.
func masked(names []string, dir, top, home string) (mounts []bubblewrap.Mount, _ error) {
	for ; dir != home && filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			switch info, err := os.Lstat(path); {
			case err != nil:
			case info.IsDir():
				mounts = append(mounts, bubblewrap.Mount{Path: path, Access: bubblewrap.Hidden})
			case info.Mode()&fs.ModeSymlink != 0 && paths.Within(top, path):
				// It may lead elsewhere for the agent than it does from here, as through /proc/self.
				return nil, api.Errorf(api.CodeInvalidRequest, "%s is a link, so it cannot be hidden from the agent; remove it or make it a folder", path)
			}
		}
	}
	return mounts, nil
}

// ownFiles shows the CLI's own folder, with the job's settings in place of the user's, and the rest of the user's setup hidden.
func ownFiles(env *userenv.Env, request nodeproto.EncloseRequest, at Folders) ([]bubblewrap.Mount, error) {
	signIn, folder := clifiles.Home(env, request.Provider), clifiles.SettingsFolder(env, request.Provider)
	if signIn == "" {
		return nil, nil
	}
	settings, err := writeSettings(env, request, at)
	empty := at.cache("") + ".empty"
	if err := cmp.Or(err, os.WriteFile(empty, nil, 0o600), os.MkdirAll(signIn, 0o700), os.MkdirAll(folder, 0o700)); err != nil {
		return nil, err
	}
	// A link in the home folder is hidden with it, so what it leads to must take its place.
	seen := func(path string) string {
		if rest, found := strings.CutPrefix(path, env.Home()+"/"); found {
			return filepath.Join(trueHome(env), rest)
		}
		return cmp.Or(append(existing(path), path)...)
	}
	// A link in the CLI's own folder stays, so what it leads to is replaced.
	inSignIn := func(name string) string {
		path := filepath.Join(signIn, name)
		if _, err := os.Readlink(path); err == nil {
			return cmp.Or(existing(path)...)
		}
		return filepath.Join(seen(signIn), name)
	}
	files := request.Provider.Describe().SettingsFiles
	file := filepath.Join(seen(folder), files[len(files)-1])
	if folder == signIn {
		file = inSignIn(files[len(files)-1])
	}
	mounts := []bubblewrap.Mount{{Path: seen(signIn), Access: bubblewrap.Write, Source: signIn}, {Path: file, Access: bubblewrap.Read, Source: settings}}
	for _, name := range request.Hidden {
		if strings.HasSuffix(name, "/") { // even a missing one, so that the agent cannot fill it
			mounts = append(mounts, bubblewrap.Mount{Path: inSignIn(name), Access: bubblewrap.Hidden})
		} else if len(existing(filepath.Join(signIn, name))) > 0 {
			mounts = append(mounts, bubblewrap.Mount{Path: inSignIn(name), Access: bubblewrap.Read, Source: empty})
		}
	}
	return slices.DeleteFunc(mounts, func(m bubblewrap.Mount) bool { return m.Path == "" }), nil
}

// writeSettings returns a file with the job's settings, and those of the user's that it keeps.
func writeSettings(env *userenv.Env, request nodeproto.EncloseRequest, at Folders) (string, error) {
	settings := map[string]any{}
	if err := clifiles.ReadSettings(env, request.Provider, &settings); err != nil {
		return "", err
	}
	maps.DeleteFunc(settings, func(key string, _ any) bool { return !slices.Contains(request.Kept, key) })
	maps.Copy(settings, request.Settings)
	whole, _ := json.Marshal(settings) // both came as JSON
	own, _ := json.Marshal(request.Settings)
	file := at.cache(string(own)) + ".json"
	if old, _ := os.ReadFile(file); bytes.Equal(old, whole) { // another job may be about to mount it
		return file, nil
	}
	return file, atomicfile.Write(file, whole)
}
