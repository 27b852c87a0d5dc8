package probe

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// isolateCodex points both kinds of worker at private homes, because Codex has no
// switch that keeps the user's config, AGENTS.md and skills from the model. Each
// home links to the user's sign-in, and a token refresh writes through the link.
func isolateCodex(env *userenv.Env, dir string, vars environments) error {
	vars.inference["CODEX_HOME"] = filepath.Join(dir, "codex-inference")
	vars.agent["CODEX_HOME"] = filepath.Join(dir, "codex-agent")
	for _, worker := range []userenv.Vars{vars.inference, vars.agent} {
		if err := link(loginFile(env, config.Codex), filepath.Join(worker["CODEX_HOME"], "auth.json")); err != nil {
			return err
		}
	}
	// "$name" in a prompt pulls in $HOME/.agents/skills/name, whatever CODEX_HOME is.
	vars.inference["HOME"] = filepath.Join(dir, "home")
	maps.DeleteFunc(vars.inference, func(name, _ string) bool {
		return strings.HasPrefix(name, "XDG_") && strings.HasSuffix(name, "_HOME")
	})
	return makeBareHome(env, vars.inference["HOME"])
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

// writeCatalog saves Codex's own model catalog without the entries that give a
// model native tools, some of which no config switch removes.
func writeCatalog(ctx context.Context, cli subprocess.Command, dir string) (string, error) {
	bundled, err := query(ctx, cli, "debug", "models", "--bundled")
	if err != nil {
		return "", err
	}
	edited, err := forInference(bundled)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "models.json")
	if err := atomicfile.Write(path, edited); err != nil {
		return "", err
	}
	return path, nil
}

func forInference(bundled []byte) ([]byte, error) {
	var catalog struct {
		Models []map[string]json.RawMessage `json:"models"`
	}
	if err := json.Unmarshal(bundled, &catalog); err != nil {
		return nil, err
	}
	if len(catalog.Models) == 0 {
		return nil, errors.New("it lists no models")
	}
	for _, model := range catalog.Models {
		if model == nil {
			return nil, errors.New("it lists a null model")
		}
		delete(model, "tool_mode")
		delete(model, "multi_agent_version")
		model["experimental_supported_tools"] = json.RawMessage(`[]`)
		model["apply_patch_tool_type"] = json.RawMessage(`null`)
		model["supports_search_tool"] = json.RawMessage(`false`)
		// With a known window, Codex would rewrite a long history to fit it, and say nothing.
		for _, key := range []string{"context_window", "max_context_window", "auto_compact_token_limit"} {
			model[key] = json.RawMessage(`null`)
		}
	}
	return json.Marshal(catalog)
}
