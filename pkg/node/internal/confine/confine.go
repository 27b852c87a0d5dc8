// Package confine decides what a command that an agent may have written can see and change.
//
// It starts from an empty home, since a list of what to hide would miss the next program's
// token, and a file that is hidden alone comes back when it is replaced.
package confine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// starter keeps the promise of [nodeproto.Confinement]. Without it, a command that cannot start would look like a test that failed.
const starter = `command -v -- "$1" >/dev/null || { printf '%s: not found\n' "$1" >&2; exit 127; }; echo; exec "$@"`

// Confiner confines commands on one machine. It is safe for concurrent use.
type Confiner struct {
	source *userenv.Source
	own    paths.Paths
	golang goSettings
}

// New returns a confiner that hides Firefly's own folders.
func New(source *userenv.Source, own paths.Paths) *Confiner {
	return &Confiner{source: source, own: own}
}

// Folders are where a workspace's files lie.
type Folders struct {
	// Top is the top of its tree, of which a command may write to Writable.
	Top, Writable string
	// GitDir is the repository's common folder, if there is one.
	GitDir string
	// Caches holds a cache for each project.
	Caches string
}

func (f Folders) cache(owner string) string {
	return filepath.Join(f.Caches, fmt.Sprintf("%.8x", sha256.Sum256([]byte(owner))))
}

// Confine returns how to run a command in a workspace.
func (c *Confiner) Confine(ctx context.Context, request nodeproto.ConfineRequest, at Folders) (nodeproto.Confinement, error) {
	env := c.source.Env(ctx)
	path := env.Path()
	vars := variables(env, path, request)
	script := starter
	if !request.Piped {
		script += " 2>&1 </dev/null"
	}
	confined := nodeproto.Confinement{Argv: []string{"/bin/sh", "-c", script, "sh"}, Top: at.Top}
	if request.Unconfined {
		confined.Env = vars.List()
		return confined, nil
	}
	program, found := path.Find(bubblewrap.Program)
	if !found {
		return confined, bubblewrap.Unavailable("bwrap is not installed")
	}
	// Folders with no repository share one cache.
	cache := at.cache(request.Workspace.Checkout)
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return confined, err
	}
	c.useCache(ctx, env, vars, cache, request)
	mounts, err := c.mounts(env, request, at, cache, c.privateFolders(env))
	if err != nil {
		return confined, err
	}
	confined.Argv, confined.Env = slices.Concat([]string{program}, bubblewrap.Args(request.Network, mounts), []string{"--"}, confined.Argv), vars.List()
	if request.Try {
		if _, err := (subprocess.Command{Argv: append(slices.Clone(confined.Argv), "true"), Env: confined.Env, Dir: "/"}).Output(ctx); err != nil && ctx.Err() == nil {
			return confined, bubblewrap.Unavailable(err.Error())
		}
	}
	return confined, ctx.Err()
}

// variables has no sign-in among them, even if the profile gives one to its agents.
func variables(env *userenv.Env, path userenv.Path, request nodeproto.ConfineRequest) userenv.Vars {
	vars := env.ForChild(path, slices.Concat(userenv.Toolchains(), userenv.Git())...)
	if !request.Network && !request.Unconfined { // a proxy is out of reach, and would take the tests' own loopback with it
		maps.DeleteFunc(vars, func(name, _ string) bool { return strings.HasSuffix(strings.ToUpper(name), "_PROXY") })
	}
	maps.Copy(vars, request.Env)
	for _, provider := range config.Providers() {
		cli := provider.Describe()
		maps.DeleteFunc(vars, func(name, _ string) bool {
			return name == cli.LoginVariable || userenv.Matches(name, cli.BillingSwitches)
		})
	}
	if checkout := request.Workspace.Checkout; checkout != "" {
		vars[nodeproto.CheckoutVariable] = checkout
	}
	return vars
}

// Secrets are the folders of the sign-ins and of Firefly's own sockets and settings.
func (c *Confiner) Secrets(env *userenv.Env) []string {
	secrets := []string{c.own.Runtime, filepath.Dir(c.own.Config)}
	for _, provider := range config.Providers() {
		cli, home := provider.Describe(), clifiles.Home(env, provider)
		secrets = append(secrets, home, clifiles.SettingsFolder(env, provider))
		if login, err := filepath.EvalSymlinks(filepath.Join(home, cli.LoginFile)); err == nil { // it may be a link to elsewhere
			secrets = append(secrets, filepath.Dir(login))
		}
	}
	return existing(secrets...)
}

// private are the user's folders that a confined program must not see, by their true names.
type private struct {
	home    string
	secrets []string
	// scratch are those of them that the program expects to write to. It gets empty ones of its own.
	scratch []string
}

func (c *Confiner) privateFolders(env *userenv.Env) private {
	return private{home: trueHome(env), secrets: c.Secrets(env)}
}

// trueHome is empty if there is none to hide.
func trueHome(env *userenv.Env) string {
	home, _ := filepath.EvalSymlinks(env.Home())
	return home
}

func (c *Confiner) mounts(env *userenv.Env, request nodeproto.ConfineRequest, at Folders, cache string, user private) (mounts []bubblewrap.Mount, _ error) {
	add := func(access bubblewrap.Access, dirs ...string) {
		for _, dir := range dirs {
			if !slices.Contains(user.scratch, dir) {
				mounts = append(mounts, bubblewrap.Mount{Path: dir, Access: access})
			}
		}
	}
	for _, dir := range user.scratch {
		mounts = append(mounts, bubblewrap.Mount{Path: dir, Access: bubblewrap.Scratch})
	}
	home, secrets := user.home, user.secrets
	holdsHome := func(dir string) bool { return home != "" && paths.Within(dir, home) }
	writable := existing(append([]string{at.Writable, cache}, request.Writable...)...)
	if i := slices.IndexFunc(writable, holdsHome); i >= 0 {
		return nil, api.Errorf(api.CodeSandboxUnavailable, "nothing can be confined while it may write to %s, which holds your home folder; "+
			"name a folder below that, or set confine_checks = false (for a check) or bypass = true (for an agent) in the profile", writable[i])
	}
	// A read-only mount does not keep a program from a socket, and these folders hold the sockets.
	scratch := existing("/tmp", "/var/tmp")
	hidden := existing(home, "/run", env.Get("XDG_RUNTIME_DIR"), c.own.State)
	add(bubblewrap.Scratch, scratch...)
	add(bubblewrap.Hidden, slices.Concat(hidden, secrets)...)
	add(bubblewrap.Write, writable...)
	// Hooks and settings there would run outside the confinement.
	add(bubblewrap.Read, slices.DeleteFunc(existing(at.GitDir, filepath.Join(at.Writable, ".git")), holdsHome)...)

	readable := append(toolchainFolders(env, home), existing(request.Workspace.Checkout, "/etc/resolv.conf")...)
	slices.Sort(readable)
	var shown []string
	for _, path := range readable {
		covers := func(dir string) bool { return paths.Within(dir, path) }
		isCovered := slices.ContainsFunc(slices.Concat(scratch, hidden), func(dir string) bool { return dir != path && covers(dir) })
		if isCovered && !holdsHome(path) && !slices.ContainsFunc(slices.Concat(secrets, writable, shown), covers) {
			shown = append(shown, path)
		}
	}
	add(bubblewrap.Read, shown...)
	return mounts, nil
}

// existing returns the true names of those paths that exist.
func existing(paths ...string) (found []string) {
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) && resolved != "/" && !slices.Contains(found, resolved) {
			found = append(found, resolved)
		}
	}
	return found
}
