package clients

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/manual"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// snippets returns the code blocks of one language from the page on clients.
func snippets(t *testing.T, language string) []string {
	t.Helper()
	found := manual.Read(t, "../../docs/clients.md").Blocks(language)
	if len(found) == 0 {
		t.Fatalf("the page has no %s snippet", language)
	}
	return found
}

// sdkEnv is the environment of a user who has followed the page's first step.
func sdkEnv(t *testing.T, s *suite.Suite) []string {
	t.Helper()
	return slices.Concat(s.Env, strings.Fields(s.Run(t, "env", "--anthropic", "--format", "dotenv")))
}

func expectDefaultAnswer(t *testing.T, cmd *exec.Cmd, snippet string) {
	t.Helper()
	if output, err := cmd.Output(); err != nil || !strings.Contains(string(output), scripted.DefaultText) {
		t.Errorf("got %q and %v from:\n%s", output, err, snippet)
	}
}

func TestShellSnippets(t *testing.T) {
	s := suite.Shared(t)
	script := strings.Join(snippets(t, "sh"), "")
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `PATH="$0:$PATH"; `+script, suite.BinDir())
	cmd.Env, cmd.Stderr = s.Env, t.Output()
	expectDefaultAnswer(t, cmd, script)
}

// The Go snippets are the functions of snippets_test.go, which need no build of their own.
func TestGoSnippets(t *testing.T) {
	source, err := os.ReadFile("snippets_test.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, snippet := range snippets(t, "go") {
		if !strings.Contains(string(source), snippet) {
			t.Errorf("snippets_test.go lacks:\n%s", snippet)
		}
	}
	for _, variable := range sdkEnv(t, suite.Shared(t)) {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OPENAI_") || strings.HasPrefix(name, "ANTHROPIC_") {
			t.Setenv(name, value)
		}
	}
	if answer, err := askOpenAI(t.Context(), "Hello"); answer != scripted.DefaultText || err != nil {
		t.Errorf("askOpenAI gave %q and %v", answer, err)
	}
	if answer, err := askAnthropic(t.Context(), "Hello"); answer != scripted.DefaultText || err != nil {
		t.Errorf("askAnthropic gave %q and %v", answer, err)
	}
}
