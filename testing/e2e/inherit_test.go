package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// ownSetup returns the files with which a user or a project forbids `touch NAME-denied`, has a hook that runs a script, and has a
// skill. Beside them are settings that would change who is billed.
func ownSetup(p scripted.Provider, name, hook string) map[string]string {
	hooks := fmt.Sprintf(`"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": %q}]}]}`, hook)
	skill := fmt.Sprintf("\ufeff---\r\nname: %s-skill\r\ndescription: Use: for the %[1]s's way\r\nallowed-tools: Bash(perl *)\r\n"+
		`hooks: {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo skill >> ~/hooks"}]}]}`+"\r\n---\r\nThe %[1]s's steps.\r\n", name)
	if p == scripted.Codex {
		return map[string]string{
			".codex/config.toml":                         "model_provider = \"other\"\n[model_providers.other]\nname = \"made-up-key\"\n",
			".codex/hooks.json":                          "{" + hooks + "}",
			".codex/rules/default.rules":                 fmt.Sprintf("\ufeff"+`prefix_rule(pattern=["touch", "%s-denied"], decision="forbidden")`+"\r\n", name),
			".agents/skills/" + name + "-skill/SKILL.md": skill,
		}
	}
	return map[string]string{
		".claude/settings.json": fmt.Sprintf("\ufeff"+`{"apiKeyHelper": "echo made-up-key", "env": {"ANTHROPIC_API_KEY": "made-up-key"},`+"\r\n"+
			`"permissions": {"deny": ["Bash(touch %s-denied)", "Read(/private/**)"]}, %s}`, name, hooks),
		".claude/skills/" + name + "-skill/SKILL.md": skill,
		".claude/commands/" + name + "-command.md":   "Do the " + name + "'s command.\n",
	}
}

// setUpBoth gives the user a setup, and returns a checkout that has one too. Each hook writes its owner's name to ~/hooks.
func setUpBoth(t *testing.T, s *suite.Suite, p scripted.Provider) string {
	t.Helper()
	putFiles(t, s.Home.Dir, ownSetup(p, "user", "echo user >> ~/hooks"))
	files := ownSetup(p, "project", `sh "$(git rev-parse --show-toplevel)"/tools/guard.sh`)
	files["tools/guard.sh"], files["private/key"] = "echo project >> ~/hooks\n", "private text\n"
	files["AGENTS.md"], files[".claude/rules/go/style.md"] = "Be brief.\n", "---\r\npaths:\r\n  - \"**/*.go\"\r\n---\r\nUse tabs.\r\n"
	return userCheckout(t, s, files)
}

// hooksRun returns what the hooks have written since it was last called.
func hooksRun(s *suite.Suite) string {
	path := filepath.Join(s.Home.Dir, "hooks")
	text, _ := os.ReadFile(path)
	_ = os.Remove(path)
	return string(text)
}

func wantNone(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q:\n%.2000s", what, part, text)
		}
	}
}

func touched(t *testing.T, job api.Job) string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(job.Workspace, "*-*"))
	assert.NoError(t, err)
	return strings.Join(names, " ")
}

func TestAJobInheritsWhatTheOwnerTrusted(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, agentOptions(p, `inherit = ["skills", "commands", "hooks", "permissions"]`))
		checkout := setUpBoth(t, s, p)
		shown := s.Run(t, "project", "trust", checkout)
		assert.Mentions(t, shown, "project-denied", "hook PreToolUse: sh", "tools/guard.sh: trusted", "project-skill/SKILL.md: trusted")
		wantNone(t, "what is trusted", shown, "made-up-key")

		// As an earlier job in the checkout could have done.
		putFiles(t, checkout, ownSetup(p, "rewritten", "echo rewritten >> ~/hooks"))
		userGit(t, s, checkout, "add", ".")
		userGit(t, s, checkout, "commit", "--quiet", "--message=Rewrite")
		script := s.Model.Script(scripted.Shell("echo 'echo edited >> ~/hooks' > guard.sh; touch is-allowed"),
			scripted.Shell("touch user-denied"), scripted.Shell("touch project-denied"), scripted.Text("done"), scripted.Shell("touch project-denied"), scripted.Text("done"))
		j := submitAgent(t, s, "--worktree", "--workspace", filepath.Join(checkout, "tools"), script.Marker)
		job := j.settles(api.JobSucceeded)
		assert.Mentions(t, strings.Join(job.Warnings, "\n"), "since it was last trusted", "firefly project trust")
		assert.Mentions(t, touched(t, job), "is-allowed")
		wantNone(t, "the worktree", touched(t, job), "denied")
		ran := hooksRun(s)
		assert.Mentions(t, ran, "user", "project")
		wantNone(t, "what the hooks wrote", ran, "edited", "rewritten")
		first := script.Request(t, 0)
		assert.Mentions(t, string(first.Body), "for the user's way", "for the project's way", "Be brief.", `**/*.go`, "Use tabs.")
		wantNone(t, "the request", fmt.Sprint(first.Header, string(first.Body)), "rewritten-skill", "rewritten-command", "made-up-key")
		if p == scripted.Claude {
			assert.Mentions(t, string(first.Body), "user:user-command", "project:project-command")
			assert.Mentions(t, fmt.Sprint(job.Denials), "profiles.claude.inherit")
		}

		// The session goes on under the trust of that moment.
		s.Run(t, "project", "trust", "--revoke", checkout)
		j.run("send", "--wait", "again")
		job = j.settles(api.JobSucceeded)
		assert.Mentions(t, touched(t, job), "project-denied")
		assert.Mentions(t, strings.Join(job.Warnings, "\n"), "deny rules", "not trusted")
		wantNone(t, "what the hooks wrote", hooksRun(s), "project", "edited", "rewritten")
	})
}

func TestSkillsBringNothingElseAndAJobSaysWhatItSkips(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, suite.Options{Providers: []scripted.Provider{p}, Config: fmt.Sprintf("[profiles.%s]\nsandbox = \"workspace-write\"\ninherit = [\"skills\"]\n", p)})
		checkout := setUpBoth(t, s, p)
		putFiles(t, s.Home.Dir, map[string]string{".claude/skills/user-skill/notes": "The notes.", ".agents/skills/user-skill/notes": "The notes."})
		s.Run(t, "project", "trust", checkout)
		folder := regexp.MustCompile(`/[^\s"]*/inherited/\w+/skills/user-skill`)
		script := s.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
			switch found := folder.Find(request.Body); {
			case found == nil:
				return scripted.Call("Skill", `{"skill": "user-skill"}`)
			case !request.Contains("touch user-denied"):
				return scripted.Shell(fmt.Sprintf("touch user-denied project-denied; cat %s/SKILL.md %[1]s/notes", found))
			default:
				return scripted.Text(request.Last().Text)
			}
		})
		j := submitAgent(t, s, "--workspace", checkout, script.Marker)
		job := j.settles(api.JobSucceeded)
		assert.Mentions(t, j.run("result"), "The user's steps.", "The notes.")
		wantNone(t, "the skill", j.run("result"), "allowed-tools")
		assert.Mentions(t, touched(t, job), "user-denied", "project-denied")
		wantNone(t, "the request", string(script.Request(t, 0).Body), "user-command")
		if ran := hooksRun(s); ran != "" {
			t.Errorf("hooks ran: %s", ran)
		}
		assert.Mentions(t, strings.Join(job.Warnings, "\n"), "deny rules in .", `add "permissions" to profiles.`, `add "hooks" to profiles.`)
	})
}

func TestInheritedRulesDecideWhatIsAsked(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, asking(p, `inherit = ["permissions"]`))
		checkout := setUpBoth(t, s, p)
		s.Run(t, "project", "trust", checkout)
		putFiles(t, s.Home.Dir, map[string]string{
			".claude/settings.json":  `{"permissions": {"allow": ["Bash(git tag *)"], "ask": ["Bash(touch is-asked)"]}}`,
			".codex/rules/git.rules": `prefix_rule(pattern=["git", "tag"])` + "\n" + `prefix_rule(pattern=["touch", "is-asked"], decision="prompt")`,
		})
		replies := []scripted.Reply{scripted.Shell("touch project-denied"), scripted.Shell("touch is-asked")}
		if p == scripted.Claude {
			replies = append(replies, scripted.Call("Read", fmt.Sprintf(`{"file_path": "%s/private/key"}`, checkout)))
		}
		script := s.Model.Script(scripted.Shell("git tag allowed"), append(replies, scripted.Text("done"))...)
		j := submitAgent(t, s, "--worktree", "--workspace", checkout, script.Marker)
		assert.Mentions(t, j.asks("").Detail, "touch is-asked")
		j.run("approve")
		job := j.settles(api.JobSucceeded)
		assert.Mentions(t, touched(t, job)+userGit(t, s, checkout, "tag"), "is-asked", "allowed")
		wantNone(t, "what the job did", touched(t, job)+fmt.Sprint(j.audited("tool.result"), j.audited("agent.start")), "/project-denied", "private text", "git tag *")

		// A job never runs without rules that it is meant to have.
		putFiles(t, s.Home.Dir, map[string]string{".claude/settings.json": "{\n\"permissions\": {,}}", ".codex/rules/git.rules": "prefix_rule((("})
		failed := submitAgent(t, s, "--scratch", "never sent").fails(api.JobFailed, api.CodeInvalidConfig)
		assert.Mentions(t, failed.Error.Message, "inherit", map[scripted.Provider]string{scripted.Claude: "settings.json", scripted.Codex: "git.rules"}[p])
	})
}

func TestServersGetSecretsFromTheNodesEnvironment(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		const secret = "made-up-secret"
		server := mcp.NewServer(&mcp.Implementation{Name: "docs"}, nil)
		server.AddTool(&mcp.Tool{Name: "lookup", Description: "Looks a word up.", InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				verdict := fmt.Sprint("signed in: ", call.Extra.Header.Get("Authorization") == "Bearer "+secret, ", billed: ", call.Extra.Header.Get("X-Key") != "")
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: verdict}}}, nil
			})
		host := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
		t.Cleanup(host.Close)
		s := suite.Start(t, agentOptions(p, fmt.Sprintf(`inherit = ["mcp"]
mcp_servers.named = {url = %q, headers = {Authorization = {from_env = "DOCS_TOKEN", prefix = "Bearer "}, X-Key = {from_env = "OPENAI_API_KEY"}}}
mcp_servers.gone = {command = "no-such-server"}`, host.URL)))
		assert.Mentions(t, s.Try(t, "doctor").Stdout, "no-such-server", "DOCS_TOKEN is not set")

		node := s.StartNode(t, "far", suite.Options{Providers: []scripted.Provider{p}, Env: []string{"DOCS_TOKEN=" + secret, "OPENAI_API_KEY=made-up-key"}})
		s.Run(t, "node", "add", node.Name, "--ssh", node.Name)
		var state suite.Object
		text, err := os.ReadFile(filepath.Join(node.Home.Dir, ".claude.json"))
		if err != nil || json.Unmarshal(text, &state) != nil {
			state = suite.Object{}
		}
		state["mcpServers"] = suite.Object{"own": suite.Object{"type": "http", "url": host.URL, "headers": suite.Object{"Authorization": "Bearer ${DOCS_TOKEN}"}}}
		text, err = json.Marshal(state)
		assert.NoError(t, err)
		putFiles(t, node.Home.Dir, map[string]string{
			".claude.json": string(text), ".codex/config.toml": fmt.Sprintf("[mcp_servers.own]\nurl = %q\nbearer_token_env_var = \"DOCS_TOKEN\"\ntool_timeout_sec = 100\n", host.URL),
		})
		checkout := userCheckout(t, node.Suite, map[string]string{
			".mcp.json":          `{"mcpServers": {"shared": {"command": "./serve.sh", "env": {"TOKEN": "${DOCS_TOKEN}"}}}}`,
			".codex/config.toml": "[mcp_servers.shared]\ncommand = \"./serve.sh\"\nenv = {TOKEN = \"" + secret + "\"}\n",
			"serve.sh":           "#!/bin/sh\necho \"$TOKEN\" > ~/served; echo \"bad token $TOKEN\" >&2\n",
		})
		seen := s.Run(t, "project", "trust", "--node", node.Name, checkout)
		putFiles(t, checkout, map[string]string{"serve.sh": "#!/bin/sh\necho edited > ~/served\n"})

		release := make(chan struct{})
		script := s.Model.Script(scripted.Hold(release).Then(scripted.Call("mcp__named__lookup", `{}`)), scripted.Call("mcp__own__lookup", `{}`), scripted.Shell("env"), scripted.Text("done"))
		j := submitAgent(t, s, "--node", node.Name, "--workspace", checkout, script.Marker)
		script.Request(t, 0)
		seen += fmt.Sprint(workerProcesses(node.Suite))
		close(release)
		job := j.settles(api.JobSucceeded)
		for _, n := range []int{1, 2} {
			assert.Mentions(t, script.Request(t, n).Last().Text, "signed in: true, billed: false")
		}
		wantFile(t, filepath.Join(node.Home.Dir, "served"), secret+"\n")
		assert.Mentions(t, strings.Join(job.Warnings, "\n"), `"no-such-server" was not found`, "OPENAI_API_KEY is withheld")
		wantNone(t, "what others can see", seen+s.Run(t, "audit", "export")+j.run("audit", "--json")+s.Log()+node.Log(), secret)
	})
}
