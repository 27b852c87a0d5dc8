package inherit

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		assert.NoError(t, entry{Data: []byte(text)}.put(filepath.Join(dir, name)))
	}
	return dir
}

func newJob(t *testing.T, provider config.Provider, home, checkout string, parts ...string) Job {
	t.Helper()
	layouts := map[config.Provider]Layout{config.Claude: ClaudeLayout(), config.Codex: CodexLayout()}
	j := Job{
		Layout: layouts[provider], Env: userenv.NewSource(userenv.Vars{"HOME": home}, slog.New(slog.DiscardHandler)).Env(t.Context()),
		Home: filepath.Join(home, provider.Describe().Home), PrivateHome: t.TempDir(), Store: t.TempDir(),
	}
	delete(layouts, provider)
	j.Others = slices.Collect(maps.Values(layouts))
	j.InheritRequest = nodeproto.InheritRequest{
		CLI: nodeproto.CLISpec{Profile: "p", Provider: provider}, Parts: parts, Trusted: ReadProject(checkout, ClaudeLayout(), CodexLayout()),
		Workspace: nodeproto.Workspace{Kind: nodeproto.Directory, Dir: checkout, Checkout: checkout},
	}
	return j
}

func TestAHookRunsTheCopyOfItsScript(t *testing.T) {
	for command, want := range map[string]string{
		`"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh --fix`:                `'/c/.claude/hooks/a.sh' --fix`,
		`"${CLAUDE_PROJECT_DIR:-.}/my tools/a"`:                         `'/c/my tools/a'`,
		`/usr/bin/python3 -u "$(git rev-parse --show-toplevel)/a.py" b`: `/usr/bin/python3 -u '/c/a.py' b`,
		`cd "$CLAUDE_PROJECT_DIR" && X=1 timeout 5 ./a; bin/b`:          `cd "$CLAUDE_PROJECT_DIR" && X=1 timeout 5 '/c/a'; '/c/bin/b'`,
		`cd web && node check.js src/index.js`:                          `cd web && node '/c/web/check.js' src/index.js`,
		`jq . | uv run --with x /app/a.py 2>&1 >> log/a.sh`:             `jq . | uv run --with x '/c/a.py' 2>&1 >> log/a.sh`,
		`bash -lc './a.sh now'`:                                         `bash -lc ''\''/c/a.sh'\'' now'`,
		`awk -f .codex/hooks/a.awk`:                                     `awk -f '/c/.codex/hooks/a.awk'`,
		`cd ~/bin && ./a`:                                               "",
		`npx eslint src/index.js; python -m pytest tests/a.py`:          "",
		`node_modules/.bin/tsc; ~/a.sh; "$HOME/a.sh"; /bin/a; ../a`:     "",
		`echo "it's ./a.sh"; make`:                                      "",
	} {
		if want == "" {
			want = command
		}
		if got := (pinner{"/app", func(script string) string { return "/c/" + script }}).shell(command); got != want {
			t.Errorf("%s became\n%s, want\n%s", command, got, want)
		}
	}
}

func TestAProjectsPathsAreReadFromItsTop(t *testing.T) {
	got := rules{Allow: []string{"Edit(docs/**)", "Bash(ls /)"}, Deny: []string{"Read(./.env)", "Edit(/gen/**)", "Read(~/a)", "Read(//b)"}}
	got.anchor(projectAnchor(nodeproto.Workspace{ID: "job", Kind: nodeproto.Worktree, Dir: "/w/job/sub", Checkout: "/app"}))
	want := rules{
		Allow: []string{"Edit(//w/job/docs/**)", "Bash(ls /)"},
		Deny:  []string{"Read(./.env)", "Read(//w/job/**/.env)", "Read(//app/**/.env)", "Edit(//w/job/gen/**)", "Edit(//app/gen/**)", "Read(~/a)", "Read(//b)"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnOddCheckoutIsReadWithinItself(t *testing.T) {
	checkout := folderWith(t, map[string]string{".claude/settings.json": `{"model": "opus", "env": {"A": "secret"}}`, ".codex/config.toml": "\nkey = secret", ".agents/skills/a/SKILL.md": "A"})
	at := func(name string) string { return filepath.Join(checkout, name) }
	assert.NoError(t, os.Symlink("../.agents/skills", at(".claude/skills")), os.Symlink(folderWith(t, map[string]string{"a.md": "secret"}), at(".claude/commands")),
		syscall.Mkfifo(at(".mcp.json"), 0o600))
	var got []string
	for _, file := range ReadProject(checkout, ClaudeLayout(), CodexLayout()) {
		got = append(got, fmt.Sprintf("%s %s%.24s", file.Path, file.Data, file.Problem))
	}
	want := []string{
		".agents/skills/a/SKILL.md A", ".claude/commands cannot be read (path esc", ".claude/skills/a/SKILL.md A",
		".codex/config.toml is not valid TOML at lin", ".mcp.json cannot be read (it is no",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatTheUserTurnedOffStaysOff(t *testing.T) {
	home := folderWith(t, map[string]string{
		".codex/hooks.json":          `{"hooks": {"PreToolUse": [{"hooks": [{"command": "echo on"}, {"command": "echo off"}]}]}}`,
		".agents/skills/on/SKILL.md": "---\ndescription: >-\n  Two\n  lines\n---\n", ".agents/skills/off/SKILL.md": "",
	})
	assert.NoError(t, os.WriteFile(home+"/.codex/config.toml", fmt.Appendf(nil, `hooks.state."%[1]s/.codex/hooks.json:pre_tool_use:0:1".enabled = false
skills.config = [{path = "%[1]s/.agents/skills/off/SKILL.md", enabled = false}]
mcp_servers = {on = {url = "http://localhost", disabled_tools = ["drop"]}, off = {url = "http://localhost", enabled = false}, own = {command = "firefly"}}`, home), 0o600))
	got, err := newJob(t, config.Codex, home, t.TempDir(), config.Inheritable()...).Prepare()
	assert.NoError(t, err)
	given, err := os.ReadFile(got.Env["CODEX_HOME"] + "/hooks.json")
	assert.NoError(t, err)
	all := fmt.Sprint(string(given), got.Setup.Skills, got.Servers, got.Faults)
	assert.Mentions(t, all, "echo on", "{on Two lines ", "disabled_tools:[drop]")
	if strings.Contains(all, "off") || len(got.Servers) != 1 || got.Faults != nil {
		t.Errorf("the job gets %s", all)
	}
}

func TestAJobSaysWhyItSkipsAGuard(t *testing.T) {
	const deny = `{"permissions": {"deny": ["WebFetch"]}}`
	checkout := folderWith(t, map[string]string{".claude/settings.json": deny, "web/.claude/settings.json": deny})
	for want, change := range map[string]func(*Job){
		`add "permissions" to profiles.p.inherit`: func(j *Job) { j.Parts = nil },
		"only a git checkout":                     func(j *Job) { j.Workspace.Checkout = "" },
		"only those at the top":                   func(j *Job) { j.Workspace.Dir += "/web" },
		"Codex does not read them":                func(j *Job) { *j = newJob(t, config.Codex, t.TempDir(), checkout) },
		"":                                        func(*Job) {},
	} {
		j := newJob(t, config.Claude, t.TempDir(), checkout, permissions)
		change(&j)
		got, err := j.Prepare()
		if warned := strings.Join(got.Warnings, "\n"); err != nil || !strings.Contains(warned, want) || want == "" && warned != "" {
			t.Errorf("the warnings are %q (%v), want %q", warned, err, want)
		}
	}
}

func TestCopiesAreMendedAndSweptButForCodexsSessions(t *testing.T) {
	store := t.TempDir()
	home := bundle{"hooks.json": {Data: []byte("{}")}, sessionsFolder: {Link: t.TempDir()}}
	dir, err := home.lay(store)
	assert.NoError(t, err, os.Truncate(dir+"/hooks.json", 0))
	if _, err := home.lay(store); err != nil || !home["hooks.json"].isAt(dir+"/hooks.json") {
		t.Errorf("the copy was not mended (%v)", err)
	}
	assert.NoError(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-2*keepUnused)))
	sweep(store)
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != sessionsFolder {
		t.Errorf("the old copy has %v", left)
	}
}
