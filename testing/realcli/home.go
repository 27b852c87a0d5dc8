package realcli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

type object = map[string]any

// Home is a scratch home folder whose CLIs are signed in to a scripted model.
type Home struct {
	// Dir is the value for $HOME.
	Dir string
	// ConfigDir is the value for $XDG_CONFIG_HOME, if that is set.
	ConfigDir string
	// ModelURL is the origin that the wrappers point at.
	ModelURL string
}

// New gives a test its own scripted model and a home with both CLIs in it. The
// test's package must use [Main].
func New(tb testing.TB) (*Home, *scripted.Model) {
	tb.Helper()
	if err := CheckIsolated(); err != nil {
		tb.Fatal(err)
	}
	model, err := scripted.Start(scripted.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = model.Close() })
	home := &Home{Dir: tb.TempDir(), ModelURL: model.URL()}
	if err := home.Add(tb.Context(), scripted.Providers()...); err != nil {
		tb.Fatal(err)
	}
	return home, model
}

// Add installs CLIs, wraps them and signs them in.
func (h *Home) Add(ctx context.Context, providers ...scripted.Provider) error {
	for _, p := range providers {
		program, err := Install(ctx, p)
		if err != nil {
			return err
		}
		if err := WriteExecutable(h.Executable(p), h.Wrapper(p, program)); err != nil {
			return err
		}
		if err := h.SignIn(p, time.Now().AddDate(1, 0, 0)); err != nil {
			return err
		}
	}
	return nil
}

// Bin is the folder of the wrappers, ~/.local/bin.
func (h *Home) Bin() string { return filepath.Join(h.Dir, ".local", "bin") }

// Executable is the path of a CLI's wrapper.
func (h *Home) Executable(p scripted.Provider) string { return filepath.Join(h.Bin(), string(p)) }

// Env is a whole environment for a process in this home. Nothing is inherited.
func (h *Home) Env() []string {
	return []string{"HOME=" + h.Dir, "PATH=" + h.Bin() + ":/usr/bin:/bin", "LANG=C.UTF-8", "SHELL=/bin/bash"}
}

// Command prepares a run of a wrapped CLI in this home.
func (h *Home) Command(ctx context.Context, p scripted.Provider, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, h.Executable(p), args...)
	cmd.Env, cmd.Dir = h.Env(), h.Dir
	return cmd
}

// Wrapper returns a shell script that runs program, a CLI, against the model.
// The settings are in a script so that they outlive Firefly's filtering of a
// worker's environment.
func (h *Home) Wrapper(p scripted.Provider, program string) string {
	switch p {
	case scripted.Gemini:
		return h.geminiWrapper(program)
	case scripted.OpenCode:
		return openCodeWrapper(program)
	case scripted.Claude:
		return fmt.Sprintf(`#!/bin/sh
export ANTHROPIC_BASE_URL=%s CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
exec %s "$@"
`, h.ModelURL, Quote(program))
	default:
	}
	return fmt.Sprintf(`#!/bin/sh
export CODEX_REFRESH_TOKEN_URL_OVERRIDE=%[1]s/oauth/token
exec %[2]s -c 'openai_base_url="%[1]s/v1"' -c 'chatgpt_base_url="%[1]s/backend-api"' \
	-c features.enable_request_compression=false -c analytics.enabled=false \
	-c features.plugins=false -c check_for_update_on_startup=false "$@"
`, h.ModelURL, Quote(program))
}

// LoginFile is where a CLI keeps its sign-in.
func (h *Home) LoginFile(p scripted.Provider) string {
	return filepath.Join(h.Dir, map[scripted.Provider]string{
		scripted.Codex: ".codex/auth.json", scripted.Claude: ".claude/.credentials.json",
		scripted.Gemini: ".gemini/oauth_creds.json", scripted.OpenCode: ".local/share/opencode/auth.json",
	}[p])
}

// SignIn stores a made-up subscription whose access token lasts until expires.
func (h *Home) SignIn(p scripted.Provider, expires time.Time) error {
	switch p {
	case scripted.Gemini:
		return h.signInGemini()
	case scripted.OpenCode:
		return h.signInOpenCode()
	case scripted.Codex:
		return writeJSON(h.LoginFile(p), object{
			"auth_mode": "chatgpt", "OPENAI_API_KEY": nil,
			"tokens": scripted.CodexTokens(expires), "last_refresh": time.Now().UTC(),
		})
	default:
	}
	const id = "00000000-0000-4000-8000-000000000001"
	if err := h.writeClaudeState(object{
		"hasCompletedOnboarding": true, "theme": "dark",
		"oauthAccount": object{"accountUuid": id, "organizationUuid": id, "emailAddress": scripted.Email},
		"projects":     object{"/": object{"hasTrustDialogAccepted": true}},
	}); err != nil {
		return err
	}
	return writeJSON(h.LoginFile(p), object{"claudeAiOauth": object{
		"accessToken": ClaudeAccessToken, "refreshToken": "made-up-refresh-token", "expiresAt": expires.UnixMilli(),
		"scopes": []string{"user:inference", "user:profile"}, "subscriptionType": "max",
	}})
}

// ClaudeAccessToken is the bearer token of Claude Code's made-up subscription.
const ClaudeAccessToken = "made-up-access-token"

// SignOut removes a CLI's sign-in, if it has one.
func (h *Home) SignOut(p scripted.Provider) error { return os.RemoveAll(h.LoginFile(p)) }

// SignInWithKey replaces a CLI's subscription with an API key, stored as its
// own login command would.
func (h *Home) SignInWithKey(p scripted.Provider, key string) error {
	if p == scripted.Codex {
		return writeJSON(h.LoginFile(p), object{"auth_mode": "apikey", "OPENAI_API_KEY": key})
	}
	if err := h.SignOut(p); err != nil {
		return err
	}
	return h.writeClaudeState(object{"hasCompletedOnboarding": true, "primaryApiKey": key})
}

// writeClaudeState holds the lock under which a running Claude Code rewrites the
// file, as it could otherwise put back what it had just read. A lock that stays
// was left by a process that was killed.
func (h *Home) writeClaudeState(state object) error {
	path := filepath.Join(h.Dir, ".claude.json")
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if err := os.Mkdir(path+".lock", 0o700); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return errors.Join(writeJSON(path, state), os.RemoveAll(path+".lock"))
}

// Quote makes text a single word of a shell script.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// WriteExecutable writes a script, and the folders above it.
func WriteExecutable(path, script string) error {
	// A child forked by a parallel test while the file is open would hold it
	// open too, and running it would then fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return writeFile(path, []byte(script), 0o755)
}

func writeJSON(path string, value object) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFile(path, data, 0o600)
}

func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// A running CLI must never read half a file.
	if err := os.WriteFile(path+".new", data, mode); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
