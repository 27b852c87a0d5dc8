// Package userenv recovers the environment that the user has in a terminal, which
// a service started by systemd does not get.
//
// A variable reaches a child process only if it is on a list: nothing is
// inherited by default.
package userenv

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Vars is an environment.
type Vars map[string]string

// Parse reads NAME=VALUE entries.
func Parse(entries []string) Vars {
	vars := Vars{}
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			vars[name] = value
		}
	}
	return vars
}

// List returns the NAME=VALUE entries, sorted.
func (v Vars) List() []string {
	entries := make([]string, 0, len(v))
	for _, name := range slices.Sorted(maps.Keys(v)) {
		entries = append(entries, name+"="+v[name])
	}
	return entries
}

// Only returns a copy that holds just the variables that the patterns match.
func (v Vars) Only(patterns ...string) Vars {
	kept := Vars{}
	for name, value := range v {
		if Matches(name, patterns) {
			kept[name] = value
		}
	}
	return kept
}

// Matches reports whether a pattern is the name, or a prefix of it followed by "*".
func Matches(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name) // the patterns are well formed
		return matches
	})
}

// Source asks the login shell once, and remembers. It is safe for concurrent use.
type Source struct {
	own Vars
	log *slog.Logger

	mu      sync.Mutex
	current *Env
}

// NewSource returns the source for a process with the given environment.
func NewSource(own Vars, log *slog.Logger) *Source { return &Source{own: own, log: log} }

// Forget makes the next [Source.Env] ask the login shell again.
func (s *Source) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
}

// Env returns the user's environment. A login shell that fails costs only what it
// would have added.
func (s *Source) Env(ctx context.Context) *Env {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		// One caller that leaves must not decide what all later ones see.
		login, err := loginVars(context.WithoutCancel(ctx), s.own)
		if err != nil {
			s.log.WarnContext(ctx, "could not read the login shell's environment", "shell", s.own["SHELL"], "error", err)
		}
		s.current = merge(s.own, login)
	}
	return s.current
}

// Env is the user's environment at one moment. It never changes.
type Env struct {
	vars Vars
	path []string
}

// merge lets the service's own settings win, as the more deliberate ones. Its
// system folders are the exception: they must not hide the user's newer node.
func merge(own, login Vars) *Env {
	vars := Vars{}
	maps.Copy(vars, login)
	maps.Copy(vars, own)
	ownPath := filepath.SplitList(own["PATH"])
	chosen := slices.DeleteFunc(slices.Clone(ownPath), func(dir string) bool { return slices.Contains(systemFolders(), dir) })
	return &Env{vars: vars, path: slices.Concat(chosen, filepath.SplitList(login["PATH"]), ownPath)}
}

// Get returns one variable, listed or not.
func (e *Env) Get(name string) string { return e.vars[name] }

// Only returns the variables that the patterns match, listed or not.
func (e *Env) Only(patterns ...string) Vars { return e.vars.Only(patterns...) }

// Home is the user's home directory.
func (e *Env) Home() string { return e.vars["HOME"] }

// Folder is the folder that the variable names, or else underHome.
func (e *Env) Folder(variable, underHome string) string {
	if dir := e.vars[variable]; filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(e.Home(), underHome)
}

// ForChild returns a child's environment: the variables that any program may
// need, those that the patterns match, and the given PATH.
func (e *Env) ForChild(path Path, patterns ...string) Vars {
	vars := e.vars.Only(slices.Concat(identity(), Network(), patterns)...)
	vars["PATH"] = strings.Join(path, string(os.PathListSeparator))
	return vars
}

// identity says who and where the user is.
func identity() []string {
	return []string{
		"HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_*", "TZ", "TMPDIR",
		"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR",
		// A version manager's shim needs these to find the real program.
		"NVM_DIR", "VOLTA_HOME", "BUN_INSTALL", "PNPM_HOME", "FNM_DIR", "NODENV_ROOT",
		"ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "MISE_CONFIG_DIR", "NIX_LD", "NIX_LD_LIBRARY_PATH",
	}
}

// Network is how programs get through a proxy, and whom they trust.
func Network() []string {
	return []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA",
		"NODE_USE_ENV_PROXY", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
	}
}

// Git lists the variables that tell git who the user is and where their config lies.
func Git() []string {
	return []string{
		"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL",
		"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	}
}

// Toolchains tell the programs on an agent's PATH where their own files are, and where to fetch more.
func Toolchains() []string {
	return []string{
		"GOPATH", "GOROOT", "GOBIN", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "GRADLE_USER_HOME",
		"ANDROID_HOME", "DOTNET_ROOT", "PYENV_ROOT", "RBENV_ROOT", "GEM_HOME", "GEM_PATH", "NPM_CONFIG_PREFIX", "PKG_CONFIG_PATH",
		"GOPROXY", "GOPRIVATE", "GONOSUMDB", "GOSUMDB", "GOTOOLCHAIN", "NPM_CONFIG_REGISTRY", "npm_config_registry", "PIP_INDEX_URL",
	}
}

// Credentials let git and gh act as the user, with their keys and their keyring. No agent gets them,
// except the ssh-agent where its agent profile asks for that.
func Credentials() []string {
	return []string{"SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GNUPGHOME", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "GH_*", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
}
