package realcli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/firefly-bridge/firefly/testing/scripted"
)

// The models that Gemini CLI and OpenCode are set to.
const (
	GeminiModel   = "gemini-2.5-pro"
	OpenCodeModel = "local/one"
)

// InstallOverACP is for [Main] in a package that also runs [scripted.OverACP].
func InstallOverACP(ctx context.Context) error {
	for _, p := range scripted.OverACP() {
		if _, err := Install(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// geminiWrapper hands over the made-up token itself, since Gemini CLI would ask Google about one from its file.
func (h *Home) geminiWrapper(program string) string {
	node, _ := exec.LookPath("node") // npm has run on it
	return fmt.Sprintf(`#!/bin/sh
export CODE_ASSIST_ENDPOINT=%s
if grep -qs made-up-access-token ~/.gemini/oauth_creds.json; then
	export GOOGLE_GENAI_USE_GCA=true GOOGLE_CLOUD_ACCESS_TOKEN=made-up-access-token
fi
exec %s %s "$@"
`, h.ModelURL, Quote(node), Quote(program))
}

func openCodeWrapper(program string) string {
	return fmt.Sprintf("#!/bin/sh\nexport OPENCODE_DISABLE_MODELS_FETCH=1 npm_config_offline=true\nexec %s \"$@\"\n", Quote(program))
}

func (h *Home) signInGemini() error {
	return errors.Join(
		writeJSON(h.LoginFile(scripted.Gemini), object{"access_token": "made-up-access-token"}),
		writeJSON(filepath.Join(h.Dir, ".gemini", "settings.json"), object{
			"security": object{"auth": object{"selectedType": "oauth-personal"}}, "model": object{"name": GeminiModel},
			"privacy": object{"usageStatisticsEnabled": false}, "general": object{"enableAutoUpdate": false},
		}),
	)
}

// signInOpenCode sets the scripted model up as a user would a local one.
func (h *Home) signInOpenCode() error {
	model := object{"modalities": object{"input": []string{"text", "image"}, "output": []string{"text"}}, "variants": object{"low": object{"reasoningEffort": "low"}}}
	return errors.Join(
		writeJSON(h.LoginFile(scripted.OpenCode), object{"local": object{"type": "api", "key": "made-up-key"}}),
		writeJSON(filepath.Join(cmp.Or(h.ConfigDir, filepath.Join(h.Dir, ".config")), "opencode", "opencode.json"), object{
			"model": OpenCodeModel,
			"provider": object{"local": object{
				"npm": "@ai-sdk/openai-compatible", "options": object{"baseURL": h.ModelURL + "/v1"}, "models": object{"one": model, "two": model},
			}},
		}),
	)
}
