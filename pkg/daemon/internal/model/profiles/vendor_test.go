package profiles

import (
	"context"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/testing/assert"
)

var anyone = Chooser{Allowed: func(string) bool { return true }, Models: accountModels}

func accountModels(_ context.Context, p *Profile) ([]AccountModel, error) {
	if p.Config.Provider == config.Codex {
		return []AccountModel{{ID: "gpt-secret-mini", Hidden: true}, {ID: "gpt-6-astra", Default: true}, {ID: "gpt-6-terra"}, {ID: "gpt-6-luna"}}, nil
	}
	return []AccountModel{
		{ID: "claude-fable-5", ShortName: "fable", MayCostCredits: true, Default: true},
		{ID: "claude-opus-5", ShortName: "opus"}, {ID: "claude-sonnet-5", ShortName: "sonnet"}, {ID: "claude-haiku-4-5-20251001", ShortName: "haiku"},
	}, nil
}

var both = signedIn{config.Codex: true, config.Claude: true}

// wantModels compares each name's answer, as "PROFILE:MODEL" or an error's code.
func wantModels(t *testing.T, r *Registry, chooser Chooser, want map[string]string) {
	t.Helper()
	for id, want := range want {
		model, err := r.Resolve(t.Context(), id, chooser)
		var got string
		if err != nil {
			got = string(api.AsError(err).Code)
		} else {
			got = model.Profile.Name + ":" + model.Upstream
		}
		if got != want {
			t.Errorf("%s: got %s (%v), want %s", id, got, err, want)
		}
	}
}

func TestVendorsNamesGetTheirModelOrTheNearest(t *testing.T) {
	wantModels(t, load(NewRegistry(nil), config.Default(), both), anyone, map[string]string{
		"gpt-6-terra": "codex:gpt-6-terra", "GPT-6-Luna": "codex:gpt-6-luna", "gpt-secret-mini": "codex:gpt-secret-mini",
		"gpt-4o-mini": "codex:gpt-6-luna", "gpt-4o": "codex:gpt-6-terra", "o3": "codex:gpt-6-astra", "codex-mini-latest": "codex:gpt-6-luna",
		"sonnet": "claude:claude-sonnet-5", "claude-fable-5": "claude:claude-fable-5", "claude-haiku-4-5": "claude:claude-haiku-4-5-20251001",
		"claude-3-5-haiku-latest": "claude:claude-haiku-4-5-20251001", "claude-fable-4": "claude:claude-opus-5", "claude-2.1": "claude:claude-opus-5",
		"olmo-2": "model_not_found", "opus-mt": "model_not_found", "gpt- x": "model_not_found",
	})
	wantModels(t, load(NewRegistry(nil), config.Default(), signedIn{config.Claude: true}), anyone, map[string]string{
		"gpt-4o-mini": "claude:claude-haiku-4-5-20251001", "gpt-4.1": "claude:claude-sonnet-5", "gpt-5": "claude:claude-opus-5",
	})
	wantModels(t, load(NewRegistry(nil), config.Config{}, both), anyone, map[string]string{
		"gpt-6-terra": "codex:gpt-6-terra", "haiku": "claude:claude-haiku-4-5-20251001", "gpt-4o-mini": "model_not_found", "claude-haiku-4-5-20250101": "model_not_found",
	})
}

func TestNoProfileIsPickedThatCostsMoneyOrIsForbidden(t *testing.T) {
	cfg := config.Default()
	cfg.Profiles = map[string]config.Profile{
		"codex": table(config.Codex, func(p *config.Profile) { p.AllowOverage = true }),
		"keyed": table(config.Codex, func(p *config.Profile) { p.AllowAPIBilling = true }),
	}
	r := load(NewRegistry(nil), cfg, both)
	wantModels(t, r, anyone, map[string]string{"gpt-6-terra": "claude:claude-sonnet-5", "bridge/keyed": "keyed:"})

	notClaude := Chooser{Allowed: func(profile string) bool { return profile != "claude" }, Models: accountModels}
	_, err := r.Resolve(t.Context(), "gpt-6-terra", notClaude)
	assert.Refused(t, err, api.CodeModelNotFound, `"gpt-6-terra" = "bridge/codex"`, "API billing or overage")
}

func TestOnlyACLIThatIsNotThereIsPassedOver(t *testing.T) {
	r := load(NewRegistry(nil), config.Default(), both)
	for code, want := range map[api.Code]string{api.CodeCLINotSignedIn: "claude:claude-sonnet-5", api.CodeProviderUnreachable: "provider_unreachable"} {
		chooser := anyone
		chooser.Models = func(ctx context.Context, p *Profile) ([]AccountModel, error) {
			if p.Name == "codex" {
				return nil, api.Errorf(code, "no")
			}
			return accountModels(ctx, p)
		}
		wantModels(t, r, chooser, map[string]string{"gpt-4o": want})
	}
}

func TestAliasesWinAndMayBePatterns(t *testing.T) {
	cfg := config.Default()
	cfg.Aliases = map[string]string{"gpt-6-luna": "bridge/claude/a", "gpt-*": "bridge/claude/b", "gpt-*-mini": "bridge/claude/c", "*": "bridge/codex/d"}
	r := load(NewRegistry(nil), cfg, both)
	wantModels(t, r, anyone, map[string]string{
		"gpt-6-luna": "claude:a", "gpt-6-astra": "claude:b", "GPT-4o-mini": "claude:c", "org/llama": "codex:d", "sonnet": "codex:d",
		"bridge/claude": "claude:", "bridge/typo": "model_not_found",
	})
	for id, want := range map[string]bool{"gpt-6-luna": false, "bridge/codex": false, "gpt-4o": true} {
		if model, _ := r.Resolve(t.Context(), id, anyone); model.LimitsLength != want || model.ID != id {
			t.Errorf("%s: got %+v", id, model)
		}
	}
}
