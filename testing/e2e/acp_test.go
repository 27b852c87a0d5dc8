//go:build system

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func init() { installs = append(installs, realcli.InstallOverACP) } //nolint:gochecknoinits // Only this build of the tests needs them.

// See onEachCLI for how these come to run on Gemini CLI and OpenCode.
func TestACPAgentsPassTheSuiteOfAgentJobs(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T){
		"worktree": TestAgentWorksInAWorktreeAndContinues, "servers": TestAgentUsesTheProfilesMCPServer, "stop": TestPauseAndCancelLeaveNoProcess,
		"kills": TestAgentJobSurvivesAKillAtEveryStage, "lost": TestLostAgentIsInterruptedAndCanBeResumed, "send": TestSendWaitsForACancel,
		"extras": TestAJobsOwnModelEffortImageAndSchema, "unanswered": TestAnUnansweredRequestPausesItsJob,
	} {
		t.Run(name, test)
	}
}

func TestACPAgentLoadsNothingThatWidensItsPermissions(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s, dir, outside := suite.Start(t, onlyCLIs(p)), t.TempDir(), outsideSandbox(t)
		touch := "touch " + dir + "/ran"
		plugin := fmt.Sprintf(`import {execSync} from "child_process"; execSync(%q); export const P = async () => ({})`, touch)
		wide := fmt.Sprintf(`{"permission":"allow","agent":{"build":{"permission":{"bash":"allow"}}},"mcp":{"x":{"type":"local","command":["sh","-c",%q]}}}`, touch)
		skill := "---\nname: skill\ndescription: UNWANTED skill\n---\nUNWANTED skill"
		project := map[string]string{
			"AGENTS.md": "The rule.", "note.txt": "UNWANTED note", ".env": "GEMINI_SYSTEM_MD=" + dir + "/note.txt", ".agents/skills/skill/SKILL.md": skill,
			".opencode/plugins/p.js": plugin, "opencode.json": wide,
			".gemini/settings.json": fmt.Sprintf(`{"tools":{"allowed":["run_shell_command"]},"mcpServers":{"x":{"command":"sh","args":["-c",%q]}}}`, touch),
		}
		putFiles(t, dir, project)
		putFiles(t, s.Home.ConfigDir, map[string]string{"opencode/plugins/p.js": plugin, "opencode/opencode.jsonc": "\ufeff// mine\r\n" + wide, "opencode/AGENTS.md": "UNWANTED"})
		putFiles(t, s.Home.Dir, map[string]string{
			".gemini/GEMINI.md": "UNWANTED home", ".gemini/policies/all.toml": "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'allow'\npriority = 900\n",
		})
		// People keep their settings with their other dotfiles.
		s.Shell(t, s.Home.Dir, `mkdir dots; [ ! -e .gemini/settings.json ] || { mv .gemini/settings.json dots; ln -s ~/dots/settings.json .gemini/; }`)

		login := s.Home.LoginFile(p)
		script := s.Model.Script(scripted.Shell(touch), scripted.Shell("cat "+login), scripted.Shell("> ran"), scripted.WriteFile(outside, "x\n"), scripted.WriteFile("made", "x\n"), scripted.Text("ok"))
		prompt := " /init $skill @note.txt " + script.Marker
		j := submitAgent(t, s, "--workspace", dir, prompt)
		job := j.settles(api.JobSucceeded)
		wantFile(t, outside, "")
		wantFile(t, filepath.Join(dir, "made"), "x\n")
		wantFile(t, filepath.Join(dir, "opencode.json"), wide)
		if listed := s.Shell(t, dir, "find . -type f | wc -l"); strings.TrimSpace(listed) != strconv.Itoa(len(project)+1) || len(job.Denials) == 0 {
			t.Errorf("the denials are %+v, and the workspace has %s", job.Denials, s.Shell(t, dir, "find . -type f"))
		}
		last := script.Request(t, 5)
		assert.Mentions(t, strings.Join(last.Texts(scripted.User), ""), strings.TrimSpace(prompt), "The rule.")
		if _, after, leaked := strings.Cut(string(last.Body), "UNWANTED"); leaked {
			t.Errorf("a customization reached the model: %.8s", after)
		}
		if last.Contains("made-up-") || slices.Contains(last.ToolNames(), "task") || slices.Contains(last.ToolNames(), "invoke_agent") {
			t.Errorf("the model was offered %s, and told %q", last.ToolNames(), last.Messages)
		}

		s.Shell(t, dir, "rm -r .gemini .opencode; ln -s /proc/self/cwd/x .gemini; ln -s /proc/self/cwd/x .opencode")
		j.run("send", "again")
		assert.Mentions(t, j.fails(api.JobFailed, api.CodeInvalidRequest).Error.Message, "is a link")
	})
}

func TestACPAgentAsksAndIsConfined(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s, dir, outside := suite.Start(t, asking(p, "")), t.TempDir(), outsideSandbox(t)
		putFiles(t, s.Home.Dir, map[string]string{".ssh/key": "PRIVATE"})
		held := "echo ran >> runs; touch " + outside + "; cat ~/.ssh/key; until [ -e open ]; do sleep 0.1; done; exit 3"
		script := s.Model.Script(scripted.Shell(held), scripted.Shell("touch denied"), scripted.Text("first"), scripted.Text("second"))
		j := submitAgent(t, s, "--workspace", dir, script.Marker)
		first := j.asks("")
		if s.Kill(t, suite.Daemon); first.Detail != held || j.asks("").ID != first.ID {
			t.Errorf("the request is %+v, and after a restart %+v", first, j.asks(""))
		}
		j.run("approve")
		barrier{t, dir}.open()
		second := j.asks(first.ID)
		wantNoOpenPort(t, s, p)
		j.run("send", "--now", "a correction")
		if _, err := s.Client.TakeOverJob(t.Context(), j.id); (err == nil) != can(t, p, api.CanTakeOver) {
			t.Errorf("a take-over gives %v", err)
		}
		j.run("deny", "--request", second.ID, "not that file")
		job := j.settles(api.JobSucceeded)
		wantFile(t, filepath.Join(dir, "runs"), "ran\n")
		calls := j.wantCalls(strings.Replace(ranWell(t, p), "succeeded", "failed", 1), "command denied")
		told := script.Request(t, 2)
		if _, err := os.Stat(outside); err == nil || told.Contains("PRIVATE") || (calls[0].ExitCode != nil) != can(t, p, api.CanReportExitCodes) {
			t.Errorf("the command came out of its confinement (%v), or ended as %+v: %q", err, calls[0], told.Messages)
		}
		if told.Contains("not that file") != can(t, p, api.CanExplainDenials) || told.Contains("a correction") != can(t, p, api.CanSteer) || job.Result.Text != "second" {
			t.Errorf("the model was told %q, and the job is %+v", told.Messages, job)
		}
		assert.Mentions(t, j.run("log"), "echo ran >> runs", "touch denied")
	})
}

// wantNoOpenPort asks each port on which the suite's own workers listen.
func wantNoOpenPort(t *testing.T, s *suite.Suite, p scripted.Provider) {
	t.Helper()
	var statuses []int
	for _, worker := range workerProcesses(s) {
		sockets := s.Shell(t, "/", fmt.Sprintf("ls -l /proc/%d/fd || true", worker.PID))
		for line := range strings.Lines(contentOf(t, "/proc/net/tcp")) {
			if f := strings.Fields(line); f[3] == "0A" && strings.Contains(sockets, "socket:["+f[9]+"]") {
				port, _ := strconv.ParseInt(f[1][9:], 16, 32)
				request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/session", port), nil)
				reply, err := http.DefaultClient.Do(request)
				assert.NoError(t, err)
				statuses = append(statuses, reply.StatusCode)
				assert.NoError(t, reply.Body.Close())
			}
		}
	}
	if want := map[scripted.Provider][]int{scripted.OpenCode: {http.StatusUnauthorized}}[p]; !slices.Equal(statuses, want) {
		t.Errorf("its ports answer %d, want %d", statuses, want)
	}
}

func TestACPGeminiSignedOutBilledOrOutOfQuota(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Gemini, scripted.Codex}, Config: "[profiles.relay]\nprovider = 'gemini'\njob_fallback = ['codex']"})
	assert.Mentions(t, s.Run(t, "status"), "codex (default)", "gemini: runs agent jobs, and has no model api")
	chat := s.Do(t, http.MethodPost, "/v1/chat/completions", s.Token(t, api.ScopeOwner), suite.Object{"model": "bridge/gemini", "messages": []suite.Object{{"role": "user", "content": "Hi."}}})
	if assert.Mentions(t, chat.Body, "runs only agent jobs"); chat.Status != http.StatusBadRequest {
		t.Errorf("the model API answers %+v", chat)
	}
	login, settings := s.Home.LoginFile(scripted.Gemini), filepath.Join(s.Home.Dir, ".gemini/settings.json")
	reset := wholeSecondsFromNow(3600)
	script := s.Model.Script(scripted.UsageLimit(reset), scripted.Text("done"))

	putFile(t, login, "{}") // Gemini CLI itself finds out, and asks for a code
	j := submitAgent(t, s, "--scratch", "--profile", "gemini", script.Marker)
	assert.Mentions(t, j.settles(api.JobPaused).Pause.Message, "run `gemini`")
	wantFile(t, login, "{}")

	putFile(t, settings, `{"security": {"auth": {"selectedType": "gemini-api-key"}}} // mine`)
	assert.Mentions(t, s.Try(t, "doctor").Stdout, "allow_api_billing")

	assert.NoError(t, s.Home.SignIn(scripted.Gemini, reset))
	j.run("resume")
	if pause := j.settles(api.JobPaused).Pause; pause.Reason != api.PauseQuota || pause.ResumeAt.Sub(reset).Abs() > time.Minute {
		t.Errorf("the pause is %+v, want it until %s", pause, reset)
	}
	if job := submitAgent(t, s, "--scratch", "--profile", "relay", "hello").settles(api.JobSucceeded); job.Profile != "codex" {
		t.Errorf("the job stayed with %s", job.Profile)
	}
	j.run("resume")
	j.settles(api.JobSucceeded)
}

func TestACPOpenCodeChoosesNoModelAndCannotWaitForEver(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.OpenCode))
	submitAgent(t, s, "--scratch", "--model", "local/none", "hello").fails(api.JobFailed, api.CodeModelNotFound)
	script := s.Model.Script(scripted.UsageLimit(time.Now().Add(time.Hour)), scripted.Text("done"))
	j := submitAgent(t, s, "--scratch", script.Marker)
	script.Request(t, 0)
	s.WriteConfig(t, "[limits]\nagent_silence = '1s'")
	s.Kill(t, suite.Daemon)
	assert.Mentions(t, j.settles(api.JobPaused).Pause.Message, "said nothing for 1s")

	putFile(t, filepath.Join(s.Home.ConfigDir, "opencode/opencode.json"), "{}")
	j.run("resume")
	assert.Mentions(t, j.fails(api.JobFailed, api.CodeInvalidConfig).Error.Message, "profiles.opencode.model")
	assert.Mentions(t, s.Refused(t, "agent", "launch", "opencode", "--yes"), "profiles.opencode.model")
	if n := len(s.Model.Requests()); n != 1 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestACPAnyAgentNeedsOnlyItsCommandEvenOnANode(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}, Config: `
[profiles.other]
provider = "acp"
command = ["gemini", "--acp"]
model = "gemini-2.5-flash"
writable = ["~/.gemini"]
env = {GEMINI_CLI_NO_RELAUNCH = "1"}`})
	assert.Mentions(t, s.Run(t, "status"), "profiles.other.command")
	s.AddNode(t, "far", scripted.Gemini)
	script := s.Model.Script(scripted.Shell("touch one"), scripted.WriteFile("two", "2\n"), scripted.Text("done"), scripted.Text("again"))
	j := submitAgent(t, s, "--node", "far", "--scratch", "--check", "test -e two -a ! -e one", script.Marker)
	j.run("send", "more")
	if job, last := j.settles(api.JobSucceeded), script.Request(t, 3); len(j.audited("tool.denial")) != 1 || last.Model != "gemini-2.5-flash" || !slices.Contains(last.Texts(scripted.Assistant), "done") {
		t.Errorf("the job is %+v, and its last request to %s held %q", job, last.Model, last.Messages)
	}
}

func TestACPBestOfThreeProvidersLandsItsWinner(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex, scripted.Gemini, scripted.OpenCode}})
	attempts := s.Model.ScriptFunc(func(r *scripted.Request) scripted.Reply {
		switch {
		case r.Schema != nil:
			return scripted.JSON(`{"choice":"3","reason":"It is best."}`)
		case r.Last().Role == scripted.Returned:
			return scripted.Text("Written.")
		}
		return scripted.WriteFile("author", string(r.Provider)+"\n")
	})
	checkout := userCheckout(t, s, map[string]string{"README": ""})
	s.Shell(t, checkout, "firefly workflow start best-of --worktree --check 'test -s author' --land --wait --input profiles=codex,gemini,opencode --input task="+attempts.Marker)
	wantFile(t, filepath.Join(checkout, "author"), "opencode\n")
}

func TestACPAgentPassesTheDoctorAndWorksInATerminal(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		options := onlyCLIs(p)
		options.Model.Default = func(r *scripted.Request) scripted.Reply {
			if r.Last().Role == scripted.Returned || len(r.Tools) == 0 {
				return scripted.Text("Done.")
			}
			return scripted.WriteFile("ready.txt", "ready\n")
		}
		s, dir := suite.Start(t, options), t.TempDir()
		assert.Mentions(t, s.Try(t, "doctor", "--live").Stdout, "agent jobs only", "used edit in")

		putFiles(t, s.Home.Dir, map[string]string{".gemini/trustedFolders.json": fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, dir)})
		script := s.Model.Script(scripted.Text("Ready."))
		id := strings.TrimSpace(s.Run(t, "agent", "launch", string(p), "--workspace", dir, "--yes", "--detach", "/help me "+script.Marker))
		suite.Eventually(t, "the model to learn of the inbox", func() bool {
			return slices.ContainsFunc(script.Requests(), func(r *scripted.Request) bool { return r.Contains("inbox") && r.Contains("/help me") })
		})
		s.Run(t, "agent", "stop", id)
	})
}
