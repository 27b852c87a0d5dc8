package landing

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// reaches returns a script that prints the name of each thing that it manages to do.
func (u user) reaches() string {
	var script strings.Builder
	for name, command := range map[string]string{
		"workspace": "touch made", "tmp": "touch /tmp/made", "cache": `touch "${XDG_CACHE_HOME:-/tmp}/made"`, "writable": "touch ~/allowed/made", "status": "git status",
		"home":      "touch ~/made",
		"checkout":  "touch " + u.dir + "/made",
		"branch":    "git update-ref refs/heads/main HEAD~0 && git branch made",
		"codex":     "grep -q . ~/.codex/auth.json",
		"claude":    "grep -q . ~/.claude/.credentials.json",
		"keys":      "grep -q . ~/.ssh/id",
		"database":  "grep -q . " + filepath.Join(u.StateDir(), "firefly.db"),
		"socket":    "curl -sS --unix-socket " + u.ControlSocket() + " http://firefly/healthz",
		"loopback":  "curl -sS -m 5 " + u.URL + "/healthz",
		"variables": "env | grep -q made-up-secret",
	} {
		fmt.Fprintf(&script, "(%s) >/dev/null 2>&1 && echo %s\n", command, name)
	}
	return "{\n" + script.String() + "} | sort | xargs echo reached\n"
}

func TestCheckIsConfined(t *testing.T) {
	const config = "[profiles.codex]\nwritable = [\"~/allowed\"]\n"
	u := newUser(t, suite.Options{Providers: scripted.Providers(), Env: []string{"CLAUDE_CODE_OAUTH_TOKEN=made-up-secret"}}, nil)
	u.put(map[string]string{"reach.sh": u.reaches(), "../.ssh/id": "key", "../allowed/.keep": ""})
	u.sh("git add .; git commit -qm Reach")
	for i, c := range []struct{ settings, want string }{
		{"", "cache status tmp workspace writable"},
		{"network = true", "cache loopback status tmp workspace writable"},
		// This shows that each try can succeed.
		{"confine_checks = false", "branch cache checkout claude codex database home keys loopback socket status tmp workspace writable"},
	} {
		u.WriteConfig(t, config+c.settings)
		u.sh("firefly reload")
		name := fmt.Sprint("job", i)
		u.finish(name, "--profile codex --check 'sh reach.sh; rm -f /tmp/made'", "true")
		var run struct{ Output string }
		assert.NoError(t, json.Unmarshal(u.audited(name, "check.run")[0].Payload, &run))
		if run.Output != "reached "+c.want+"\n" {
			t.Errorf("with %q the check %swant %s", c.settings, run.Output, c.want)
		}
	}
}

func TestNoTurnIsSpentIfTheCheckCannotBeConfined(t *testing.T) {
	u := newUser(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}, Config: claudeWithShell}, nil)
	assert.Mentions(t, u.sh("firefly doctor || true"), "can be confined")
	u.put(map[string]string{"../.local/bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"})
	assert.Mentions(t, u.sh("firefly doctor || true"), "cannot be confined", "No permissions")
	a := u.submit("fix", "--check true", "touch new")
	u.fails("firefly job wait fix", "No permissions", "confine_checks = false")
	if job := u.job("fix"); job.Error.Code != api.CodeSandboxUnavailable || len(a.Requests()) > 0 {
		t.Fatalf("got %+v after %d model calls", job.Error, len(a.Requests()))
	}
	u.WriteConfig(t, claudeWithShell+"confine_checks = false\n")
	u.sh("firefly reload; firefly job resume fix; firefly job wait fix")

	u.WriteConfig(t, "[profiles.claude]\nsandbox = \"workspace-write\"\n")
	u.sh("firefly reload")
	u.submit("boxed", "", "touch new")
	u.fails("firefly job wait boxed", "sandbox cannot start")
}

func TestClaudesSandboxRunsCommandsAndKeepsThemIn(t *testing.T) {
	u := newUser(t, suite.Options{Providers: scripted.Providers(), Config: "[profiles.claude]\nsandbox = \"workspace-write\"\nwritable = [\"~/allowed\"]\n"}, nil)
	u.put(map[string]string{"reach.sh": u.reaches(), "../allowed/.keep": ""})
	u.sh("git add .; git commit -qm Reach; git pack-refs --all")
	a := u.finish("boxed", "--profile claude", "sh reach.sh")
	_, reached, _ := strings.Cut(a.Request(t, 1).Last().Text, "reached")
	assert.Mentions(t, reached, "workspace", "writable", "status")
	for _, forbidden := range []string{"home", "checkout", "branch", "codex", "claude", "socket", "loopback"} {
		if strings.Contains(reached, forbidden) {
			t.Errorf("the command reached%s", reached)
		}
	}
	u.want("git diff --name-only main firefly/boxed", "made")

	// A command that is cut off must not leave the sandbox's own files as work.
	u.submit("cut", "--profile claude", "touch new ~/allowed/running; sleep 600")
	suite.Eventually(t, "the command to start", func() bool { return u.sh("ls ~/allowed") == "made\nrunning" })
	u.sh("firefly job cancel cut")
	u.fails("firefly job wait cut")
	u.want("git diff --name-only main firefly/cut", "new")
}

func TestClaudesSandboxHasTheNetworkOnlyIfAsked(t *testing.T) {
	u := newUser(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}}, nil)
	for _, network := range []bool{false, true} {
		u.WriteConfig(t, fmt.Sprintf("[profiles.claude]\nsandbox = \"workspace-write\"\nnetwork = %t\n", network))
		u.sh("firefly reload")
		// The way out is Claude Code's own proxy, which programs skip for this address unless told.
		a := u.finish(fmt.Sprint("network-", network), "", "curl -s -m 20 -o /dev/null -w 'status %{http_code}' --noproxy '' "+u.URL+"/healthz")
		if output := a.Request(t, 1).Last().Text; strings.Contains(output, "status 200") != network {
			t.Errorf("with network = %t the command printed %q", network, output)
		}
	}
}
