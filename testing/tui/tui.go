// Package tui installs the interactive runtimes that take direct messages, and
// points them at a scripted model.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

const bunVersion = "1.5.0"

// Runtime is one version of an interactive agent.
type Runtime struct {
	Adapter api.Adapter
	Version string
}

func (r Runtime) String() string { return string(r.Adapter) + "-" + r.Version }

// Latest lists the newest tested version of each runtime, unless the environment names others.
func Latest() []Runtime {
	return []Runtime{{api.AdapterCodex, realcli.Version(scripted.Codex)}, {api.AdapterOMP, "18.2.3"}, {api.AdapterClaude, realcli.Version(scripted.Claude)}}
}

// All lists the oldest and the newest version of Codex and OMP, and the newest of Claude Code.
func All() []Runtime {
	return append(Latest(), Runtime{api.AdapterCodex, "0.156.1"}, Runtime{api.AdapterOMP, "18.1.16"})
}

// Install installs runtimes. It is for the time when there is still a network.
func Install(runtimes []Runtime) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, r := range runtimes {
			if _, err := r.install(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// install returns the runtime's executable, after its interpreter if it has one.
func (r Runtime) install(ctx context.Context) ([]string, error) {
	switch r.Adapter {
	case api.AdapterClaude:
		program, err := realcli.Install(ctx, scripted.Claude)
		return []string{program}, err
	case api.AdapterCodex:
		program, err := find(ctx, "@openai/codex", r.Version, "@openai/codex-linux-*/vendor/*/bin/codex")
		return []string{program}, err
	default:
		bun, err := find(ctx, "bun", bunVersion, "@oven/bun-linux-*/bin/bun")
		if err != nil {
			return nil, err
		}
		script, err := installOMP(ctx, r.Version)
		return []string{bun, script}, err
	}
}

func find(ctx context.Context, name, version, pattern string) (string, error) {
	modules, err := realcli.InstallPackage(ctx, name, version)
	if err != nil {
		return "", err
	}
	found, _ := filepath.Glob(filepath.Join(modules, pattern))
	if len(found) == 0 {
		return "", fmt.Errorf("%s has no %s", modules, pattern)
	}
	return found[0], nil
}

// installOMP unpacks OMP's bundle with its native addon and its parser. Its other
// dependencies, a gigabyte for speech and local models, are loaded only on demand.
func installOMP(ctx context.Context, version string) (string, error) {
	modules, err := realcli.InstallPackage(ctx, "@oh-my-pi/pi-natives", version)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(modules, "@oh-my-pi", "pi-coding-agent")
	script := filepath.Join(dir, "dist", "cli.js")
	if _, err := os.Stat(script); err == nil {
		return script, nil
	}
	parser, err := realcli.InstallPackage(ctx, "@babel/parser", "7.29.7")
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(modules, ".unpack")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is only litter in a cache.
	unpack := exec.CommandContext(ctx, "sh", "-ec", `tar xzf "$(npm pack --silent "$1")"`, "-", "@oh-my-pi/pi-coding-agent@"+version)
	unpack.Dir = scratch
	if output, err := unpack.CombinedOutput(); err != nil {
		return "", fmt.Errorf("unpack OMP %s: %w\n%s", version, err, output)
	}
	if err := os.Symlink(parser, filepath.Join(scratch, "package", "node_modules")); err != nil {
		return "", err
	}
	return script, os.Rename(filepath.Join(scratch, "package"), dir)
}

// Command sets the runtime up in a home that is signed in to its CLI, if it has one, and returns its argv.
func (r Runtime) Command(ctx context.Context, home *realcli.Home) ([]string, error) {
	argv, err := r.install(ctx)
	if err != nil {
		return nil, err
	}
	if r.Adapter != api.AdapterOMP {
		wrapper := filepath.Join(home.Dir, "runtimes", r.String())
		return []string{wrapper}, realcli.WriteExecutable(wrapper, home.Wrapper(scripted.Provider(r.Adapter), argv[0]))
	}
	dir := filepath.Join(home.Dir, ".omp", "agent")
	models := fmt.Sprintf("providers: {mock: {baseUrl: %q, api: anthropic-messages, apiKey: x, models: [{id: scripted, contextWindow: 200000, maxTokens: 8000}]}}\n", home.ModelURL)
	// While its welcome plays, OMP shows only the last line of each message.
	const config = "startup: {quiet: true, setupWizard: false, checkUpdate: false}\ndisabledProviders: [ollama, llama.cpp, lm-studio]\n"
	return append(argv, "--model", "mock/scripted", "--no-title"), errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "models.yml"), []byte(models), 0o600),
		os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600),
	)
}
