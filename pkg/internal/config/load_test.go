package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

const sample = `listen = ["127.0.0.1:9000"]
allowed_origins = ["HTTP://Localhost:80/"]
default_profile = "révision"

[profiles.codex]
executable = "~/outils/clé/codex"
writable = ["~/.npm"]
memory_max = "1.5GiB"
cpu_quota = 150
fallback = "révision"

[profiles."révision"]
provider = "claude"
mode = "envelope"

[profiles."révision".agents.reader]
description = "Lit le café"
prompt = """
Première ligne.
Seconde ligne."""

[aliases]
"gpt-4o" = "bridge/codex/gpt-5.5"

[limits]
agent_timeout = "1d12h"
auto_resumes = 0
`

func load(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	t.Setenv("HOME", "/home/me")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("config.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load("config.toml")
}

func sampleConfig() config.Config {
	codex := config.DefaultProfile(config.Codex)
	codex.Executable, codex.Writable = "/home/me/outils/clé/codex", []string{"/home/me/.npm"}
	codex.MemoryMax, codex.CPUQuota, codex.Fallback = 3<<29, 150, "révision"
	review := config.DefaultProfile(config.Claude)
	review.Mode = config.ModeEnvelope
	review.Agents = map[string]config.Subagent{"reader": {Description: "Lit le café", Prompt: "Première ligne.\nSeconde ligne."}}
	want := config.Default()
	want.Listen, want.AllowedOrigins = []string{"127.0.0.1:9000"}, []string{"http://localhost"}
	want.DefaultProfile = "révision"
	want.Profiles = map[string]config.Profile{"codex": codex, "révision": review}
	want.Aliases = map[string]string{"gpt-4o": "bridge/codex/gpt-5.5"}
	want.Limits.AgentTimeout, want.Limits.AutoResumes = config.Duration(36*time.Hour), 0
	return want
}

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":        sample,
		"CRLF":         strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":          "\ufeff" + sample,
		"UTF-16":       utf16,
		"no last line": strings.TrimSpace(sample),
		"stray spaces": strings.NewReplacer(` = "r`, "\t=  \" r", `"claude"`, `" Claude "  `, `["`, `[ " `, "\n[", "\n\n  [").Replace(sample),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := load(t, text)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(sampleConfig(), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMissingFileGivesTheDefaults(t *testing.T) {
	got, err := config.Load(filepath.Join(t.TempDir(), "none.toml"))
	if diff := cmp.Diff(config.Default(), got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestProbableMistakeIsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"retention = '1M'":                         `:1: retention: nothing is pruned, because "1M" could mean minutes or months; write "1m" for minutes, or "30d" for months`,
		"retention = ' 6 M '":                      `"180d"`,
		"retention = '90m'":                        `:1: retention: prompts and answers are deleted only 1h30m after`,
		"retention = '24H'":                        "",
		"retention = '0s'":                         "",
		"limits.agent_timeout = '5M'":              "",
		"[profiles.codex]\nmemory_max = '2'":       `:2: profiles.codex.memory_max: 2 has no unit, so it means bytes; add one, as in "2GiB"`,
		"[profiles.codex]\nmemory_max = 4096":      `"4096MiB"`,
		"[profiles.codex]\nmemory_max = 0":         "",
		"[profiles.codex]\nmemory_max = 100000000": "",
		"limits.attempt_output = 2048":             `"2048MiB"`,
		"limits.attempt_output = '2KiB'":           "",
		"limits.bus_message = 16":                  `"16KiB"`,
		"limits.bus_message = 4096":                "",
	} {
		cfg, err := load(t, text)
		got := strings.Join(cfg.Warnings, "\n")
		if err != nil || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q:\n got %s, %v\nwant %s", text, got, err, want)
		}
		if strings.Contains(got, "months") && cfg.Retention != 0 {
			t.Errorf("%q prunes after %s", text, cfg.Retention)
		}
	}
}

func TestEverySizeWithoutItsUnitIsAWarning(t *testing.T) {
	for table, keys := range map[string]any{"": config.Config{}, "limits.": config.Limits{}, "profiles.codex.": config.Profile{}} {
		for field := range reflect.TypeOf(keys).Fields() {
			if key := table + field.Tag.Get("toml"); field.Type == reflect.TypeFor[config.Size]() {
				if cfg, err := load(t, key+" = 8"); err != nil || len(cfg.Warnings) != 1 {
					t.Errorf("%s gave %q, %v", key, cfg.Warnings, err)
				}
			}
		}
	}
}

func TestErrorNamesFileLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"listen\u00a0= []":                                       `:1: not valid TOML: U+00A0 cannot stand here`,
		"default_profile = “codex”":                              `:1: not valid TOML: U+201C '“' cannot stand here`,
		"\n[profiles.café]":                                      `:2: not valid TOML: U+00E9 'é' cannot stand here`,
		"\nlisen = []":                                           `:2: lisen: unknown key; the keys here are aliases,`,
		"Default-Profile = 'codex'":                              `:1: Default-Profile: unknown key; write it as default_profile`,
		"listen = '127.0.0.1:1'":                                 `:1: listen: expected a list in [brackets], found the text "127.0.0.1:1"`,
		"listen = [\n'127.0.0.1:1',\n'8766']":                    `:3: listen[1]: "8766" is not a host and a port`,
		"allowed_hosts = ['http://box']":                         `:1: allowed_hosts[0]: "http://box" is not a host name`,
		"allowed_origins = ['*']":                                `:1: allowed_origins[0]: "*" is not an origin`,
		"default_profile = 'other'":                              `:1: default_profile: there is no profile "other"; the profiles are claude, codex, gemini, opencode`,
		"# ok\n# caf\xe9":                                        `:2: this line is not UTF-8 text`,
		"\n\nlisten = [":                                         `:3: `,
		"\n[profiles.fast]\nmodel = 'x'":                         `:2: profiles.fast.provider: missing`,
		"[profiles.'a/b']\nprovider = 'codex'":                   `:1: profiles."a/b": a profile's name is`,
		"[profiles.codex]\nconcurrency = '4'":                    `:2: profiles.codex.concurrency: expected a whole number`,
		"[profiles.codex]\nconcurrency = 0":                      `:2: profiles.codex.concurrency: must be at least 1`,
		"[profiles.codex]\nmode = 'fast'":                        `:2: profiles.codex.mode: "fast" is not a choice; write "native" or "envelope"`,
		"[profiles.codex]\n\nmax_turns = 3":                      `:3: profiles.codex.max_turns: only claude profiles have this option`,
		"[profiles.codex.agents.a]\nprompt = 'x'":                `:1: profiles.codex.agents: only claude profiles`,
		"profiles = { codex = { max_turns = 3 } }":               `:1: profiles.codex.max_turns: only claude profiles`,
		"[profiles.codex]\nfallback = 'codex'":                   `:2: profiles.codex.fallback: "codex" shares this profile's quota`,
		"[profiles.codex]\nwritable = ['cache']":                 `:2: profiles.codex.writable[0]: "cache" is not an absolute path`,
		"[profiles.codex]\ninherit = ['env']":                    `:2: profiles.codex.inherit[0]: "env" is not a choice; write "skills" or`,
		"[profiles.codex.mcp_servers.a]\nenv.A.from_env = '$A'":  `:2: profiles.codex.mcp_servers.a.env.A: from_env takes the name of a variable`,
		"[profiles.codex.mcp_servers.a]\nenv.A.env = 'A'":        `:2: profiles.codex.mcp_servers.a.env.A: expected text in quotes, or a table`,
		"[profiles.codex]\nsetup = ['npm ci']":                   `:2: profiles.codex.setup: no shell runs this`,
		"[profiles.codex]\nsandbox = 'danger-full-access'":       `:2: profiles.codex.sandbox: to turn the sandbox off`,
		"[profiles.codex]\nmemory_max = '1,5G'":                  `:2: profiles.codex.memory_max: "1,5G" is not a size`,
		"[profiles.codex]\ncpu_quota = 1.5":                      `:2: profiles.codex.cpu_quota: "1.5" is not a whole percentage`,
		"[profiles.codex.mcp_servers.docs]":                      `:1: profiles.codex.mcp_servers.docs: set either command or url`,
		"[aliases]\ngpt = 'codex'":                               `:2: aliases.gpt: "codex" is not a model of Firefly's`,
		"profiles.codex.enabled=false\naliases.a='bridge/codex'": `:2: aliases.a: the profile "codex" is disabled`,
		"[limits]\nagent_timeout = 60":                           `:2: limits.agent_timeout: "60" is not a duration`,
		"[limits]\nmessages = 0":                                 `:2: limits.messages: must be more than 0`,
	} {
		_, err := load(t, text)
		if !api.HasCode(err, api.CodeInvalidConfig) || !strings.HasPrefix(err.Error(), "config.toml"+want) {
			t.Errorf("%q:\n got %v\nwant config.toml%s", text, err, want)
		}
	}
}
