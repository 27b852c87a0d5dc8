package probe

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// The private homes, within a profile's folder.
const (
	codexInferenceHome = "codex-inference"
	codexAgentHome     = "codex-agent"
)

// isolateCodex points both kinds of worker at private homes, because Codex has no
// switch that keeps the user's config, AGENTS.md and skills from the model. Each
// home links to the user's sign-in, and a token refresh writes through the link.
func isolateCodex(env *userenv.Env, dir string, vars environments) (logs []string, _ error) {
	vars.inference["CODEX_HOME"] = filepath.Join(dir, codexInferenceHome)
	vars.agent["CODEX_HOME"] = filepath.Join(dir, codexAgentHome)
	for _, worker := range []userenv.Vars{vars.inference, vars.agent} {
		if err := link(loginFile(env, config.Codex), filepath.Join(worker["CODEX_HOME"], "auth.json")); err != nil {
			return nil, err
		}
	}
	// "$name" in a prompt pulls in $HOME/.agents/skills/name, whatever CODEX_HOME is.
	vars.inference["HOME"] = filepath.Join(dir, "home")
	maps.DeleteFunc(vars.inference, func(name, _ string) bool {
		return strings.HasPrefix(name, "XDG_") && strings.HasSuffix(name, "_HOME")
	})
	// A log that cannot be rotated, as on a full disk, is tried again at the next turn.
	_, _ = rotateCodexLog(vars.agent["CODEX_HOME"])
	logs, _ = rotateCodexLog(vars.inference["CODEX_HOME"])
	return logs, makeBareHome(env, vars.inference["HOME"])
}

// makeBareHome makes a home that holds only what a version manager's shim needs
// in order to find the real program.
func makeBareHome(env *userenv.Env, home string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	managers := map[string]string{
		".config/mise":      filepath.Join(env.Folder("XDG_CONFIG_HOME", ".config"), "mise"),
		".local/share/mise": filepath.Join(env.Folder("XDG_DATA_HOME", ".local/share"), "mise"),
	}
	for _, name := range []string{".volta", ".asdf", ".tool-versions", ".nodenv", ".nvm"} {
		managers[name] = filepath.Join(env.Home(), name)
	}
	for name, target := range managers {
		if _, err := os.Stat(target); err != nil {
			continue
		}
		if err := link(target, filepath.Join(home, name)); err != nil {
			return err
		}
	}
	return nil
}

// link makes name a link to target, which need not exist yet.
func link(target, name string) error {
	if current, err := os.Readlink(name); err == nil && current == target {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	// A running worker may look at any moment, so the name never goes missing.
	next := name + ".next"
	if err := os.Remove(next); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Symlink(target, next); err != nil {
		return err
	}
	return os.Rename(next, name)
}
