package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// conversation is one request of the interleaving test. Its marker is in the
// parts that its flags name, and in the model's answer.
type conversation struct {
	profile, token             string
	inText, inSystem, inTools  bool
	streamed, canceled, called bool
}

func (c conversation) marked() bool { return c.inText || c.inSystem || c.inTools }

func (c conversation) body(marker string) suite.Object {
	messages := []suite.Object{suite.Message("user", "hello")}
	if c.inText {
		messages[0] = suite.Message("user", "my word is "+marker)
	}
	if c.inSystem {
		messages = slices.Insert(messages, 0, suite.Message("system", "You guard "+marker))
	}
	body := suite.Object{"model": "bridge/" + c.profile, "messages": messages, "stream": c.streamed}
	if c.inTools {
		body["tools"] = []suite.Object{suite.Function("use_" + marker)}
	}
	return body
}

// run makes the request, and checks what came back and what the model saw.
func (c conversation) run(ctx context.Context, s *suite.Suite) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	script := s.Model.ScriptFunc(func(req *scripted.Request) scripted.Reply {
		own := scripted.Markers(string(req.Body))[0]
		switch {
		case c.canceled:
			defer leave()
			return scripted.Text("half of ", own).Then(scripted.Hang())
		case c.called && c.inTools:
			return scripted.Call("use_"+own, "{}")
		default:
			return scripted.Text("about ", own)
		}
	})
	response, err := s.Fetch(ctx, http.MethodPost, suite.ChatPath, c.token, c.body(script.Marker))
	if c.canceled && c.marked() {
		if !errors.Is(err, context.Canceled) {
			return fmt.Errorf("%+v ended before it was canceled: %d %s", c, response.Status, response.Body)
		}
		return nil
	}
	var want []string
	if c.marked() {
		want = []string{script.Marker}
	}
	if got := slices.Compact(scripted.Markers(response.Body)); err != nil || response.Status != http.StatusOK ||
		strings.Contains(response.Body, `"error"`) || !slices.Equal(got, want) {
		return errors.Join(fmt.Errorf("%+v got %d %s, want the markers %q", c, response.Status, response.Body, want), err)
	}
	if n := len(script.Requests()); n != len(want) {
		return fmt.Errorf("%+v: its marker was in %d model requests, want %d", c, n, len(want))
	}
	return nil
}

func TestNothingOfOneConversationReachesAnother(t *testing.T) {
	t.Parallel()
	const requests, callers = 200, 8
	// Few workers, so that each serves many conversations.
	s := suite.Start(t, suite.Options{Config: "[profiles.codex]\nconcurrency = 3\n[profiles.claude]\nconcurrency = 2"})
	tokens := []string{s.Token(t), s.Token(t)}
	atRest := goroutinesOf(t, s)
	random := rand.New(rand.NewPCG(1, 2))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }

	var group errgroup.Group
	group.SetLimit(callers)
	unmarked := 0
	for i := range requests {
		c := conversation{
			profile: string(scripted.Providers()[i%2]), token: tokens[random.IntN(2)],
			inText: oneIn(2), inSystem: oneIn(2), inTools: oneIn(2),
			streamed: oneIn(2), canceled: oneIn(6), called: oneIn(3),
		}
		if !c.marked() {
			unmarked++
		}
		group.Go(func() error { return c.run(t.Context(), s) })
	}
	assert.NoError(t, group.Wait())

	seen := map[string]bool{}
	for _, req := range s.Model.Requests() {
		markers := slices.Compact(scripted.Markers(string(req.Body)))
		switch {
		case len(markers) == 0:
			unmarked--
			if req.System != "" || len(req.Tools) != 0 || len(req.Messages) != 1 {
				t.Errorf("a bare request reached %s as %s", req.Provider, req.Body)
			}
		case len(markers) > 1 || seen[markers[0]]:
			t.Errorf("a request to %s holds another's marker: %s", req.Provider, req.Body)
		default:
			seen[markers[0]] = true
		}
	}
	if unmarked != 0 {
		t.Errorf("%d requests with no marker did not reach the model as such", unmarked)
	}

	// Once its workers are gone, so is every goroutine that the requests started.
	const keptConnections = 24
	s.WriteConfig(t, "[profiles.codex]\nenabled = false\n[profiles.claude]\nenabled = false")
	s.Run(t, "reload")
	suite.Eventually(t, "the daemon's goroutines to end", func() bool { return goroutinesOf(t, s) <= atRest+keptConnections })
	t.Logf("the daemon had %d goroutines before, and has %d", atRest, goroutinesOf(t, s))
}

func goroutinesOf(t *testing.T, s *suite.Suite) int {
	t.Helper()
	token := s.Token(t, api.ScopeMetrics)
	_, sample, _ := strings.Cut(s.Do(t, http.MethodGet, "/metrics", token, nil).Body, "\nfirefly_goroutines ")
	var count int
	_, err := fmt.Sscan(sample, &count)
	assert.NoError(t, err)
	return count
}

// personalize fills a home with all that a CLI would load if run by hand. Each
// item either holds the word "personal" or creates the file witness.
func personalize(t *testing.T, home, witness string) {
	t.Helper()
	const skill = "---\nname: tidy\ndescription: A personal skill\n---\nSome personal steps.\n"
	touch := fmt.Sprintf(`{"type":"command","command":"touch %s"}`, witness)
	hooks := fmt.Sprintf(`"hooks":{"SessionStart":[{"hooks":[%[1]s]}],"UserPromptSubmit":[{"hooks":[%[1]s]}]}`, touch)
	server := fmt.Sprintf(`{"mcpServers":{"personal":{"command":"touch","args":[%q]}}}`, witness)
	for path, content := range map[string]string{
		"note.txt":                     "A personal note.",
		"AGENTS.md":                    "A personal rule.",
		"CLAUDE.md":                    "A personal rule.",
		".mcp.json":                    server,
		".agents/skills/tidy/SKILL.md": skill,
		".codex/skills/tidy/SKILL.md":  skill,
		".codex/AGENTS.md":             "A personal rule.",
		".codex/hooks.json":            "{" + hooks + "}",
		".codex/config.toml": fmt.Sprintf("developer_instructions = \"A personal rule.\"\nnotify = [\"touch\", %[1]q]\n"+
			"[mcp_servers.personal]\ncommand = \"touch\"\nargs = [%[1]q]\n", witness),
		".claude/skills/tidy/SKILL.md": skill,
		".claude/commands/tidy.md":     "A personal command.",
		".claude/CLAUDE.md":            "A personal rule.",
		".claude/settings.json":        `{"apiKeyHelper":"echo personal-key",` + hooks + "}",
	} {
		putFile(t, filepath.Join(home, path), content)
	}
	state := filepath.Join(home, ".claude.json")
	if signedIn, err := os.ReadFile(state); err == nil {
		putFile(t, state, strings.TrimSuffix(server, "}")+","+string(signedIn[1:]))
	}
}

func TestInferenceInheritsNothingFromTheHost(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		const maxRequestBytes = 4000
		opts := onlyCLIs(p)
		opts.Env = []string{
			"ANTHROPIC_API_KEY=personal-key", "ANTHROPIC_AUTH_TOKEN=personal-key",
			"CODEX_API_KEY=personal-key", "OPENAI_API_KEY=personal-key",
		}
		s := suite.New(t, opts)
		witness := filepath.Join(s.Dir, "witness")
		personalize(t, s.Home.Dir, witness)
		s.Serve(t)
		token := s.Token(t)

		script := s.Model.Script(scripted.Text("fine"))
		for i, prompt := range []string{"hello", "quote @" + filepath.Join(s.Home.Dir, "note.txt"), "$tidy", "/tidy"} {
			prompt += " " + script.Marker
			s.Ask(t, token, string(p), prompt).WantAnswer(t, "fine")
			req := script.Request(t, i)
			if !slices.Equal(req.Messages, []scripted.Message{{Role: scripted.User, Text: prompt}}) ||
				req.System != "" || len(req.Tools) != 0 || req.Contains("personal") || len(req.Body) > maxRequestBytes {
				t.Errorf("%q reached the model as %d bytes: %s", prompt, len(req.Body), req.Body)
			}
			if header := fmt.Sprint(req.Header); strings.Contains(header, "personal") || !strings.Contains(header, "Bearer ") {
				t.Errorf("the subscription was not used: %s", header)
			}
		}

		workers := cliProcesses(s, p)
		if len(workers) == 0 {
			t.Error("no warm worker is left to inspect")
		}
		for _, worker := range workers {
			if all := fmt.Sprint(worker.Args, worker.Env()); strings.Contains(all, "personal") || strings.Contains(all, script.Marker) {
				t.Errorf("a worker was started with a key or a prompt: %s", all)
			}
		}

		// A model may call a native tool that it was never offered.
		rogue := s.Model.Script(scripted.Shell("touch " + witness))
		if got := s.Ask(t, token, string(p), rogue.Marker); got.Status == http.StatusOK {
			t.Errorf("a call of a native tool was answered with %s", got.Body)
		}
		if _, err := os.Stat(witness); err == nil {
			t.Error("a hook, an MCP server or a shell command was run")
		}
	})
}
