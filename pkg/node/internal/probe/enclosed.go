package probe

import (
	"context"
	"os"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/bubblewrap"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/subprocess"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// googleAccount is Gemini CLI's name for the sign-in that is a subscription.
const googleAccount = "oauth-personal"

// readGeminiSettings judges the sign-in by its files, since asking Gemini CLI would start its sign-in.
func readGeminiSettings(env *userenv.Env, spec nodeproto.CLISpec) (own ownSettings) {
	var settings struct {
		Model    struct{ Name string }
		Security struct{ Auth struct{ SelectedType string } }
	}
	if err := clifiles.ReadSettings(env, spec.Provider, &settings); err != nil {
		return ownSettings{refusal: api.AsError(err)}
	}
	_, missing := os.Stat(loginFile(env, spec.Provider))
	switch chosen := settings.Security.Auth.SelectedType; {
	case chosen == "", chosen == googleAccount && missing != nil:
		own.refusal = api.Errorf(api.CodeCLINotSignedIn, "Gemini CLI is not signed in; run `gemini` and sign in with Google")
	case chosen == googleAccount:
		own.billing = "subscription"
	case spec.AllowAPIBilling:
		own.billing = chosen
	default:
		own.refusal = api.Errorf(api.CodeCLINotSubscription, "Gemini CLI is set to %q, which bills by use; run `gemini` and sign in with Google, or %s", chosen, allowBilling(spec))
	}
	own.model = settings.Model.Name
	return own
}

func readOpenCodeSettings(env *userenv.Env, spec nodeproto.CLISpec) ownSettings {
	var settings struct{ Model string }
	if err := clifiles.ReadSettings(env, spec.Provider, &settings); err != nil {
		return ownSettings{refusal: api.AsError(err)}
	}
	return ownSettings{model: settings.Model}
}

// tryEnclosure sees whether Firefly can confine a CLI that has no sandbox of its own.
func tryEnclosure(ctx context.Context, cli subprocess.Command, profile string) *api.Error {
	cli.Argv = []string{"/usr/bin/env", bubblewrap.Program}
	if _, err := query(ctx, cli, bubblewrap.Trial()...); err != nil {
		return api.Errorf(api.CodeSandboxUnavailable, "the agent cannot be confined (%.300s). %s. To run it with all your rights instead, set profiles.%s.bypass = true", err.Error(), bubblewrap.Advice, profile)
	}
	return nil
}
