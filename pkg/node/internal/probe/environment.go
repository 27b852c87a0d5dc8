package probe

import (
	"fmt"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// environments are the variables of a profile's two kinds of worker.
type environments struct {
	inference, agent userenv.Vars
	warnings         []string
}

func newEnvironments(env *userenv.Env, path userenv.Path, spec nodeproto.CLISpec) environments {
	allowed := ownSettings(spec.Provider)
	if spec.AllowAPIBilling {
		allowed = slices.Concat(allowed, billingSwitches(spec.Provider), billingCompanions(spec.Provider))
	}
	e := environments{
		inference: env.ForChild(path, allowed...),
		agent:     env.ForChild(path, slices.Concat(allowed, toolchains(), userenv.Git())...),
	}
	for _, name := range slices.Sorted(maps.Keys(spec.AgentEnv)) {
		switch {
		case !spec.AllowAPIBilling && userenv.Matches(name, billingSwitches(spec.Provider)):
			e.warnings = append(e.warnings, fmt.Sprintf(
				"profiles.%s.env.%s is withheld, as it would displace the subscription; set profiles.%[1]s.allow_api_billing = true to pass it",
				spec.Profile, name))
		case spec.Provider == config.Codex && name == "CODEX_HOME":
			e.warnings = append(e.warnings, fmt.Sprintf(
				"profiles.%s.env.CODEX_HOME is ignored, as Codex runs in a private home; set it in your shell's profile instead", spec.Profile))
		default:
			e.agent[name] = spec.AgentEnv[name]
		}
	}
	return e
}

// ownSettings locate a CLI's sign-in and certificates, or turn its reporting off.
func ownSettings(provider config.Provider) []string {
	if provider == config.Claude {
		return []string{
			"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER", "DO_NOT_TRACK",
		}
	}
	return []string{"CODEX_CA_CERTIFICATE", "DO_NOT_TRACK"}
}

// billingSwitches make a CLI pay some other way, or send its token elsewhere.
func billingSwitches(provider config.Provider) []string {
	if provider == config.Claude {
		return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*"}
	}
	return []string{"CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"}
}

// billingCompanions do nothing alone, but a billing switch may need them.
func billingCompanions(provider config.Provider) []string {
	if provider == config.Claude {
		return []string{"ANTHROPIC_*", "AWS_*", "CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS", "VERTEX_REGION_*"}
	}
	return []string{"OPENAI_ORGANIZATION", "OPENAI_PROJECT"}
}

// toolchains tell the programs on an agent's PATH where their own files are.
func toolchains() []string {
	return []string{
		"GOPATH", "GOROOT", "GOBIN", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "GRADLE_USER_HOME",
		"ANDROID_HOME", "DOTNET_ROOT", "PYENV_ROOT", "RBENV_ROOT", "GEM_HOME", "GEM_PATH", "NPM_CONFIG_PREFIX", "PKG_CONFIG_PATH",
	}
}
