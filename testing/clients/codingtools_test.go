//go:build system

package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func init() { //nolint:gochecknoinits // Only this build of the tests needs OpenCode.
	preparations = append(preparations, func(ctx context.Context) error {
		_, err := realcli.Install(ctx, scripted.OpenCode)
		return err
	})
}

// codingTool is a client with a model name, a prompt and tools of its own.
type codingTool struct {
	name    string
	install func(context.Context) (string, error)
	// script is the manual's recipe, in which the tool is $0 and is given the prompt $1.
	script string
}

func codingTools(t *testing.T) []codingTool {
	t.Helper()
	cli := func(p scripted.Provider) func(context.Context) (string, error) {
		return func(ctx context.Context) (string, error) { return realcli.Install(ctx, p) }
	}
	examples := recipe(t, "Point a coding tool at Firefly").Examples()
	script := func(index int, interactive, batch string) string {
		before, after, found := strings.Cut(examples[index].Script, "&& "+interactive)
		if !found {
			t.Fatalf("this does not start %s: %s", interactive, examples[index].Script)
		}
		return "mkdir -p ~/.codex; " + before + `&& exec "$0" ` + batch + ` "$1"` + after
	}
	const codex = "-p firefly exec --skip-git-repo-check -s workspace-write"
	return []codingTool{
		{"codex", cli(scripted.Codex), script(2, "codex -p firefly", codex)},
		// With an older model, Codex offers other tools, and a web search.
		{"codex on gpt-5.5", cli(scripted.Codex), script(2, "codex -p firefly", codex+" -m gpt-5.5")},
		{"claude-code", cli(scripted.Claude), script(1, "claude", "-p --permission-mode acceptEdits")},
		{"opencode", cli(scripted.OpenCode), "export OPENCODE_DISABLE_MODELS_FETCH=1; " + script(0, "opencode", "run")},
	}
}

// run uses a home in which nothing is signed in, so an answer can come only from Firefly.
func (c codingTool) run(t *testing.T, s *suite.Suite, home, dir, prompt string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	program, err := c.install(ctx)
	if err != nil {
		t.Fatal(err)
	}
	firefly := fmt.Sprintf(`firefly() { env %s %s "$@"; }; `, strings.Join(s.Env, " "), filepath.Join(s.Bin, "firefly"))
	cmd := exec.CommandContext(ctx, "sh", "-ec", firefly+c.script, program, prompt)
	var stderr strings.Builder
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.WaitDelay = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8"}, dir, &stderr, time.Second
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s%s", err, output, &stderr)
	}
	return string(output)
}

// edits are the calls with which a model that is offered these tools reads a file and then changes "red" to "green".
func edits(request *scripted.Request, path string) []scripted.Reply {
	call := func(name string, arguments suite.Object) scripted.Reply {
		text, _ := json.Marshal(arguments) // strings always encode
		return scripted.Call(name, string(text))
	}
	patch := "*** Begin Patch\n*** Update File: " + path + "\n@@\n-red fox\n+green fox\n*** End Patch\n"
	switch offered := request.ToolNames(); {
	case slices.Contains(offered, "exec"):
		return []scripted.Reply{
			call("exec", suite.Object{"input": fmt.Sprintf("text(await tools.exec_command({cmd: %q}));", "cat "+path)}),
			call("exec", suite.Object{"input": fmt.Sprintf("text(await tools.apply_patch(%q));", patch)}),
		}
	case slices.Contains(offered, "Edit"):
		return []scripted.Reply{call("Read", suite.Object{"file_path": path}), call("Edit", suite.Object{"file_path": path, "old_string": "red", "new_string": "green"})}
	case slices.Contains(offered, "edit"):
		return []scripted.Reply{call("read", suite.Object{"filePath": path}), call("edit", suite.Object{"filePath": path, "oldString": "red", "newString": "green"})}
	case slices.Contains(offered, "read"):
		return []scripted.Reply{call("read", suite.Object{"filePath": path}), call("apply_patch", suite.Object{"patchText": patch})}
	default:
		// Firefly's Codex reserves this name, and offers the function under another.
		shell := slices.IndexFunc(offered, func(name string) bool { return strings.HasSuffix(name, "exec_command") })
		return []scripted.Reply{call(offered[max(shell, 0)], suite.Object{"cmd": "cat " + path}), call("apply_patch", suite.Object{"input": patch})}
	}
}

func TestCodingToolsAsClients(t *testing.T) {
	onEachMachine(t, func(t *testing.T, s *suite.Suite) {
		for i, tool := range codingTools(t) {
			t.Run(tool.name, func(t *testing.T) {
				home := filepath.Join(s.Dir, fmt.Sprint("client-", i))
				dir := filepath.Join(home, "project")
				path := filepath.Join(dir, "story.txt")
				s.Shell(t, s.Dir, "mkdir -p "+dir+"; echo red fox > "+path)

				// These tools take every answer as a stream.
				chat := s.Model.Script(scripted.Reasoning("A greeting.").Then(scripted.Text("né ", "雪 ", "🦊")))
				if output := tool.run(t, s, home, dir, chat.Marker); !strings.Contains(output, "né 雪 🦊") {
					t.Errorf("the chat printed %q", output)
				}

				work := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
					results := request.Texts(scripted.Returned)
					switch {
					case len(request.Tools) == 0:
						return scripted.Text("A title")
					case len(results) < 2:
						return edits(request, path)[len(results)]
					}
					return scripted.Text("It was: " + results[0] + "\n" + results[1])
				})
				output := tool.run(t, s, home, dir, work.Marker)
				if content, err := os.ReadFile(path); string(content) != "green fox\n" || !strings.Contains(output, "red fox") {
					t.Errorf("the file has %q (%v), and the tool printed:\n%s", content, err, output)
				}
			})
		}
	})
}
