package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func TestExecPassesEverythingThroughOnAnyNode(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, codexOnly())
	far := s.AddNode(t, "far", scripted.Codex)
	for node, machine := range map[string]*suite.Suite{"local": s, "far": far.Suite} {
		id := s.Run(t, "job", "submit", "--node", node, "--workspace", newProject(t, machine), "--worktree", "--wait", "Rest")
		path := s.Try(t, "job", "path", id)
		if !strings.HasPrefix(path.Stdout, machine.Dir) || strings.Contains(path.Stderr, "on the node far") != (node == "far") {
			t.Errorf("the path on %s is %+v", node, path)
		}
		wantMatch(t, s.Run(t, "job", "list"), id+`[^\n]* orchard +none +- +no `)
		got := s.Try(t, "job", "exec", id, "--", "sh", "-c", `pwd; cat; printf %s "$1" >&2; exit 7`, "sh", "$HOME; *")
		if want := (suite.Result{Stdout: path.Stdout, Stderr: "$HOME; *", Code: 7}); got != want {
			t.Errorf("on %s the command gave %+v, want %+v", node, got, want)
		}
		if got := s.Try(t, "job", "exec", id, "--", "no-such-program"); got.Code != 127 || !strings.Contains(got.Stderr, "not found") {
			t.Errorf("a missing program gave %+v", got)
		}
		if got := s.Try(t, "job", "exec", id, "--", "sh", "-c", "kill -9 $$"); got.Code != 137 {
			t.Errorf("a killed command gave %+v", got)
		}

		sent := make([]byte, 2<<20)
		_, _ = rand.Read(sent)
		var stdout, stderr bytes.Buffer
		exit, err := s.Client.ExecJob(t.Context(), id, api.Program("tee", "/dev/stderr"), client.Streams{Stdin: bytes.NewReader(sent), Stdout: &stdout, Stderr: &stderr})
		if err != nil || exit.Status != 0 || !bytes.Equal(stdout.Bytes(), sent) || !bytes.Equal(stderr.Bytes(), sent) {
			t.Errorf("of %d bytes, %d and %d came back: %+v, %v", len(sent), stdout.Len(), stderr.Len(), exit, err)
		}

		// The answer comes while the input is still open. Then the caller dies, with more input on its way than is read.
		var shown screen
		cmd := s.Command(t.Context(), "job", "exec", id, "--", "sh", "-c", `read word; sleep 600 & echo "$! $word" >&2; wait`)
		input, err := cmd.StdinPipe()
		cmd.Stderr = &shown
		assert.NoError(t, err, cmd.Start())
		_, _ = io.WriteString(input, "live\n")
		child := awaitProcess(t, &shown, "live")
		go func() { _, _ = input.Write(sent) }()
		assert.NoError(t, cmd.Process.Kill())
		_ = cmd.Wait()
		suite.Eventually(t, "the command to end", func() bool { return !child.Alive() })
		suite.Eventually(t, "that to be audited", func() bool { return strings.Contains(s.Run(t, "job", "audit", id), `"caller_left":true`) })
		wantMatch(t, s.Run(t, "job", "audit", id), `exec.start [^\n]*"\$HOME; \*"`, `exec.end [^\n]*"status":7`)
		wantMatch(t, s.Run(t, "job", "log", id), `exec +by owner: tee /dev/stderr`)

		if node == "far" {
			var shown screen
			lost := execInBackground(t.Context(), s.Client, id, &shown)
			child := awaitProcess(t, &shown, "started")
			far.Cut(t)
			assert.Refused(t, <-lost, api.CodeWorkerFailed, "was lost")
			suite.Eventually(t, "the command to end with the link", func() bool { return !child.Alive() })
		} else {
			s.Run(t, "job", "clean", id)
			assert.Mentions(t, s.Refused(t, "job", "exec", id, "--", "true"), "has been cleaned")
		}
	}
}

// awaitProcess waits for a line with a process's ID and a word.
func awaitProcess(t *testing.T, shown *screen, word string) procs.Process {
	t.Helper()
	shown.await(t, " "+word+"\n")
	pid, _ := strconv.Atoi(strings.Fields(shown.String())[0])
	process, found := procs.Find(pid)
	if !found {
		t.Fatalf("there is no process for %q", shown)
	}
	return process
}

func execInBackground(ctx context.Context, c *client.Client, id string, shown *screen) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := c.ExecJob(ctx, id, api.Shell("echo $$ started; exec sleep 600"), client.Streams{Stdout: shown})
		ended <- err
	}()
	return ended
}

// elsewhere is a machine with only the firefly command, and the two variables.
func elsewhere(t *testing.T, s *suite.Suite, token string) *suite.Suite {
	other := suite.New(t, suite.Options{Providers: []scripted.Provider{}, Env: []string{"FIREFLY_URL=" + s.URL + "/v1/", "FIREFLY_TOKEN=" + token}})
	// Its own cleanup must find no service to stop, and must not be sent over HTTP.
	t.Cleanup(func() {
		other.Env = slices.DeleteFunc(other.Env, func(v string) bool { return strings.HasPrefix(v, "FIREFLY_") })
	})
	return other
}

func TestTheCommandLineWorksOverHTTPWithItsTokensRights(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}, Model: scripted.Options{Default: scripted.Obey}})
	project := newProject(t, s)
	token := s.Run(t, "token", "create", "ci", "--scope", "infer,jobs:submit,jobs:read,jobs:control,terminals:execute")
	ci := elsewhere(t, s, token)
	for _, args := range [][]string{{"job", "submit", "x"}, {"job", "submit", "--workspace", "orchard", "x"}, {"workflow", "start", "review"}, {"project", "show"}} {
		if got := ci.Try(t, args...); got.Code != 2 || !strings.Contains(got.Stderr, "cannot see the current directory") {
			t.Errorf("%q gave %+v", args, got)
		}
	}
	id := ci.Run(t, "job", "submit", "--name", "ci", "--workspace", "~/orchard", "--worktree", "--wait", "!shell echo grafted > trees")
	assert.Mentions(t, ci.Shell(t, ci.Home.Dir, "echo piped | firefly job exec ci -- cat trees -"), "grafted\npiped\n")
	wantMatch(t, ci.Run(t, "job", "list", "--text", "grafted"), id, `orchard +\+1/-2 `)
	assert.Mentions(t, ci.Run(t, "job", "merge", "ci"), project)
	assert.Mentions(t, ci.Run(t, "ask", "!say Hello"), "Hello")
	assert.Mentions(t, ci.Refused(t, "token", "list"), "needs the scope owner")
	assert.Mentions(t, elsewhere(t, s, s.Token(t, api.ScopeOwner)).Run(t, "env"), "OPENAI_BASE_URL="+s.URL+"/v1\n")

	for _, line := range []string{"serve", "stop", "mcp", "doctor", "console", "backup x.db", "restore x.db", "project init", "node forget far"} {
		assert.Mentions(t, ci.Refused(t, strings.Fields(line)...), "only on the service's own machine", "FIREFLY_URL")
	}
	if _, err := os.Stat(filepath.Dir(ci.ControlSocket())); err == nil {
		t.Error("a command has made the folder of a local service")
	}
	assert.Mentions(t, elsewhere(t, s, "").Refused(t, "job", "list"), "FIREFLY_TOKEN is not")
	assert.Mentions(t, s.Shell(t, project, "FIREFLY_TOKEN=for-curl firefly token list"), "ci")

	// A command needs its scope, a job of the caller's own, and a token that lasts.
	route, body := "/v1/bridge/jobs/"+id+"/exec", api.Exec{Command: api.Program("true")}
	s.Do(t, http.MethodPost, route, s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsRead), body).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodPost, route, s.Token(t, api.ScopeTerminalsExecute), body).WantError(t, api.CodeNotFound)
	s.Do(t, http.MethodPost, route, token, suite.Object{"command": []string{}}).WantError(t, api.CodeInvalidRequest)
	c, err := client.Dial(t.Context(), s.URL, token)
	assert.NoError(t, err)
	defer c.Close()
	var shown screen
	ended := execInBackground(t.Context(), c, id, &shown)
	child := awaitProcess(t, &shown, "started")
	s.Run(t, "token", "revoke", "ci")
	assert.Refused(t, <-ended, api.CodeInvalidToken)
	if child.Alive() {
		t.Error("the command has outlived its token")
	}
}
