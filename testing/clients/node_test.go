//go:build system

package clients

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestNodeClients(t *testing.T) {
	s := suite.Shared(t)
	process := startSDKs(t, node(t, s, "node/main.ts"))
	for _, name := range []string{
		"openai chat", "openai responses", "anthropic",
		"ai openai", "ai openai chat", "ai openai-compatible", "ai anthropic",
	} {
		t.Run(name, func(t *testing.T) { exercise(t, s, process.client(name), nativeProfiles()) })
	}
}

func TestTypeScriptSnippets(t *testing.T) {
	s := suite.Shared(t)
	for _, snippet := range snippets(t, "ts") {
		cmd := node(t, s, "--input-type=module-typescript")
		cmd.Stdin = strings.NewReader(snippet)
		expectDefaultAnswer(t, cmd, snippet)
	}
}

// node prepares the Node.js that $NODE names, where it finds the packages.
func node(t *testing.T, s *suite.Suite, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("NODE"), "node"), args...)
	cmd.Env, cmd.Stderr = sdkEnv(t, s), t.Output()
	return cmd
}
