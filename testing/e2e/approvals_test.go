package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// asking gives each CLI its default profile, which asks for what it does not allow.
func asking(p scripted.Provider, more string) suite.Options {
	return suite.Options{Providers: []scripted.Provider{p}, Config: fmt.Sprintf("[profiles.%s]\napprovals = \"ask\"\n%s", p, more)}
}

// asks waits for a request other than the one with the given ID.
func (j agentJob) asks(after string) api.Approval {
	j.t.Helper()
	var job api.Job
	suite.Eventually(j.t, "the agent to ask", func() bool {
		var err error
		job, err = j.s.Client.Job(j.t.Context(), j.id)
		return err == nil && (job.Approval != nil && job.Approval.ID != after || job.State.Ended())
	})
	if job.State != api.JobRunning {
		j.t.Fatalf("the job is %s (%v) and has not asked; results: %s", job.State, job.Error, j.audited("tool.result"))
	}
	return *job.Approval
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if text, _ := os.ReadFile(path); string(text) != want {
		t.Errorf("%s holds %q, want %q", path, text, want)
	}
}

func TestAnApprovedCommandRunsOnceAndADeniedOneNever(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, asking(p, ""))
		allowed, refused, edited := outsideSandbox(t), outsideSandbox(t), outsideSandbox(t)
		note := scripted.Escalate("echo ran >> " + allowed)
		script := s.Model.Script(note, scripted.Escalate("echo ran >> "+refused), scripted.WriteFile(edited, "edited\n"), note, note, scripted.Text("done"))
		submitter := s.Token(t, api.ScopeJobsSubmit, api.ScopeJobsRead, api.ScopeJobsControl)
		var submitted api.Job
		reply := s.Do(t, http.MethodPost, "/v1/bridge/jobs", submitter, api.SubmitJob{Prompt: script.Marker})
		assert.NoError(t, json.Unmarshal([]byte(reply.Body), &submitted))
		j, route := agentJob{t, s, submitted.ID}, "/v1/bridge/jobs/"+submitted.ID

		first := j.asks("")
		assert.Mentions(t, first.Detail, "echo ran >> "+allowed)
		s.Do(t, http.MethodPost, route+"/approve", submitter, api.ApproveRequest{ApprovalID: first.ID}).WantError(t, api.CodeForbidden)
		for _, part := range []suite.Part{suite.Daemon, suite.Spawner, suite.Node} {
			s.Kill(t, part)
		}
		if again := j.asks(""); again.ID != first.ID {
			t.Errorf("after the kills the request is %s, want %s", again.ID, first.ID)
		}
		wantFile(t, allowed, "")
		// The decision is stored, and the daemon dies before the CLI can have it.
		s.Process(t, suite.Spawner).Signal(syscall.SIGSTOP)
		approver := s.Token(t, api.ScopeJobsApprove)
		assert.Mentions(t, s.Do(t, http.MethodPost, route+"/approve", approver, api.ApproveRequest{ApprovalID: first.ID}).Body, `"approved"`)
		s.Kill(t, suite.Daemon)
		s.Process(t, suite.Spawner).Signal(syscall.SIGCONT)

		second := j.asks(first.ID)
		wantFile(t, allowed, "ran\n")
		assert.Mentions(t, s.Refused(t, "job", "approve", j.id, "--request", first.ID), "another request")
		s.Do(t, http.MethodPost, route+"/approve", approver, api.ApproveRequest{ApprovalID: first.ID}).WantError(t, api.CodeInvalidState)
		j.run("deny", "not that file")
		third := j.asks(second.ID)
		assert.Mentions(t, third.Detail, edited, "edited")
		j.run("approve")
		j.run("approve", "--for-job", "--request", j.asks(third.ID).ID)

		job := j.settles(api.JobSucceeded)
		wantFile(t, allowed, "ran\nran\nran\n")
		wantFile(t, refused, "")
		wantFile(t, edited, "edited\n")
		j.wantCalls("command succeeded", "command denied", "edit succeeded", "command succeeded", "command succeeded")
		if !script.Request(t, 2).Contains("not that file") {
			t.Error("the model was not told the reason")
		}
		if job.AttemptCount != 1 || job.Turn != 1 || len(job.Denials) != 1 || job.Approval != nil {
			t.Errorf("the job ended as %+v", job)
		}
		var decisions []string
		for _, entry := range jobRecords(j, s.Client.JobAudit) {
			if entry.Kind == "approval.approve" || entry.Kind == "approval.deny" {
				decisions = append(decisions, strings.TrimPrefix(entry.Kind, "approval.")+" "+entry.Actor[:3])
			}
		}
		if want := []string{"approve tok", "deny own", "approve own", "approve own", "approve own"}; !slices.Equal(decisions, want) {
			t.Errorf("the audit has %q, want %q", decisions, want)
		}
	})
}

func TestAnUnansweredRequestPausesItsJob(t *testing.T) {
	onEachCLI(t, func(t *testing.T, p scripted.Provider) {
		s := suite.Start(t, asking(p, "[limits]\napproval_timeout = \"1s\"\n"))
		path := outsideSandbox(t)
		script := s.Model.Script(scripted.Escalate("touch "+path), scripted.Text("went on"))
		result := s.Try(t, "job", "submit", "--wait", "--name", "task", "--scratch", script.Marker)
		assert.Mentions(t, result.Stderr, "asks", "touch "+path, "approval_timeout", "firefly job resume")

		j := agentJob{t, s, "task"}
		if job := j.settles(api.JobPaused); job.Pause.Reason != api.PauseApprovalTimeout || job.Approval != nil || len(job.Warnings) > 0 {
			t.Errorf("the job is %+v, paused for %+v", job, job.Pause)
		}
		j.wantCalls("command denied")
		if n := len(script.Requests()); n != 1 {
			t.Errorf("the model was called %d times before the resume", n)
		}
		assert.Mentions(t, s.Refused(t, "job", "approve", "task"), "waits for no approval")
		assert.Mentions(t, s.Try(t, "job", "send", "--now", "task", "skip that step").Stderr, "stays paused")
		j.run("resume")
		j.settles(api.JobSucceeded)
		if requests := script.Requests(); !requests[len(requests)-1].Contains("skip that step") {
			t.Error("the message that waited did not reach the model")
		}
		if _, err := os.Stat(path); err == nil {
			t.Error("the command ran")
		}
	})
}

// Claude Code would run simple commands in the workspace unasked, once it has Bash at all.
func TestAskingAllowsNothingByItself(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Claude}, Config: `
[profiles.reader]
provider = "claude"
tools = ["Read"]
[profiles.boxed]
provider = "claude"
sandbox = "workspace-write"
[profiles.both]
provider = "claude"
sandbox = "workspace-write"
tools = ["Bash"]
`})
	dir, outside := t.TempDir(), outsideSandbox(t)
	escape := scripted.Escalate("touch " + outside)
	submit := func(profile string, reply scripted.Reply) agentJob {
		return submitAgent(t, s, "--profile", profile, "--approvals", "ask", "--workspace", dir, s.Model.Script(reply, scripted.Text("done")).Marker)
	}
	for profile, reply := range map[string]scripted.Reply{"reader": scripted.Shell("touch made"), "boxed": escape} {
		j := submit(profile, reply)
		j.run("deny", "--request", j.asks("").ID)
		j.settles(api.JobSucceeded)
	}
	submit("both", escape).settles(api.JobSucceeded)
	for _, path := range []string{filepath.Join(dir, "made"), outside} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was made with no approval", path)
		}
	}
}

func TestWaitAsksOnATerminal(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, asking(scripted.Claude, ""))
	dir := t.TempDir()
	script := s.Model.Script(scripted.Shell("touch one"), scripted.Shell("touch two"), scripted.Shell("touch three"), scripted.Shell("touch four"), scripted.Text("done"))
	w := runInWindow(t, s.Command(t.Context(), "job", "submit", "--name", "task", "--workspace", dir, "--wait", script.Marker), 200, 50)
	j := agentJob{t, s, "task"}
	asked := func(command string) {
		w.await(t, "Asks for")
		w.await(t, command)
		w.await(t, "Approve it?")
	}
	asked("touch one")
	_, _ = w.WriteString("\r")
	w.await(t, "Approve it?")
	_, _ = w.WriteString("No, not today\r")
	asked("touch two")
	j.run("deny")
	asked("touch three")
	_, _ = w.WriteString("y\r")
	asked("touch four")
	_, _ = w.WriteString("n\r")
	assert.NoError(t, <-w.exit)
	if made, _ := filepath.Glob(dir + "/*"); len(made) != 1 || filepath.Base(made[0]) != "three" || !script.Request(t, 1).Contains("not today") {
		t.Errorf("the agent made %v, and was told %+v", made, script.Request(t, 1).Last())
	}
}
