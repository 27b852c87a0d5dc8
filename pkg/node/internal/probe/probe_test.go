package probe_test

import (
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/probe"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func TestMain(m *testing.M) { realcli.Main(m) }

// The stand-ins have names of their own, so that no test can find a program that
// the machine has installed.
const (
	launcher = "#!/usr/bin/env standin-node\necho 'cli 1.2.3'\n"
	node     = "#!/bin/sh\nexec /bin/sh \"$@\"\n"
)

// service is a prober with the environment that a user manager gives.
type service struct {
	*probe.Prober
	t    *testing.T
	home string
}

func newService(t *testing.T, home string, env ...string) *service {
	t.Helper()
	t.Parallel()
	own := userenv.Parse(append([]string{"HOME=" + home, "SHELL=/bin/bash", "PATH=/usr/bin:/bin"}, env...))
	return &service{probe.New(userenv.NewSource(own, slog.New(slog.DiscardHandler))), t, home}
}

func (s *service) write(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.home, name)
	assert.NoError(s.t, realcli.WriteExecutable(path, text))
	return path
}

func (s *service) try(spec nodeproto.CLISpec) (nodeproto.Installation, error) {
	return s.Prepare(s.t.Context(), filepath.Join(s.home, "state", string(spec.Provider)), spec)
}

func (s *service) prepare(spec nodeproto.CLISpec) nodeproto.Installation {
	s.t.Helper()
	installation, err := s.try(spec)
	assert.NoError(s.t, err)
	return installation
}

func (s *service) notInstalled(spec nodeproto.CLISpec, mentions ...string) {
	s.t.Helper()
	_, err := s.try(spec)
	for _, text := range mentions {
		if !api.HasCode(err, api.CodeCLINotInstalled) || !strings.Contains(err.Error(), text) {
			s.t.Errorf("got %v, want cli_not_installed with %q", err, text)
		}
	}
}

func standIn() nodeproto.CLISpec {
	return nodeproto.CLISpec{Profile: "work", Provider: config.Claude, Executable: "standin"}
}

func TestFindsACLIAndItsNodeWhereInstallersPutThem(t *testing.T) {
	for _, dir := range []string{
		".local/bin", ".npm-global/bin", "from npmrc/bin", ".bun/bin", ".volta/bin", ".local/share/pnpm",
		".nvm/versions/node/v22.1.0/bin", ".local/share/fnm/node-versions/v22.1.0/installation/bin",
	} {
		t.Run(dir, func(t *testing.T) {
			s := newService(t, t.TempDir())
			s.write(".npmrc", "fund=false\r\nprefix = ${HOME}/from npmrc\r\n")
			s.write("bin/standin-node", "#!/bin/sh\nexit 1\n")
			want := []string{s.write(dir+"/standin-node", node), s.write(dir+"/standin", launcher)}
			if got := s.prepare(standIn()); !slices.Equal(got.Argv, want) || got.Version != "1.2.3" {
				t.Errorf("got %q version %q, want %q", got.Argv, got.Version, want)
			}
		})
	}
}

func TestTheNewestNodeVersionWins(t *testing.T) {
	s := newService(t, t.TempDir())
	s.write("bin/standin-node", node)
	s.write(".nvm/versions/node/v9.11.0/bin/standin", launcher)
	want := s.write(".nvm/versions/node/v22.1.0/bin/standin", launcher)
	if got := s.prepare(standIn()).Executable; got != want {
		t.Errorf("found %s, want %s", got, want)
	}
}

func TestAFolderThatOnlyTheLoginShellKnows(t *testing.T) {
	s := newService(t, t.TempDir())
	s.write(".profile", "echo 'Welcome, PATH=/nowhere'\n. ~/.bashrc\n")
	s.write(".bashrc", `case $- in *i*) ;; *) return ;; esac
		export PATH="$HOME/odd place:$HOME/runtime:.:$PATH" https_proxy=http://proxy.test ANTHROPIC_API_KEY=key`)
	cli := s.write("odd place/standin", launcher)
	s.write("runtime/standin-node", node)

	agent := userenv.Parse(s.prepare(standIn()).AgentEnv)
	path := filepath.SplitList(agent["PATH"])
	if path[0] != filepath.Dir(cli) || slices.Contains(path, ".") || agent["https_proxy"] == "" || agent["ANTHROPIC_API_KEY"] != "" {
		t.Errorf("agent environment = %v", agent)
	}

	assert.NoError(t, os.Rename(s.home+"/runtime", s.home+"/runtime2"))
	s.notInstalled(standIn(), cli, `"standin-node"`, "firefly reload")
	assert.NoError(t, os.Rename(s.home+"/odd place", s.home+"/renamed"))
	s.notInstalled(standIn(), cli+" is gone", "profiles.work.executable", "firefly reload")

	s.write(".bashrc", `PATH="$HOME/renamed:$HOME/runtime2:$PATH"`)
	s.Find(t.Context())
	s.prepare(standIn())
}

func TestAnInteractiveShellThatRunsAwayIsAskedAgainPlainly(t *testing.T) {
	s := newService(t, t.TempDir())
	s.write(".profile", `PATH="$HOME/odd:$PATH"; case $- in *i*) exec true ;; esac`)
	s.write("odd/standin", "#!/bin/sh\necho 1.2.3\n")
	s.prepare(standIn())
}

func TestBrokenProgramsAreNamed(t *testing.T) {
	s := newService(t, t.TempDir())
	spec := standIn()
	spec.Executable = s.home + "/absent"
	s.notInstalled(spec, spec.Executable+" does not exist", "profiles.work.executable")
	spec.Executable = s.home
	s.notInstalled(spec, "not an executable file")
	spec.Executable = s.write("orphan", "#!/no/such/node\n")
	s.notInstalled(spec, "/no/such/node")
	spec.Executable = s.write("broken", "#!/bin/sh\necho 'Cannot find module' >&2; exit 1\n")
	s.notInstalled(spec, "Cannot find module", "npm install")
}

func TestBillingSettingsNeedTheProfilesConsent(t *testing.T) {
	billing := map[config.Provider][]string{
		config.Claude: {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK"},
		config.Codex:  {"CODEX_API_KEY", "OPENAI_API_KEY"},
	}
	own := []string{"HTTPS_PROXY=proxy", "NODE_EXTRA_CA_CERTS=ca", "GITHUB_TOKEN=secret", "NOTIFY_SOCKET=secret", "CLAUDE_CODE_SIMPLE=secret"}
	for _, name := range slices.Concat(billing[config.Claude], billing[config.Codex]) {
		own = append(own, name+"=paid")
	}
	s := newService(t, t.TempDir(), own...)
	executable := s.write("cli", "#!/bin/sh\n"+`echo '{"models":[{"v":"1.2.3"}]}'`)

	for provider, names := range billing {
		for _, consent := range []bool{false, true} {
			got := s.prepare(nodeproto.CLISpec{
				Profile: "work", Provider: provider, Executable: executable, AllowAPIBilling: consent,
				AgentEnv: map[string]string{"CI": "1", names[0]: "paid"},
			})
			for _, env := range [][]string{got.InferenceEnv, got.AgentEnv} {
				all, wantPaid := strings.Join(env, "\n"), 0
				if consent {
					wantPaid = len(names)
				}
				if strings.Count(all, "=paid") != wantPaid || strings.Contains(all, "=secret") ||
					!slices.Contains(env, "HTTPS_PROXY=proxy") || !slices.Contains(env, "NODE_EXTRA_CA_CERTS=ca") {
					t.Errorf("%s with consent %t gets %q", provider, consent, env)
				}
			}
			if !slices.Contains(got.AgentEnv, "CI=1") || slices.Contains(got.InferenceEnv, "CI=1") {
				t.Errorf("the profile's env must reach agent jobs, and only those: %+v", got)
			}
			if warned := strings.Contains(strings.Join(got.Warnings, ""), "allow_api_billing"); warned == consent {
				t.Errorf("%s with consent %t has the warnings %q", provider, consent, got.Warnings)
			}
		}
	}
}

func TestFingerprintFollowsTheProgramAndTheLogin(t *testing.T) {
	s := newService(t, t.TempDir())
	install := func(version string) {
		path := s.write("bin/next", "#!/bin/sh\necho run >> ~/runs; echo "+version+"\n")
		assert.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(0, 0)))
		assert.NoError(t, os.Rename(path, s.home+"/bin/standin"))
	}
	install("1.0.0")
	first, same := s.prepare(standIn()), s.prepare(standIn())
	s.write(".claude/.credentials.json", "{}")
	signedIn := s.prepare(standIn())
	if runs, _ := os.ReadFile(s.home + "/runs"); string(runs) != "run\n" {
		t.Errorf("an unchanged CLI was run again: %q", runs)
	}
	install("2.0.0")
	upgraded := s.prepare(standIn())
	if same.Fingerprint != first.Fingerprint || signedIn.Fingerprint == first.Fingerprint ||
		upgraded.Fingerprint == signedIn.Fingerprint || upgraded.Version != "2.0.0" {
		t.Errorf("first %+v\nsame %+v\nsigned in %+v\nupgraded %+v", first, same, signedIn, upgraded)
	}
}

func TestAVersionManagersShimWorksInCodexsBareHome(t *testing.T) {
	s := newService(t, t.TempDir())
	s.write(".volta/tools/cli", "#!/bin/sh\necho 1.2.3\n")
	shim := s.write(".volta/bin/standin", "#!/bin/sh\nexec ~/.volta/tools/cli\n")
	got := s.prepare(nodeproto.CLISpec{Profile: "work", Provider: config.Codex, Executable: shim})
	if got.Version != "1.2.3" || got.ModelCatalog != "" || len(got.Warnings) != 1 {
		t.Errorf("want the version, and a warning in place of a catalog; got %+v", got)
	}
}

func TestPreparesTheRealCLIs(t *testing.T) {
	home, _ := realcli.New(t)
	s := newService(t, home.Dir)
	assert.NoError(t, home.SignOut(scripted.Claude))
	if found := s.Find(t.Context()).CLIs; len(found) != 2 || !found[config.Codex].HasLogin || found[config.Claude].HasLogin {
		t.Errorf("found %+v", found)
	}
	if claude := s.prepare(nodeproto.CLISpec{Profile: "claude", Provider: config.Claude}); claude.Version == "" || len(claude.Warnings) > 0 {
		t.Errorf("Claude Code: %+v", claude)
	}

	codex := s.prepare(nodeproto.CLISpec{Profile: "codex", Provider: config.Codex})
	inference, agent := userenv.Parse(codex.InferenceEnv), userenv.Parse(codex.AgentEnv)
	if codex.Version == "" || len(codex.Warnings) > 0 || agent["HOME"] != home.Dir || inference["CODEX_HOME"] == agent["CODEX_HOME"] {
		t.Errorf("Codex: %+v", codex)
	}
	for _, dir := range []string{inference["HOME"], codex.NeutralDir} {
		if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
			t.Errorf("%s is not empty: %v, %v", dir, entries, err)
		}
	}
	for _, env := range []userenv.Vars{inference, agent} {
		if target, err := os.Readlink(env["CODEX_HOME"] + "/auth.json"); target != home.LoginFile(scripted.Codex) {
			t.Errorf("auth.json links to %q: %v", target, err)
		}
	}

	list := exec.CommandContext(t.Context(), codex.Executable, "debug", "models", "-c", `model_catalog_json="`+codex.ModelCatalog+`"`)
	list.Env = codex.InferenceEnv
	out, err := list.Output()
	assert.NoError(t, err)
	var catalog struct{ Models []map[string]any }
	assert.NoError(t, json.Unmarshal(out, &catalog))
	if len(catalog.Models) == 0 {
		t.Error("Codex loaded no model from the catalog")
	}
	for _, model := range catalog.Models {
		if model["tool_mode"] != nil || model["apply_patch_tool_type"] != nil || model["context_window"] != nil {
			t.Errorf("%v still has native tools, or would be compacted", model["slug"])
		}
	}
}
