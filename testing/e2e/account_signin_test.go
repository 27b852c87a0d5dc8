package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestSmallerPlanUsesItsOwnModels(t *testing.T) {
	t.Parallel()
	s := suite.New(t, agentOptions(scripted.Codex, ""))
	for i, plan := range [][]string{{"small-1", "small-2"}, {"other-1"}} {
		s.Model.SetAccount(scripted.Account{CodexModels: plan})
		if assert.NoError(t, s.Home.SignIn(scripted.Codex, time.Now().AddDate(1, 0, 0))); i == 0 {
			s.Serve(t)
		}
		script := s.Model.Script(scripted.Text("ok"))
		s.Ask(t, s.Token(t), "codex", script.Marker).WantAnswer(t, "ok")
		submitAgent(t, s, "--scratch", script.Marker).settles(api.JobSucceeded)
		if asked := script.Requests(); asked[0].Model != plan[0] || asked[1].Model != plan[0] || len(asked[0].Tools) > 0 {
			t.Errorf("the models were %s with %q, and %s; want %s", asked[0].Model, asked[0].ToolNames(), asked[1].Model, plan[0])
		}
	}
	s.Ask(t, s.Token(t), "codex/small-1", "hi").WantError(t, api.CodeModelNotFound)
	if refused := s.Model.TakeRefusals(); len(refused) != 1 {
		t.Errorf("the service refused %v, want only the model outside the plan", refused)
	}
}

// The sign-in's file does not change when its token expires, so nothing shows that it has.
func TestStartsOnAnExpiredTokenShareOneRefresh(t *testing.T) {
	t.Parallel()
	s := suite.New(t, agentOptions(scripted.Codex, "[profiles.second]\nprovider = \"codex\"\n"))
	s.Model.SetAccount(scripted.Account{RefreshTime: 2500 * time.Millisecond})
	// Codex renews a token in its last five minutes.
	due := time.Now().Add(6 * time.Second)
	assert.NoError(t, s.Home.SignIn(scripted.Codex, due.Add(5*time.Minute)))
	s.Serve(t)
	submitAgent(t, s, "--scratch", "before").settles(api.JobSucceeded)
	time.Sleep(time.Until(due) + time.Second)

	answer := askLater(t.Context(), s, s.Token(t), suite.Chat("second", "hi"))
	var jobs []agentJob
	for i := range 4 {
		jobs = append(jobs, submitAgent(t, s, "--scratch", "--profile", []string{"codex", "second"}[i%2], "hi"))
	}
	(<-answer).WantAnswer(t, scripted.DefaultText)
	for _, j := range jobs {
		if job := j.settles(api.JobSucceeded); job.AttemptCount != 1 {
			t.Errorf("a job took %d attempts", job.AttemptCount)
		}
	}
	if got := s.Model.Refreshes(); got != 1 {
		t.Errorf("the refresh token was redeemed %d times", got)
	}
}

func TestSetupTokenIsASubscription(t *testing.T) {
	t.Parallel()
	options := agentOptions(scripted.Claude, "")
	options.Env = []string{"CLAUDE_CODE_OAUTH_TOKEN=made-up-setup-token"}
	options.Prepare = func(s *suite.Suite) { assert.NoError(t, s.Home.SignOut(scripted.Claude)) }
	s := suite.Start(t, options)
	s.Ask(t, s.Token(t), "claude", "hi").WantAnswer(t, scripted.DefaultText)
	submitAgent(t, s, "--scratch", "hi").settles(api.JobSucceeded)
	_, report := doctor(t, s)
	assert.Mentions(t, report, "billing: subscription")
	assert.Mentions(t, s.Model.Requests()[0].Header.Get("Authorization"), "made-up-setup-token")
}

func TestOtherSignInsAreNamedWithAWayThatWorks(t *testing.T) {
	const claudeFile, codexFile = ".claude/settings.json", ".codex/config.toml"
	type signIn struct {
		file, content string
		mentions      []string
	}
	cases := map[scripted.Provider][]signIn{
		scripted.Claude: {
			{claudeFile, "\ufeff" + `{"apiKeyHelper":"echo key"}`, []string{"apiKeyHelper", "ANTHROPIC_API_KEY", "profiles.claude.allow_api_billing"}},
			{claudeFile, `{"env":{"CLAUDE_CODE_USE_BEDROCK":1,"CLAUDE_CODE_USE_ANTHROPIC_AWS":"0"}}`, []string{"CLAUDE_CODE_USE_BEDROCK", "shell's profile", "allow_api_billing"}},
			{claudeFile, `{"env":{"CLAUDE_CODE_OAUTH_TOKEN":"x"}}`, []string{"CLAUDE_CODE_OAUTH_TOKEN", "export it"}},
			{".profile", "export CLAUDE_CODE_USE_VERTEX=1", []string{"CLAUDE_CODE_USE_VERTEX is withheld", "allow_api_billing"}},
		},
		scripted.Codex: {
			{codexFile, "cli_auth_credentials_store = \"keyring\"\r\n", []string{"keyring", `cli_auth_credentials_store = "file"`}},
			{codexFile, `model_provider = "azure"`, []string{`model_provider "azure"`, "codex login"}},
			{".profile", "export OPENAI_API_KEY=key", []string{"printenv OPENAI_API_KEY | codex login --with-api-key", "profiles.codex.allow_api_billing"}},
		},
	}
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, agentOptions(p, ""))
		assert.NoError(t, s.Home.SignOut(p))
		for _, c := range cases[p] {
			putFiles(t, s.Home.Dir, map[string]string{c.file: c.content})
			s.Run(t, "reload")
			j := submitAgent(t, s, "--scratch", "hi")
			assert.Mentions(t, j.settles(api.JobPaused).Pause.Message, c.mentions...)
			j.run("cancel")
			assert.Mentions(t, s.Ask(t, s.Token(t), string(p), "hi").WantError(t, api.CodeCLINotSignedIn).Message, c.mentions...)
			putFiles(t, s.Home.Dir, map[string]string{c.file: ""})
		}
		wantModelCalls(t, s, 0)
	})
}

func TestSandboxThatCannotStartFailsTheJobBeforeItSpends(t *testing.T) {
	t.Parallel()
	s := suite.New(t, agentOptions(scripted.Codex, "[profiles.bare]\nprovider = \"codex\"\nbypass = true\n"))
	// As under AppArmor, Codex may make no user namespace. The limit is that of a namespace of its own.
	program, err := realcli.Install(t.Context(), scripted.Codex)
	inner := filepath.Join(s.Dir, "codex")
	assert.NoError(t, err, realcli.WriteExecutable(inner, s.Home.Wrapper(scripted.Codex, program)), realcli.WriteExecutable(s.Home.Executable(scripted.Codex), fmt.Sprintf(
		"#!/bin/sh\nexec unshare --map-root-user sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"' - %s \"$@\"\n", realcli.Quote(inner))))
	s.Serve(t)

	job := submitAgent(t, s, "--scratch", "--profile", "codex", "hi").fails(api.JobFailed, api.CodeSandboxUnavailable)
	assert.Mentions(t, job.Error.Message, "bwrap", "apparmor_parser")
	wantModelCalls(t, s, 0)
	_, report := doctor(t, s)
	assert.Mentions(t, report, "ok codex:", "fail codex sandbox:", "apparmor_parser")

	s.Ask(t, s.Token(t), "codex", "Inference runs no command.").WantAnswer(t, scripted.DefaultText)
	submitAgent(t, s, "--scratch", "--profile", "bare", "hi").settles(api.JobSucceeded)
}

func TestATrialOfTheSandboxDoesNotOutliveTheHelper(t *testing.T) {
	t.Parallel()
	s := suite.New(t, agentOptions(scripted.Codex, ""))
	program, err := realcli.Install(t.Context(), scripted.Codex)
	inner := filepath.Join(s.Dir, "codex")
	assert.NoError(t, err, realcli.WriteExecutable(inner, s.Home.Wrapper(scripted.Codex, program)), realcli.WriteExecutable(s.Home.Executable(scripted.Codex), fmt.Sprintf(
		"#!/bin/sh\n[ \"$1\" = sandbox ] && setsid -w sh -c 'sleep 600 & echo $! >>%s/strays' >/dev/null 2>&1\nexec %s \"$@\"\n", s.Dir, realcli.Quote(inner))))
	s.Serve(t)
	for _, end := range []func(){func() { s.Kill(t, suite.Node) }, func() { s.Stop(t) }} {
		submitAgent(t, s, "--scratch", "hi").settles(api.JobSucceeded)
		listed, err := os.ReadFile(filepath.Join(s.Dir, "strays"))
		pids := strings.Fields(string(listed))
		assert.NoError(t, err)
		pid, _ := strconv.Atoi(pids[len(pids)-1])
		stray, found := procs.Find(pid)
		if !found {
			t.Fatalf("the trial left none of %q running", pids)
		}
		end()
		suite.Eventually(t, "the trial's process to be killed", func() bool { return !stray.Alive() })
	}
}

func TestStatusNamesEachProfilesAccount(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, agentOptions(scripted.Codex, "[profiles.keyed]\nprovider = \"codex\"\nallow_api_billing = true\n"))
	status, err := s.Client.Status(t.Context())
	assert.NoError(t, err)
	accounts := map[string]string{}
	for _, profile := range status.Profiles {
		if slices.ContainsFunc(status.Providers, func(p api.ProviderStatus) bool { return p.Name == profile.Account }) {
			accounts[profile.Name] = profile.Account
		}
	}
	if accounts["codex"] != "codex" || accounts["keyed"] != "codex/api" {
		t.Errorf("the accounts are %v, among %+v", accounts, status.Providers)
	}
}
