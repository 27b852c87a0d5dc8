package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// agentOptions gives each CLI a profile, with extra settings, that may edit files and run commands.
func agentOptions(p scripted.Provider, settings string) suite.Options {
	config := fmt.Sprintf("[profiles.%[1]s]\nprovider = %[1]q\n", p)
	if p == scripted.Claude {
		config += `tools = ["Read", "Edit", "Write", "Bash"]` + "\n"
	} else if overACP(p) {
		config += fmt.Sprintf("tools = ['edit', 'execute']\nwritable = [%q]\n", barriers)
	}
	return suite.Options{Providers: []scripted.Provider{p}, Config: config + settings}
}

func overACP(p scripted.Provider) bool { return slices.Contains(scripted.OverACP(), p) }

// can reports what the manual says of a provider, which the tests thereby hold true.
func can(t *testing.T, p scripted.Provider, ability api.Ability) bool {
	t.Helper()
	page, err := os.ReadFile("../../docs/providers.md")
	assert.NoError(t, err)
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); len(cells) > 6 && strings.Contains(cells[1], "`"+string(ability)+"`") {
			return strings.TrimSpace(cells[2+slices.Index(append(scripted.Providers(), scripted.OverACP()...), p)]) == "yes"
		}
	}
	t.Fatalf("the manual has no row for %s", ability)
	return false
}

// ranWell is how a command that ended with status 0 is listed.
func ranWell(t *testing.T, p scripted.Provider) string {
	t.Helper()
	return map[bool]string{true: "command succeeded", false: "command reported"}[can(t, p, api.CanReportExitCodes)]
}

// agentJob is a submitted job, seen as its owner sees it.
type agentJob struct {
	t  *testing.T
	s  *suite.Suite
	id string
}

func submitAgent(t *testing.T, s *suite.Suite, args ...string) agentJob {
	t.Helper()
	return agentJob{t, s, s.Run(t, append([]string{"job", "submit"}, args...)...)}
}

// run gives the job to a verb of firefly job.
func (j agentJob) run(verb string, args ...string) string {
	j.t.Helper()
	return j.s.Run(j.t, append([]string{"job", verb, j.id}, args...)...)
}

// settles waits for the job to end or be paused, which must be in the given state.
func (j agentJob) settles(want api.JobState) (job api.Job) {
	j.t.Helper()
	suite.Eventually(j.t, "the job to be "+string(want), func() bool {
		var err error
		job, err = j.s.Client.Job(j.t.Context(), j.id)
		return err == nil && (job.State == want || job.State.Ended())
	})
	if job.State != want {
		j.t.Fatalf("the job is %s (%v), want %s", job.State, job.Error, want)
	}
	return job
}

func (j agentJob) fails(state api.JobState, code api.Code) api.Job {
	j.t.Helper()
	job := j.settles(state)
	if job.Error == nil || job.Error.Code != code {
		j.t.Fatalf("the job's error is %+v, want %s", job.Error, code)
	}
	return job
}

func jobRecords[T any](j agentJob, list func(context.Context, string) iter.Seq2[T, error]) []T {
	j.t.Helper()
	records, err := client.Collect(list(j.t.Context(), j.id))
	if err != nil {
		j.t.Fatal(err)
	}
	return records
}

// audited returns the payloads of the job's audit entries of one kind.
func (j agentJob) audited(kind string) (payloads []string) {
	j.t.Helper()
	for _, entry := range jobRecords(j, j.s.Client.JobAudit) {
		if entry.Kind == kind {
			payloads = append(payloads, string(entry.Payload))
		}
	}
	return payloads
}

// wantCalls compares the job's tool calls, each as "KIND OUTCOME".
func (j agentJob) wantCalls(want ...string) []api.ToolCall {
	j.t.Helper()
	calls := jobRecords(j, j.s.Client.JobTools)
	var got []string
	for _, call := range calls {
		got = append(got, fmt.Sprint(call.Kind, " ", call.Outcome))
	}
	if !slices.Equal(got, want) {
		j.t.Fatalf("the calls are %q, want %q\nresults: %s", got, want, j.audited("tool.result"))
	}
	return calls
}

// barrier holds a shell command for as long as a test wishes, and counts its runs.
type barrier struct {
	t   *testing.T
	dir string
}

// barriers is a folder that every sandbox of these tests may write to.
var barriers = filepath.Join("/tmp", fmt.Sprint("firefly-barriers-", os.Getuid()))

func newBarrier(t *testing.T) barrier {
	t.Helper()
	dir := filepath.Join(barriers, rand.Text())
	assert.NoError(t, os.MkdirAll(dir, 0o700))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return barrier{t, dir}
}

func (b barrier) command() string {
	return fmt.Sprintf("echo run >> %[1]s/runs; until [ -e %[1]s/open ]; do sleep 0.1; done", realcli.Quote(b.dir))
}

func (b barrier) runs() int {
	text, _ := os.ReadFile(filepath.Join(b.dir, "runs"))
	return strings.Count(string(text), "run")
}

func (b barrier) reached() {
	b.t.Helper()
	suite.Eventually(b.t, "the command to start", func() bool { return b.runs() > 0 })
}

func (b barrier) open() {
	b.t.Helper()
	putFiles(b.t, b.dir, map[string]string{"open": ""})
}

func putFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := realcli.WriteExecutable(filepath.Join(dir, name), text); err != nil {
			t.Fatal(err)
		}
	}
}

// outsideSandbox returns a path that no agent may write. Codex's sandbox allows /tmp.
func outsideSandbox(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "firefly-test-") //nolint:usetesting // It must not lie under /tmp.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "forbidden.txt")
}

// userGit runs git as the suite's user.
func userGit(t *testing.T, s *suite.Suite, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Dir, cmd.Env = dir, s.Home.Env()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func userCheckout(t *testing.T, s *suite.Suite, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	putFiles(t, s.Home.Dir, map[string]string{".gitconfig": "[user]\nname = Test User\nemail = user@example.test\n"})
	putFiles(t, dir, files)
	userGit(t, s, dir, "init", "--quiet", "--initial-branch=main")
	userGit(t, s, dir, "add", ".")
	userGit(t, s, dir, "commit", "--quiet", "--message=Start")
	return dir
}

// workerProcesses lists the shims and all below them.
func workerProcesses(s *suite.Suite) (found []procs.Process) {
	for _, p := range s.Processes() {
		if p.Name() == "firefly-shim" {
			found = append(append(found, p), procs.Descendants(p.PID)...)
		}
	}
	return found
}

func wholeSecondsFromNow(seconds int) time.Time {
	return time.Now().Add(time.Duration(seconds) * time.Second).Truncate(time.Second)
}
