//go:build system

// Package system tests Firefly as it is installed: the packages, under a real
// systemd, used by an unprivileged account. Run it with `make test-guest`.
//
// Each test boots a throw-away guest whose network is only loopback, and runs
// itself again inside. The CLIs are the real ones, and the model is scripted.
package system

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

var inside = flag.Bool("inside", false, "this is the guest")

const (
	home       = "/home/dev"
	defaultURL = "http://127.0.0.1:8766"
	// scriptTimeout allows for an emulated machine on a busy host.
	scriptTimeout = 10 * time.Minute
)

// guest is a test's view from inside. Commands run in the checkout, of which
// dist and .cache/system are shared.
type guest struct {
	t     *testing.T
	model *scripted.Model
	// key is an infer token, once the test has asked for one.
	key string
}

// inGuest runs body in a fresh guest, where the user dev is signed in to both CLIs.
func inGuest(t *testing.T, body func(*guest), options ...string) {
	if !*inside {
		t.Parallel()
		boot(t, options)
		return
	}
	model, err := scripted.Start(scripted.Options{})
	assert.NoError(t, err)
	t.Cleanup(func() { _ = model.Close() })
	g := &guest{t: t, model: model}
	assert.NoError(t, (&realcli.Home{Dir: home, ModelURL: model.URL()}).Add(t.Context(), scripted.Providers()...))
	g.root("chown -R dev: " + home)
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := exec.Command("journalctl", "--no-pager", "-n", "80", "_UID=1000").CombinedOutput()
			t.Logf("the journal ends:\n%s", journal)
		}
	})
	body(g)
}

func boot(t *testing.T, options []string) {
	root := checkout(t)
	self, err := os.Executable()
	assert.NoError(t, err)
	clis, err := realcli.CacheDir()
	assert.NoError(t, err)
	for _, provider := range scripted.Providers() {
		_, err := realcli.Install(t.Context(), provider)
		assert.NoError(t, err)
	}
	script := filepath.Join(t.TempDir(), "script")
	assert.NoError(t, realcli.WriteExecutable(script, fmt.Sprintf("#!/bin/sh\nFIREFLY_TEST_CACHE=%s exec %s -inside -test.v -test.run '^%s$'\n",
		realcli.Quote(clis), realcli.Quote(self), t.Name())))
	for _, share := range []string{root, filepath.Dir(self), clis} {
		options = append(options, "--share", share)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(root, "testing", "systemd-guest"), append(options, script)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // no guest outlives a test run that is cut off
	cmd.Dir, cmd.Env = root, append(os.Environ(), "SYSTEMD_GUEST_TIMEOUT=1800")
	if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("the guest ended with %v:\n%s", err, output)
	}
}

func checkout(t *testing.T) string {
	root, err := suite.Root(t.Context())
	assert.NoError(t, err)
	return root
}

// shell runs a script that must succeed, and returns its trimmed stdout and its stderr.
func shell(t *testing.T, dir, script string, prefix ...string) (stdout, stderr string) {
	t.Helper()
	argv := slices.Concat(prefix, []string{"bash", "-euo", "pipefail", "-c", script})
	ctx, cancel := context.WithTimeout(t.Context(), scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = time.Minute
	var out, errs bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &errs
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s\n%v:\n%s%s", script, err, &out, &errs)
	}
	return strings.TrimSpace(out.String()), errs.String()
}

func (g *guest) root(script string) string {
	g.t.Helper()
	stdout, _ := shell(g.t, "", script)
	return stdout
}

func (g *guest) dev(script string) string {
	g.t.Helper()
	stdout, _ := shell(g.t, "", script, "as-dev")
	return stdout
}

// devFails runs a command that must fail, and returns all that it printed.
func (g *guest) devFails(command string) string {
	g.t.Helper()
	return g.dev(fmt.Sprintf("if %s 2>&1; then exit 1; fi", command))
}

func (g *guest) install() { g.root("apt install -y ./dist/firefly_*.deb") }

func (g *guest) start() {
	g.install()
	g.dev("systemctl --user start firefly")
	g.key = g.dev("firefly token create test")
}

func (g *guest) configure(config string) {
	g.dev("mkdir -p ~/.config/firefly; printf %s " + realcli.Quote(config) + " >~/.config/firefly/config.toml")
}

func (g *guest) mainPID(unit string) string {
	return g.dev("systemctl --user show --value -p MainPID " + unit)
}

// complete asks for a chat completion, on a connection of its own.
func (g *guest) complete(url, profile, prompt string) (string, error) {
	body := fmt.Sprintf(`{"model":"bridge/%s","messages":[{"role":"user","content":%q}]}`, profile, prompt)
	request, err := http.NewRequestWithContext(g.t.Context(), http.MethodPost, url+"/v1/chat/completions", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+g.key)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	var reply struct {
		Choices []struct{ Message struct{ Content string } }
	}
	if err != nil || json.Unmarshal(raw, &reply) != nil || len(reply.Choices) != 1 {
		return "", fmt.Errorf("%s: %s (%w)", response.Status, raw, err)
	}
	return reply.Choices[0].Message.Content, nil
}

func (g *guest) expectCompletion(url, profile string) {
	g.t.Helper()
	if answer, err := g.complete(url, profile, g.model.Script(scripted.Text("pong")).Marker); answer != "pong" {
		g.t.Fatalf("%s answered %q, %v", profile, answer, err)
	}
}

// agents lets both CLIs run commands. Codex's sandbox is left on.
const agents = `
[profiles.claude]
provider = "claude"
tools = ["Bash"]
`

// submit starts a job whose agent runs the command in ~/work/NAME, and then answers "done".
func (g *guest) submit(profile, name, command string) {
	script := g.model.Script(scripted.Shell(command), scripted.Text("done"))
	g.dev(fmt.Sprintf("mkdir -p ~/work/%[1]s; cd ~/work/%[1]s; firefly job submit --name %[1]s --profile %s %s", name, profile, script.Marker))
}

// awaitJob waits for a job to end.
func (g *guest) awaitJob(name string) api.Job {
	g.t.Helper()
	var job api.Job
	assert.NoError(g.t, json.Unmarshal([]byte(g.dev(fmt.Sprintf("timeout 280 firefly job wait %[1]s >&2 || true; firefly job show --json %[1]s", name))), &job))
	return job
}

// processes lists dev's command lines that match the pattern.
func (g *guest) processes(pattern string) string {
	output, _ := exec.CommandContext(g.t.Context(), "pgrep", "-a", "-u", "dev", "-f", pattern).Output()
	return string(output)
}

func (g *guest) awaitProcess(pattern string) {
	g.t.Helper()
	suite.Eventually(g.t, pattern+" to run", func() bool { return g.processes(pattern) != "" })
}

// expectPackagedPrograms checks that each unit runs the present package's program, and none that it replaced.
func (g *guest) expectPackagedPrograms() {
	g.t.Helper()
	for unit, program := range map[string]string{"firefly": "fireflyd", "firefly-spawner": "firefly-spawner", "firefly-node": "firefly-node"} {
		g.root(fmt.Sprintf("cmp /proc/%s/exe dist/root/usr/bin/%s", g.mainPID(unit), program))
	}
}

func (g *guest) expectNothingLeft() {
	g.t.Helper()
	if left := g.processes("firefly|codex|claude|sleep|tmux") + g.root("ss -Hlnp | grep -E 'firefly|:8766' || true"); left != "" {
		g.t.Errorf("left behind:\n%s", left)
	}
}
