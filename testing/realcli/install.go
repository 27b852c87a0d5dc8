// Package realcli runs the official CLIs in tests.
//
// A CLI started through this package never meets a real account or service: it
// has a scratch home with a made-up sign-in ([Home]), a wrapper that points it
// at the scripted model, and a network that holds only loopback ([Main]).
package realcli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

// Version is that of the CLI which tests run: the newest, unless a variable
// such as FIREFLY_TEST_CODEX names another.
func Version(p scripted.Provider) string {
	pinned := map[scripted.Provider]string{scripted.Codex: "0.177.3", scripted.Claude: "2.1.358", scripted.Gemini: "0.72.0", scripted.OpenCode: "1.19.5"}
	return cmp.Or(os.Getenv("FIREFLY_TEST_"+strings.ToUpper(string(p))), pinned[p])
}

// cacheVariable names another folder for installed packages.
const cacheVariable = "FIREFLY_TEST_CACHE"

// CacheDir is where packages are installed, once for all of a user's checkouts.
func CacheDir() (string, error) {
	if dir := os.Getenv(cacheVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache folder (or set %s): %w", cacheVariable, err)
	}
	return filepath.Join(dir, "firefly-testing"), nil
}

// Install returns the path of a CLI's own executable, installing it first if
// need be. Only the first call on a machine uses the network.
func Install(ctx context.Context, p scripted.Provider) (string, error) {
	source := map[scripted.Provider][2]string{
		scripted.Codex:    {"@openai/codex", "@openai/codex-linux-*/vendor/*/bin/codex"},
		scripted.Claude:   {"@anthropic-ai/claude-code", "@anthropic-ai/claude-code-linux-*/claude"},
		scripted.Gemini:   {"@google/gemini-cli", "@google/gemini-cli/bundle/gemini.js"},
		scripted.OpenCode: {"opencode-ai", "opencode-linux-*/bin/opencode"},
	}[p]
	name, pattern := source[0], source[1]
	modules, err := InstallPackage(ctx, name, Version(p))
	if err != nil {
		return "", err
	}
	found, err := filepath.Glob(filepath.Join(modules, pattern))
	if err != nil || len(found) == 0 {
		return "", fmt.Errorf("%s has no %s; remove the folder above it to install %s again", modules, pattern, name)
	}
	return found[0], nil
}

// InstallPackage installs an npm package into the cache unless it is there, and
// returns the node_modules folder that holds it. No install script is run.
func InstallPackage(ctx context.Context, name, version string) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, path.Base(name)+"-"+version)
	modules := filepath.Join(dir, "node_modules")
	if exists(modules) {
		return modules, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(modules) {
		return modules, nil
	}
	return modules, npmInstall(ctx, name+"@"+version, dir)
}

// npmInstall fills dir in one step, so an interrupted install is never used.
func npmInstall(ctx context.Context, spec, dir string) error {
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Installing %s into %s\n", spec, dir)
	npm := exec.CommandContext(ctx, "npm", "install", "--prefix", partial,
		"--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", spec)
	if output, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("install %s (this needs Node.js and npm): %w\n%s", spec, err, output)
	}
	return os.Rename(partial, dir)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
