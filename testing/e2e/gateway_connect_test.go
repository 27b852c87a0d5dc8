package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// The user has put what `firefly env --for` prints where their own CLIs always read it.
func TestCLIsThatArePointedAtFireflyLeaveItsWorkersAlone(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"no config":   "",
		"API billing": "[profiles.claude]\nallow_api_billing = true\n[profiles.codex]\nallow_api_billing = true\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := suite.Start(t, suite.Options{Config: config})
			variables := strings.Fields(s.Run(t, "env", "--for", "claude-code", "--format", "dotenv") + "\n" + s.Run(t, "env", "--format", "dotenv"))
			token := strings.TrimSpace(s.Shell(t, s.Dir, `eval "$(firefly env)"; echo "$OPENAI_API_KEY"`))
			putFile(t, filepath.Join(s.Home.Dir, ".codex", "config.toml"), s.Run(t, "env", "--for", "codex"))
			putFile(t, filepath.Join(s.Home.Dir, ".claude", "settings.json"), fmt.Sprintf(`{"env":{"ANTHROPIC_BASE_URL":%q,"ANTHROPIC_AUTH_TOKEN":%q}}`, s.URL, token))
			s.Env = append(s.Env, variables...)
			s.Restart(t)

			for _, provider := range scripted.Providers() {
				s.Ask(t, token, string(provider), "hello").WantAnswer(t, scripted.DefaultText)
				s.Run(t, "job", "submit", "--profile", string(provider), "--workspace", t.TempDir(), "--wait", "hello")
			}
			for _, request := range s.Model.Requests() {
				if strings.Contains(fmt.Sprint(request.Header), token) {
					t.Errorf("%s sent Firefly's own token to its service", request.Provider)
				}
			}
			if jobs := s.Run(t, "job", "list", "--all", "--json"); strings.Count(jobs, `"execution":"inference"`) != 2 {
				t.Errorf("want only the two requests that were asked for:\n%s", jobs)
			}
		})
	}
}

func TestReloadSaysWhatNeedsARestart(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}})
	reload := func() string {
		result := s.Try(t, "reload")
		return result.Stdout + result.Stderr
	}
	assert.NoError(t, os.WriteFile(s.ConfigFile(), []byte("listen = [\"127.0.0.1:19999\"]\n"), 0o600))
	assert.Mentions(t, reload(), "`listen` has changed", "firefly stop")
	s.WriteConfig(t, "")
	if output := reload(); strings.Contains(output, "restart") {
		t.Errorf("with the old address back:\n%s", output)
	}
}
