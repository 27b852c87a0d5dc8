package confine

import (
	"context"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// underHome is where compilers and their dependencies lie. None of these is known to hold a token.
var underHome = []string{
	".gitconfig", ".config/git/config", ".config/git/ignore", ".config/git/attributes",
	"go", "sdk", ".config/go/env",
	".rustup", ".cargo/bin", ".cargo/registry", ".cargo/git", ".cargo/config.toml",
	".nvm", ".volta", ".bun", ".nodenv", ".local/share/fnm", ".local/share/pnpm", ".cache/node/corepack",
	".pyenv", ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools", ".cache/pypoetry/virtualenvs",
	".asdf", ".tool-versions", ".local/share/mise", ".config/mise", ".nix-profile", ".rbenv", ".sdkman", ".m2/repository",
}

// toolchainFolders returns what a command must be able to read in order to build, by the names that it will use.
func toolchainFolders(env *userenv.Env, home string) (folders []string) {
	for _, name := range underHome {
		folders = append(folders, filepath.Join(home, name))
	}
	for _, name := range []string{"GOROOT", "GOMODCACHE", "GOPATH", "RUSTUP_HOME", "JAVA_HOME", "PYENV_ROOT", "NVM_DIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		folders = append(folders, filepath.SplitList(env.Get(name))...)
	}
	// A program's libraries lie beside its folder, but these hold other things too.
	shared := []string{home, filepath.Join(home, ".local"), filepath.Join(home, ".cargo"), filepath.Join(home, ".docker")}
	for _, dir := range env.Path() {
		if rest, found := strings.CutPrefix(dir, env.Home()+"/"); found {
			dir = filepath.Join(home, rest)
		}
		if folders = append(folders, dir); filepath.Base(dir) == "bin" && !slices.Contains(shared, filepath.Dir(dir)) {
			folders = append(folders, filepath.Dir(dir))
		}
	}
	return slices.DeleteFunc(folders, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || !filepath.IsAbs(path)
	})
}

// useCache points the tools at folders that they can write to, unless the profile has chosen others.
func (c *Confiner) useCache(ctx context.Context, env *userenv.Env, vars userenv.Vars, cache string, request nodeproto.ConfineRequest) {
	delete(vars, "XDG_RUNTIME_DIR")
	writable := userenv.Vars{"TMPDIR": "/tmp", "XDG_CACHE_HOME": cache, "GOCACHE": filepath.Join(cache, "go-build"), "npm_config_cache": filepath.Join(cache, "npm")}
	// Go cannot fetch into the user's modules. So once it has had to, the project keeps its own, which are filled from the user's first.
	modules := filepath.Join(cache, "go-mod")
	if _, err := os.Stat(modules); err == nil || request.Network {
		if usersModules, proxy, ok := c.golang.of(ctx, env); ok {
			local := url.URL{Scheme: "file", Path: filepath.Join(usersModules, "cache", "download")}
			writable["GOMODCACHE"], writable["GOPROXY"], writable["GONOPROXY"] = modules, local.String()+","+proxy, "none"
		}
	}
	maps.DeleteFunc(writable, func(name, _ string) bool { return request.Env[name] != "" })
	maps.Copy(vars, writable)
}

// goSettings remembers what Go says of itself, for as long as the environment stays the same.
type goSettings struct {
	mu     sync.Mutex
	env    *userenv.Env
	answer []string
}

func (g *goSettings) of(ctx context.Context, env *userenv.Env) (modules, proxy string, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if program, found := env.Path().Find("go"); found && g.env != env {
		ask := subprocess.Command{Argv: []string{program, "env", "GOMODCACHE", "GOPROXY"}, Env: env.ForChild(env.Path(), userenv.Toolchains()...).List(), Dir: "/"}
		if output, err := ask.Output(ctx); err == nil {
			g.env, g.answer = env, strings.Split(string(output), "\n")
		}
	}
	if len(g.answer) < 2 {
		return "", "", false
	}
	return g.answer[0], g.answer[1], true
}
