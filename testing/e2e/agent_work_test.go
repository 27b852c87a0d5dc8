package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestAgentWorksInAWorktreeAndContinues(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		settings := `setup = ["sh", "-c", "echo ready >> setup.log"]` + "\n"
		if p == scripted.Codex {
			settings += "network = true\n"
		}
		s := suite.Start(t, agentOptions(p, settings))
		checkout := userCheckout(t, s, map[string]string{
			"test.sh": `perl -MIO::Socket::INET -e 'IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1") or die $!' && seq 5000`,
		})
		content := strings.Repeat("né 雪 🦊 ", 8000) + "\n"
		script := s.Model.Script(scripted.WriteFile("new.txt", content), scripted.Shell("sh test.sh"), scripted.Text("all green"), scripted.Text("again"))
		j := submitAgent(t, s, "--name", "port", "--workspace", checkout, "--worktree", "first request "+script.Marker)

		first, whole := j.settles(api.JobSucceeded), can(t, p, api.CanReportUsage)
		if first.Result.Text != "all green" || (first.Usage.OutputTokens == 3*7) != whole || first.Usage.Partial == whole || len(first.Denials) != 0 {
			t.Errorf("result %+v, usage %+v, denials %+v", first.Result, first.Usage, first.Denials)
		}
		calls := j.wantCalls("edit succeeded", ranWell(t, p))
		if len(calls[0].Files) != 1 || filepath.Base(calls[0].Files[0]) != "new.txt" || calls[1].Summary != "sh test.sh" {
			t.Errorf("calls = %+v", calls)
		}
		if !strings.Contains(j.audited("tool.call")[0], strings.TrimSpace(content)) {
			t.Error("the audit lacks the whole of the edit")
		}
		if output := j.audited("tool.result")[1]; !strings.Contains(output, `4999\n5000`) || p != scripted.OpenCode && !strings.Contains(output, `1\n2\n3`) { // which keeps only the end
			t.Errorf("the audit lacks the whole of the command's output: %.900s", output)
		}
		if got := userGit(t, s, checkout, "show", "--format=%an <%ae>", "--name-only", "firefly/port"); got != "Test User <user@example.test>\n\nnew.txt" {
			t.Errorf("the branch ends with %q", got)
		}
		if attempt := jobRecords(j, s.Client.JobAttempts)[0]; attempt.CPUSeconds == 0 || attempt.PeakMemoryBytes == 0 {
			t.Errorf("the attempt has no resources: %+v", attempt)
		}

		followUpAndRetry(j, script, first)
		if got := s.Shell(t, first.Workspace, "cat setup.log"); got != "ready\n" {
			t.Errorf("the setup wrote %q, want it run once", got)
		}
	})
}

func followUpAndRetry(j agentJob, script *scripted.Script, first api.Job) {
	t, s := j.t, j.s
	j.run("send", "second request")
	second, followUp := j.settles(api.JobSucceeded), script.Request(t, 3)
	if !followUp.Contains("first request") || !followUp.Contains("all green") || !followUp.Contains("second request") {
		t.Errorf("the follow-up's request holds %q", followUp.Messages)
	}
	if second.SessionID != first.SessionID || second.Result.Text != "again" || second.Usage.OutputTokens != first.Usage.OutputTokens+7 {
		t.Errorf("after the follow-up the job is %+v", second)
	}

	j.run("retry")
	if third := j.settles(api.JobSucceeded); third.SessionID == first.SessionID || third.Workspace != first.Workspace {
		t.Errorf("after the retry the job is %+v", third)
	}
	requests := s.Model.Requests()
	if retry := requests[len(requests)-1]; len(requests) != 5 || len(retry.Texts(scripted.Returned)) > 0 || !retry.Contains("second request") {
		t.Errorf("of %d requests, the retry's holds %q", len(requests), retry.Messages)
	}
}

func TestAgentGetsTheWorkspacesInstructionsAndNoOtherCustomization(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, agentOptions(p, ""))
		dir, hookRan := t.TempDir(), filepath.Join(t.TempDir(), "ran")
		hooks := fmt.Sprintf(`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch %s"}]}]}}`, hookRan)
		skill := "---\nname: skill\ndescription: UNWANTED skill\n---\nUNWANTED skill"
		putFiles(t, s.Home.Dir, map[string]string{
			".codex/AGENTS.md": "UNWANTED home", ".claude/CLAUDE.md": "UNWANTED home", ".claude/settings.json": hooks,
			".agents/skills/skill/SKILL.md": skill, ".claude/skills/skill/SKILL.md": skill,
		})
		putFiles(t, dir, map[string]string{
			"AGENTS.md": "Rule for codex.", "CLAUDE.md": "Rule for claude.", "note.txt": "UNWANTED note",
			".codex/config.toml": `developer_instructions = "UNWANTED config"`, ".codex/hooks.json": hooks, ".claude/settings.json": hooks,
			".mcp.json": fmt.Sprintf(`{"mcpServers":{"x":{"command":"touch","args":[%q]}}}`, hookRan),
		})
		// The first answer fills the context window.
		script := s.Model.Script(scripted.Usage(990_000, 0, 7).Then(scripted.Shell("true")), scripted.Text("ok"))
		prompt := "/clear $skill @note.txt --version " + script.Marker
		j := submitAgent(t, s, "--workspace", dir, prompt)
		j.settles(api.JobSucceeded)
		if boundaries := j.audited("agent.compaction"); len(boundaries) != 1 {
			t.Errorf("compactions = %q", boundaries)
		}

		request := script.Request(t, 0)
		if !slices.Contains(request.Texts(scripted.User), prompt) {
			t.Errorf("the model got %q, want the prompt as typed", request.Texts(scripted.User))
		}
		if count := strings.Count(string(request.Body), "Rule for "+string(p)); count != 1 {
			t.Errorf("the workspace's instructions reached the model %d times", count)
		}
		if _, after, leaked := strings.Cut(string(request.Body), "UNWANTED"); leaked {
			t.Errorf("a customization reached the model: %.8s", after)
		}
		if _, err := os.Stat(hookRan); err == nil {
			t.Error("a hook or a server of the host's or the workspace's ran")
		}
	})
}

func TestAgentDenialsShowEvenOnSuccess(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, suite.Options{Providers: []scripted.Provider{p}})
		forbidden := outsideSandbox(t)
		script := s.Model.Script(scripted.WriteFile(forbidden, "x\n"), scripted.Text("no luck"), scripted.Shell("touch "+forbidden), scripted.Text("none"),
			scripted.WriteFile(forbidden, "x\n"), scripted.Text("at last"))
		j := submitAgent(t, s, "--scratch", script.Marker)
		first := j.settles(api.JobSucceeded)
		// A resumed session must report its denials too.
		j.run("send", "try a command")
		denials := slices.Concat(first.Denials, j.settles(api.JobSucceeded).Denials)

		key := map[scripted.Provider]string{scripted.Codex: "profiles.codex.writable", scripted.Claude: "profiles.claude.tools"}[p]
		if len(denials) != 2 || len(j.audited("tool.denial")) != 2 {
			t.Fatalf("denials = %+v", denials)
		}
		for _, denial := range denials {
			if !strings.Contains(denial.Action, forbidden) || !strings.Contains(denial.AllowWith, key) {
				t.Errorf("denial = %+v", denial)
			}
		}
		for _, args := range [][]string{{"job", "list"}, {"job", "result", j.id}} {
			if out := s.Try(t, args...); !strings.Contains(out.Stdout+out.Stderr, key) {
				t.Errorf("firefly %s does not name %s: %+v", args, key, out)
			}
		}
		if _, err := os.Stat(forbidden); err == nil {
			t.Error("the agent wrote outside its workspace")
		}

		// The key that was named does allow it.
		allow := map[scripted.Provider]string{scripted.Codex: "writable = [%q]", scripted.Claude: `tools = ["Write", "Edit(/%s/**)"]`}[p]
		s.WriteConfig(t, fmt.Sprintf("[profiles.%s]\n"+allow, p, filepath.Dir(forbidden)))
		s.Run(t, "reload")
		j.run("send", "try again")
		if job := j.settles(api.JobSucceeded); len(job.Denials) != 0 || contentOf(t, forbidden) != "x\n" {
			t.Errorf("denials = %+v", job.Denials)
		}
	})
}

// Claude Code refuses to bypass its permissions as root, so its driver's tests cover that.
func TestOnlyTheConfigNarrowsOrLiftsCodexsSandbox(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Codex, "sandbox = \"read-only\"\n[profiles.trusted]\nprovider = \"codex\"\nbypass = true"))
	dir, outside := t.TempDir(), outsideSandbox(t)
	asked := s.Do(t, http.MethodPost, jobsPath, s.Token(t, api.ScopeOwner), suite.Object{"prompt": "x", "bypass": true})
	assert.Mentions(t, asked.WantError(t, api.CodeInvalidRequest).Message, "bypass")

	narrow := submitAgent(t, s, "--workspace", dir, s.Model.Script(scripted.WriteFile("made", "x\n"), scripted.Text("no luck")).Marker)
	lifted := submitAgent(t, s, "--scratch", "--profile", "trusted", s.Model.Script(scripted.Shell("echo x > "+outside), scripted.Text("done")).Marker)
	if denials := narrow.settles(api.JobSucceeded).Denials; len(denials) != 1 || !strings.Contains(denials[0].AllowWith, "profiles.codex.sandbox") {
		t.Errorf("in the read-only sandbox, denials = %+v", denials)
	}
	if denials := lifted.settles(api.JobSucceeded).Denials; len(denials) != 0 || contentOf(t, outside) != "x\n" {
		t.Errorf("with bypass, denials = %+v", denials)
	}
}

func TestAgentUsesTheProfilesMCPServer(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		server := mcp.NewServer(&mcp.Implementation{Name: "docs"}, nil)
		server.AddTool(&mcp.Tool{Name: "lookup", Description: "Looks a word up.", InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "asked with " + call.Extra.Header.Get("X-Key")}}}, nil
			})
		host := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
		t.Cleanup(host.Close)
		settings := fmt.Sprintf(`mcp_servers.docs = {url = %q, headers = {X-Key = "hush"}}`, host.URL)
		s := suite.Start(t, agentOptions(p, settings))
		script := s.Model.Script(scripted.Call("mcp__docs__lookup", `{}`), scripted.Text("found"))
		j := submitAgent(t, s, "--scratch", script.Marker)
		j.settles(api.JobSucceeded)
		if call := j.wantCalls("mcp succeeded")[0]; call.Tool != "mcp__docs__lookup" || !script.Request(t, 1).Contains("asked with hush") {
			t.Errorf("call = %+v, result = %q", call, script.Request(t, 1).Last())
		}
	})
}

func TestClaudeDelegatesWithinItsTurnLimit(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Claude, "max_turns = 1\n"+`agents.reviewer = {description = "Reviews.", prompt = "You are strict."}`))
	review := s.Model.Script(scripted.Shell("echo checked"), scripted.Text("fine"))
	script := s.Model.Script(scripted.Call("Agent", `{"description":"review","subagent_type":"reviewer","prompt":"`+review.Marker+`"}`), scripted.Text("reviewed"))
	j := submitAgent(t, s, "--scratch", script.Marker)
	failed := j.fails(api.JobFailed, api.CodeLimitExceeded)
	if !strings.Contains(failed.Error.Message, "profiles.claude.max_turns") {
		t.Errorf("the error does not name the key: %s", failed.Error)
	}
	calls := j.wantCalls("other succeeded", "command succeeded")
	if calls[1].ParentID != calls[0].ID || !strings.Contains(review.Request(t, 0).System, "You are strict.") {
		t.Errorf("calls = %+v", calls)
	}

	j.run("resume")
	if job := j.settles(api.JobSucceeded); job.SessionID != failed.SessionID || job.SessionID == "" {
		t.Errorf("the failed job went on in the session %q, not %q", job.SessionID, failed.SessionID)
	}
}
