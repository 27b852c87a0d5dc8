package probe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/joho/godotenv"
	"github.com/pelletier/go-toml/v2"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/clifiles"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// ownSettings is what matters to Firefly in the files that a CLI loads in a terminal.
type ownSettings struct {
	// vars are those that the files add to the CLI's environment, and unread says why they are not known.
	vars   userenv.Vars
	unread error
	// advice is [nodeproto.Installation.SignInAdvice].
	advice string
	// model is the user's choice, billing says how the CLI is signed in, and refusal why no job can start.
	model, billing string
	refusal        *api.Error
}

func readSettings(env *userenv.Env, spec nodeproto.CLISpec) ownSettings {
	if read := upkeepOf(spec.Provider).readSettings; read != nil {
		return read(env, spec)
	}
	return ownSettings{}
}

// firstSet returns the name of a variable that has a value, if any has.
func firstSet(vars userenv.Vars) string {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if !slices.Contains([]string{"", "0", "false"}, vars[name]) {
			return name
		}
	}
	return ""
}

func allowBilling(spec nodeproto.CLISpec) string {
	return fmt.Sprintf("set profiles.%s.allow_api_billing = true", spec.Profile)
}

func readClaudeSettings(env *userenv.Env, spec nodeproto.CLISpec) (own ownSettings) {
	cli, path := spec.Provider.Describe(), filepath.Join(clifiles.Home(env, spec.Provider), "settings.json")
	var settings struct {
		Env          map[string]any `json:"env"`
		APIKeyHelper string         `json:"apiKeyHelper"`
	}
	own.vars, own.unread = userenv.Vars{}, clifiles.ReadOptional(path, func(text []byte) error { return json.Unmarshal(text, &settings) })
	for name, value := range settings.Env {
		own.vars[name] = fmt.Sprint(value) // people write 1 and true without quotes
	}
	const reload = ", then run `firefly reload`"
	shell, file := env.Only(cli.BillingSwitches...), own.vars.Only(cli.BillingSwitches...)
	switch inShell, inFile := firstSet(shell), firstSet(file); {
	case pointsAtFirefly(shell, spec.OwnURLs), pointsAtFirefly(file, spec.OwnURLs): // that is no sign-in
	case own.vars[cli.LoginVariable] != "":
		own.advice = fmt.Sprintf("Claude Code gets %s from %s, which workers do not load; export it in your shell's profile%s", cli.LoginVariable, path, reload)
	case inShell != "" && !spec.AllowAPIBilling:
		own.advice = fmt.Sprintf("Claude Code has no subscription, and %s is withheld because it bills by use; run `claude auth login`, or %s%s",
			inShell, allowBilling(spec), reload)
	case inFile != "":
		own.advice = fmt.Sprintf("Claude Code gets %s from %s, which workers do not load; run `claude auth login`, "+
			"or export it and the variables that go with it in your shell's profile and %s%s", inFile, path, allowBilling(spec), reload)
	case settings.APIKeyHelper != "":
		own.advice = fmt.Sprintf("Claude Code gets its key from the apiKeyHelper in %s, which workers do not load; run `claude auth login`, "+
			"or export ANTHROPIC_API_KEY in your shell's profile and %s%s", path, allowBilling(spec), reload)
	}
	return own
}

func readCodexSettings(env *userenv.Env, spec nodeproto.CLISpec) (own ownSettings) {
	home := clifiles.Home(env, spec.Provider)
	own.unread = clifiles.ReadOptional(filepath.Join(home, ".env"), func(text []byte) (err error) {
		own.vars, err = godotenv.UnmarshalBytes(text)
		return err
	})
	if _, err := os.Stat(loginFile(env, spec.Provider)); err == nil {
		return own
	}
	var settings struct {
		Store    string `toml:"cli_auth_credentials_store"`
		Provider string `toml:"model_provider"`
	}
	path := filepath.Join(home, "config.toml")
	_ = clifiles.ReadOptional(path, func(text []byte) error { return toml.Unmarshal(text, &settings) }) // it serves only for advice
	keys := []string{"CODEX_API_KEY", "OPENAI_API_KEY"}
	switch key := cmp.Or(firstSet(env.Only(keys...)), firstSet(own.vars.Only(keys...))); {
	case settings.Store != "" && settings.Store != "file":
		own.advice = fmt.Sprintf("Codex keeps its sign-in in the keyring, where workers cannot find it because they have a home of their own; "+
			"set cli_auth_credentials_store = \"file\" in %s, then run `codex login`", path)
	case settings.Provider != "" && settings.Provider != "openai":
		own.advice = fmt.Sprintf("Codex uses the model_provider %q of %s, which workers do not load; run `codex login` for a subscription, "+
			"or `codex login --with-api-key` and %s", settings.Provider, path, allowBilling(spec))
	case key != "":
		own.advice = fmt.Sprintf("Codex's app-server, which Firefly runs, ignores %s; run `codex login` for a subscription, "+
			"or `printenv %[1]s | codex login --with-api-key` and %s", key, allowBilling(spec))
	}
	return own
}
