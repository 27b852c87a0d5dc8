//go:build system

package clients

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/manual"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// nested asks for a city with a list of districts, and returns the parsed "city: population".
const nested task = "nested"

// onEachMachine runs a case on a Firefly with no config: with both CLIs, and with each alone.
func onEachMachine(t *testing.T, run func(*testing.T, *suite.Suite)) {
	t.Helper()
	for name, providers := range map[string][]scripted.Provider{"both": nil, "codex alone": {scripted.Codex}, "claude alone": {scripted.Claude}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, suite.Start(t, suite.Options{Providers: providers}))
		})
	}
}

func TestPythonClients(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *suite.Suite) {
		process := startSDKs(t, python(t, s, "python/main.py"))
		for _, c := range []struct{ client, model, overflow string }{
			{"openai chat", "gpt-4o-mini", "context_length_exceeded"},
			{"openai responses", "gpt-5.2", "context_length_exceeded"},
			{"anthropic", "claude-sonnet-4-5", "prompt is too long"},
			{"litellm", "gpt-4o", "ContextWindowExceededError"},
			{"litellm", "anthropic/claude-3-5-haiku-latest", "ContextWindowExceededError"},
			{"litellm", "anthropic/claude-sonnet-4-5", "ContextWindowExceededError"},
		} {
			t.Run(c.client+" "+c.model, func(t *testing.T) {
				x := trial{suite: s, client: process.client(c.client), model: c.model}
				x.answers(t, text)
				x.answers(t, stream)
				x.loops(t, tools)
				x.parsesNested(t)
				_, err := x.client(t.Context(), text, x.model, s.Model.Script(scripted.Overflow(250_000, 200_000)).Marker)
				if err == nil || !strings.HasPrefix(err.Error(), "400") || !strings.Contains(err.Error(), c.overflow) {
					t.Errorf("an overflow gave %v, want a 400 with %q", err, c.overflow)
				}
			})
		}
	})
}

// parsesNested allows for LiteLLM, which gets its output from an older Claude model by forcing a call.
func (x trial) parsesNested(t *testing.T) {
	const city = `{"city":"Oslo","districts":[{"name":"East","population":400},{"name":"West","population":317}],"mayor":null}`
	script := x.suite.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if request.Contains("json_tool_call") {
			return scripted.Call("json_tool_call", city)
		}
		return scripted.JSON(city)
	})
	x.expect(t, nested, script, "Oslo: 717")
	if requests := script.Requests(); len(requests) != 1 || !requests[0].Contains("population") {
		t.Errorf("the model was called %d times, or was not given the inner schema", len(requests))
	}
}

func TestPythonSnippets(t *testing.T) {
	s := suite.Shared(t)
	for _, snippet := range snippets(t, "python") {
		expectDefaultAnswer(t, python(t, s, "-c", snippet), snippet)
	}
}

func recipe(t *testing.T, heading string) manual.Page {
	t.Helper()
	return manual.Read(t, "../../docs/recipes.md").Section(t, heading)
}

func TestPythonRecipe(t *testing.T) {
	page := recipe(t, "A Python application with tools")
	s := suite.Start(t, suite.Options{Model: scripted.Options{Default: func(request *scripted.Request) scripted.Reply {
		if last := request.Last(); last.Role == scripted.Returned {
			return scripted.Text("We have " + last.Text + " apples.")
		}
		return scripted.Call("count_stock", `{"item":"apples"}`)
	}}})
	assert.NoError(t, os.WriteFile(filepath.Join(s.Dir, "stock.py"), []byte(page.Blocks("python")[0]), 0o600))
	example := page.Examples()[0]
	example.Check(t, s.Shell(t, s.Dir, strings.ReplaceAll(example.Script, "python3", realcli.Quote(python(t, s).Path))))
}

// python prepares the Python that $PYTHON names, which has the SDKs.
func python(t *testing.T, s *suite.Suite, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PYTHON"), "python3"), args...)
	// LiteLLM would first try to download its own tables.
	cmd.Env, cmd.Stderr = append(sdkEnv(t, s), "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "PYTHONDONTWRITEBYTECODE=1"), t.Output()
	return cmd
}
