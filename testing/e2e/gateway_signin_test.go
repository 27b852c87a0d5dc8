package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// A new user meets each refusal in turn, and mends it as its message says.
func TestEachRefusalNamesItsFix(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.New(t, onlyCLIs())
		config := "[profiles." + string(p) + "]\nexecutable = " + strconv.Quote(s.Home.Executable(p)) + "\n"
		s.WriteConfig(t, config)
		s.Serve(t)
		token := s.Token(t)
		ask := func(prompt string) suite.Response { return s.Ask(t, token, string(p), prompt) }
		assert.Mentions(t, ask("hello").WantError(t, api.CodeCLINotInstalled).Message, "not installed", "executable")

		assert.NoError(t, s.Home.Add(t.Context(), p))
		assert.NoError(t, s.Home.SignOut(p))
		s.Run(t, "reload")
		assert.Mentions(t, ask("hello").WantError(t, api.CodeCLINotSignedIn).Message, "signed", "login")

		assert.NoError(t, s.Home.SignInWithKey(p, "sk-ant-made-up"))
		s.Run(t, "reload")
		assert.Mentions(t, ask("hello").WantError(t, api.CodeCLINotSubscription).Message, "allow_api_billing")
		if n := len(s.Model.Requests()); n != 0 {
			t.Fatalf("%d refused requests reached the model", n)
		}

		s.WriteConfig(t, config+"allow_api_billing = true")
		s.Run(t, "reload")
		ask("hello").WantAnswer(t, scripted.DefaultText)

		assert.NoError(t, s.Home.SignIn(p, time.Now().AddDate(1, 0, 0)))
		s.WriteConfig(t, config)
		s.Run(t, "reload")
		reset := time.Now().Add(time.Hour)
		spent := ask(s.Model.Script(scripted.UsageLimit(reset)).Marker)
		assert.Mentions(t, spent.WantError(t, api.CodeQuotaExceeded).Message, "limit")
		if seconds, _ := strconv.Atoi(spent.Header.Get("Retry-After")); time.Duration(seconds)*time.Second < time.Until(reset)-time.Second || seconds > 3601 {
			t.Errorf("Retry-After is %q, want about an hour", spent.Header.Get("Retry-After"))
		}
	})
}

func TestSigningInIsNoticedWithoutAReload(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.New(t, onlyCLIs(p))
		assert.NoError(t, s.Home.SignOut(p))
		s.Serve(t)
		token := s.Token(t)
		s.Ask(t, token, string(p), "hello").WantError(t, api.CodeCLINotSignedIn)
		assert.NoError(t, s.Home.SignIn(p, time.Now().AddDate(1, 0, 0)))
		suite.Eventually(t, "the sign-in to be noticed", func() bool {
			return s.Ask(t, token, string(p), "hello").Status == http.StatusOK
		})
	})
}

// Only Codex can be tested so: Claude Code renews its sign-in at a fixed address.
func TestExpiredLoginIsRenewedOnceForAllRequests(t *testing.T) {
	t.Parallel()
	s := suite.New(t, onlyCLIs(scripted.Codex))
	assert.NoError(t, s.Home.SignIn(scripted.Codex, time.Now().Add(-time.Hour)))
	login := s.Home.LoginFile(scripted.Codex)
	expired := contentOf(t, login)
	s.Serve(t)

	token := s.Token(t)
	var answers []<-chan suite.Response
	for range 4 {
		answers = append(answers, askLater(t.Context(), s, token, suite.Chat("codex", "hello")))
	}
	for _, answer := range answers {
		(<-answer).WantAnswer(t, scripted.DefaultText)
	}
	if n := s.Model.Refreshes(); n != 1 || contentOf(t, login) == expired {
		t.Errorf("the sign-in was renewed %d times, want once and in the user's own file", n)
	}
	s.Stop(t)
	assert.NoError(t, filepath.WalkDir(s.StateDir(), func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(contentOf(t, path), `"refresh_token"`) {
			t.Errorf("%s holds a copy of the sign-in", path)
		}
		return err
	}))
}

func TestCLIThatOnlyTheLoginShellKnows(t *testing.T) {
	t.Parallel()
	s := suite.New(t, onlyCLIs(scripted.Codex))
	tools := filepath.Join(s.Home.Dir, "my tools")
	// As with npm's launcher, the CLI needs an interpreter that lies beside it.
	_, script, _ := strings.Cut(contentOf(t, s.Home.Executable(scripted.Codex)), "\n")
	assert.NoError(t, realcli.WriteExecutable(filepath.Join(tools, "codex"), "#!/usr/bin/env private-node\n"+script))
	assert.NoError(t, os.Symlink("/bin/sh", filepath.Join(tools, "private-node")))
	assert.NoError(t, os.Remove(s.Home.Executable(scripted.Codex)))
	putFile(t, filepath.Join(s.Home.Dir, ".profile"), "PATH="+realcli.Quote(tools)+":$PATH\n")
	s.Serve(t)
	token := s.Token(t)
	s.Ask(t, token, "codex", "hello").WantAnswer(t, scripted.DefaultText)

	if path, err := exec.LookPath("/usr/local/bin/codex"); err == nil {
		t.Logf("%s would be found in its place, so the rest cannot be checked here", path)
		return
	}
	assert.NoError(t, os.Rename(tools, tools+".old"))
	for _, worker := range cliProcesses(s, scripted.Codex) {
		worker.Signal(syscall.SIGKILL)
		suite.Eventually(t, "the worker to die", func() bool { return !worker.Alive() })
	}
	assert.Mentions(t, s.Ask(t, token, "codex", "hello").WantError(t, api.CodeCLINotInstalled).Message, filepath.Join(tools, "codex"), "firefly reload")
}
