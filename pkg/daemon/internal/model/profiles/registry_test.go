package profiles

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
	"github.com/firefly-bridge/firefly/testing/assert"
)

// signedIn says which CLIs are installed, and whether each has a login.
type signedIn map[config.Provider]bool

func load(r *Registry, cfg config.Config, clis signedIn) *Registry {
	found := nodeproto.Inventory{CLIs: map[config.Provider]nodeproto.FoundCLI{}}
	for provider, login := range clis {
		found.CLIs[provider] = nodeproto.FoundCLI{HasLogin: login}
	}
	r.current.Store(r.build(cfg, found))
	return r
}

func table(provider config.Provider, change func(*config.Profile)) config.Profile {
	profile := config.DefaultProfile(provider)
	change(&profile)
	return profile
}

func TestTheDefaultIsAProfileThatCanWork(t *testing.T) {
	off := map[string]config.Profile{"codex": table(config.Codex, func(p *config.Profile) { p.Enabled = false })}
	extra := map[string]config.Profile{"another": config.DefaultProfile(config.Codex)}
	for _, c := range []struct {
		cfg  config.Config
		clis signedIn
		want string
	}{
		{config.Config{}, signedIn{config.Codex: true, config.Claude: true}, "codex"},
		{config.Config{}, signedIn{config.Codex: false, config.Claude: true}, "claude"},
		{config.Config{Profiles: off}, signedIn{config.Codex: true, config.Claude: false}, "claude"},
		{config.Config{Profiles: extra}, signedIn{config.Codex: true}, "codex"},
		{config.Config{Profiles: extra}, signedIn{config.Claude: false}, "claude"},
		{config.Config{DefaultProfile: "claude"}, signedIn{config.Codex: true, config.Claude: false}, "claude"},
	} {
		if got, err := load(NewRegistry(nil), c.cfg, c.clis).Get(""); err != nil || got.Name != c.want {
			t.Errorf("with %v and %v: got %+v, %v; want %s", c.cfg.Profiles, c.clis, got, err, c.want)
		}
	}
}

func TestAMissingProfileSaysWhy(t *testing.T) {
	_, err := load(NewRegistry(nil), config.Config{}, nil).Get("")
	assert.Refused(t, err, api.CodeCLINotInstalled, "neither Codex nor Claude Code")

	r := load(NewRegistry(nil), config.Config{Profiles: map[string]config.Profile{
		"old": table(config.Codex, func(p *config.Profile) { p.Enabled = false }),
	}}, signedIn{config.Codex: true})
	_, err = r.Get("claude")
	assert.Refused(t, err, api.CodeCLINotInstalled, "npm install -g @anthropic-ai/claude-code")
	_, err = r.Get("old")
	assert.Refused(t, err, api.CodeNotFound, "profiles.old.enabled")
	_, err = r.Get("typo")
	assert.Refused(t, err, api.CodeNotFound, "the profiles are codex")
}

func TestModelNames(t *testing.T) {
	r := load(NewRegistry(nil), config.Config{
		Profiles: map[string]config.Profile{"claude": table(config.Claude, func(p *config.Profile) { p.Model = "sonnet" })},
		Aliases:  map[string]string{"gpt-4o": "bridge/codex", "big": "bridge/claude/opus"},
	}, signedIn{config.Codex: true, config.Claude: true})

	for id, want := range map[string]string{
		"bridge/codex": "codex:", "bridge/codex/org/m": "codex:org/m", "gpt-4o": "codex:",
		"bridge/claude": "claude:sonnet", "bridge/claude/opus[1m]": "claude:opus[1m]", "big": "claude:opus",
	} {
		if got, err := r.Resolve(t.Context(), id, anyone); err != nil || got.Profile.Name+":"+got.Upstream != want || got.ID != id {
			t.Errorf("%s: got %+v, %v; want %s", id, got, err, want)
		}
	}
	for _, id := range []string{"", "codex", "bridge/", "bridge/other", "bridge/codex/", "bridge/claude/--help", "bridge/codex/a b"} {
		_, err := r.Resolve(t.Context(), id, anyone)
		assert.Refused(t, err, api.CodeModelNotFound, "bridge/claude, bridge/claude/sonnet, bridge/codex, big, gpt-4o")
	}
	_, err := r.Resolve(t.Context(), "llama-3", anyone)
	assert.Refused(t, err, api.CodeModelNotFound, `"llama-3" = "bridge/codex"`)
	_, err = r.Resolve(t.Context(), "us.anthropic.claude-opus", anyone)
	assert.Refused(t, err, api.CodeModelNotFound, `= "bridge/claude"`)

	onlyCodex := Chooser{Allowed: func(profile string) bool { return profile == "codex" }, Models: accountModels}
	var listed []string
	for _, model := range r.Models(t.Context(), onlyCodex) {
		listed = append(listed, model.ID)
	}
	if diff := cmp.Diff([]string{"bridge/codex", "gpt-4o", "gpt-6-astra", "gpt-6-terra", "gpt-6-luna"}, listed); diff != "" {
		t.Errorf("a restricted list (-want +got):\n%s", diff)
	}
	for _, id := range []string{"bridge/other", strings.Repeat("x", 1<<20)} {
		if _, err := r.Resolve(t.Context(), id, onlyCodex); strings.Contains(err.Error(), "claude") || len(err.Error()) > 1000 {
			t.Errorf("the error says too much: %.1000s", err)
		}
	}
}

func TestAReloadReplacesOnlyWhatChanged(t *testing.T) {
	r := load(NewRegistry(nodes.NewFleet(paths.Paths{Runtime: t.TempDir()}, "test").Local()), config.Config{}, both)
	before := r.All()
	after := load(r, config.Config{Profiles: map[string]config.Profile{
		"codex": table(config.Codex, func(p *config.Profile) { p.Concurrency = 1 }),
	}}, both).All()
	if after[0] != before[0] || after[1] == before[1] {
		t.Errorf("want claude kept and codex replaced: before %v, after %v", before, after)
	}

	assert.Refused(t, r.Load(t.Context(), config.Config{}), api.CodeUnavailable, "firefly-node is not running")
	if r.All()[1] != after[1] {
		t.Error("a failed reload changed the profiles")
	}
}
