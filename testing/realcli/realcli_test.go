package realcli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func TestMain(m *testing.M) { realcli.Main(m) }

// ask runs a CLI once, as a user would, and returns all that it prints.
func ask(t *testing.T, home *realcli.Home, p scripted.Provider, dir, prompt string) (string, error) {
	t.Helper()
	args := []string{"exec", "--skip-git-repo-check", "--sandbox", "workspace-write"}
	if p == scripted.Claude {
		args = []string{"-p", "--permission-mode", "acceptEdits", "--allowedTools", "Bash"}
	}
	cmd := home.Command(t.Context(), p, args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(prompt)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestOneScriptDrivesEitherCLI(t *testing.T) {
	home, model := realcli.New(t)
	for _, p := range scripted.Providers() {
		t.Run(string(p), func(t *testing.T) {
			dir := t.TempDir()
			file := filepath.Join(dir, "note.txt")
			script := model.Script(
				scripted.Reasoning("A file first.").Then(scripted.WriteFile(file, "one\ntwo\n")),
				scripted.Text("Now a command.").Then(scripted.Shell("tr a-z A-Z < note.txt")),
				scripted.Text("né 雪", " 🦊"),
			)
			prompt := "Take a note, " + script.Marker
			if output, err := ask(t, home, p, dir, prompt); err != nil || !strings.Contains(output, "né 雪 🦊") {
				t.Fatalf("the CLI ended with %v and printed:\n%s", err, output)
			}
			if written, err := os.ReadFile(file); string(written) != "one\ntwo\n" {
				t.Errorf("the file holds %q (%v)", written, err)
			}
			last := script.Request(t, 2)
			if !slices.Contains(last.Texts(scripted.User), prompt) || last.Provider != p || last.CacheKey == "" {
				t.Errorf("the request reads as %s, key %q, %q", last.Provider, last.CacheKey, last.Messages)
			}
			if result := last.Last(); result.Role != scripted.Returned || !strings.Contains(result.Text, "TWO") {
				t.Errorf("the last message is %q, want the command's output", result)
			}
		})
	}
}

func TestEitherCLIRecognisesTheUsageLimit(t *testing.T) {
	home, model := realcli.New(t)
	for _, p := range scripted.Providers() {
		t.Run(string(p), func(t *testing.T) {
			script := model.Script(scripted.UsageLimit(time.Now().Add(time.Hour)))
			output, err := ask(t, home, p, t.TempDir(), script.Marker)
			if err == nil || !strings.Contains(output, "hit your") || len(script.Requests()) != 1 {
				t.Errorf("after %d requests the CLI ended with %v and printed:\n%s", len(script.Requests()), err, output)
			}
		})
	}
}
