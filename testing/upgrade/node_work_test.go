//go:build system

package upgrade

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// nodeWork can be done on any node.
func nodeWork() []work {
	return []work{
		{"ended", endedJob},
		{"continued", continuedJob},
		{"codex", runningJob(scripted.Codex)},
		{"claude", runningJob(scripted.Claude)},
		{"canceled", canceledJob},
		{"approval", runAwaitingApproval},
		{"agent", liveAgent},
	}
}

// adds has the agent add a file. It appends, so a command that ran twice would show.
func adds(file string) scripted.Reply { return scripted.Shell(fmt.Sprintf("echo %s >> %[1]s", file)) }

func endedJob(t *testing.T, s site) func(*testing.T) {
	p := s.newProject(t)
	script := s.Model.Script(adds("work"), scripted.Text("done"))
	s.Run(t, p.inWorktree("job", "submit", "--wait", script.Marker)...)
	job := printed[suite.Object](t, s, "job", "show", s.name)
	trail := s.Run(t, "job", "audit", "--json", s.name)
	return func(t *testing.T) {
		now := printed[suite.Object](t, s, "job", "show", s.name)
		for key, value := range job {
			wantEqual(t, "the job's "+key, now[key], value)
		}
		wantEqual(t, "the job's audit", s.Run(t, "job", "audit", "--json", s.name), trail)
		p.land(t, "job", "work")
	}
}

func continuedJob(t *testing.T, s site) func(*testing.T) {
	p := s.newProject(t)
	script := s.Model.Script(adds("one"), scripted.Text("first answer"), adds("two"), scripted.Text("second answer"))
	s.Run(t, p.inWorktree("job", "submit", "--wait", script.Marker)...)
	return func(t *testing.T) {
		s.Run(t, "job", "send", "--wait", s.name, "more")
		wantEqual(t, "the result", s.Run(t, "job", "result", s.name), "second answer")
		if !script.Request(t, 2).Contains("first answer") {
			t.Error("the follow-up did not continue the session")
		}
		p.land(t, "job", "one", "two")
	}
}

func runningJob(provider scripted.Provider) func(*testing.T, site) func(*testing.T) {
	return func(t *testing.T, s site) func(*testing.T) {
		p := s.newProject(t)
		release := make(chan struct{})
		script := s.Model.Script(adds("before"), scripted.Hold(release).Then(adds("later")), scripted.Text("done"))
		s.Run(t, p.inWorktree("job", "submit", "--profile", string(provider), script.Marker)...)
		script.Request(t, 1)
		return func(t *testing.T) {
			wantEqual(t, "the state", printed[api.Job](t, s, "job", "show", s.name).State, api.JobRunning)
			p.wantDiff(t, "job", "before")
			close(release)
			s.Run(t, "job", "wait", s.name)
			wantEqual(t, "the result", s.Run(t, "job", "result", s.name), "done")
			wantEqual(t, "the attempts", printed[api.Job](t, s, "job", "show", s.name).AttemptCount, 1)
			wantEqual(t, "the requests to the model", len(script.Requests()), 3)
			p.land(t, "job", "before", "later")
		}
	}
}

func canceledJob(t *testing.T, s site) func(*testing.T) {
	script := s.Model.Script(adds("draft"), scripted.Hang())
	s.Run(t, "job", "submit", "--name", s.name, "--node", s.node, "--scratch", script.Marker)
	held := script.Request(t, 1)
	return func(t *testing.T) {
		s.Run(t, "job", "cancel", s.name)
		if !held.Abandoned(t) {
			t.Error("the CLI still waits for the model")
		}
		suite.Eventually(t, "the job to be canceled", func() bool {
			return printed[api.Job](t, s, "job", "show", s.name).State == api.JobCanceled
		})
		project{site: s}.wantDiff(t, "job", "draft")
		assert.Mentions(t, s.Refused(t, "job", "clean", s.name), "--force")
		s.Run(t, "job", "clean", "--force", s.name)
	}
}

func runAwaitingApproval(t *testing.T, s site) func(*testing.T) {
	p := s.newProject(t)
	plan, build := s.Model.Script(adds("plan"), scripted.Text("the plan")), s.Model.Script(adds("work"), scripted.Text("built"))
	template := filepath.Join(s.Home.Dir, s.name+".toml")
	assert.NoError(t, os.WriteFile(template, fmt.Appendf(nil,
		`steps = [{id = "plan", prompt = %q}, {id = "build", approve = true, prompt = "%s {{steps.plan}}, {{input.task}}"}]`,
		plan.Marker, build.Marker), 0o600))
	s.Run(t, "template", "save", s.name, template)
	s.Run(t, p.inWorktree("workflow", "start", s.name, "--input", "task=the task")...)
	paused := func(t *testing.T) bool {
		run := printed[api.Workflow](t, s, "workflow", "show", s.name)
		return run.State == api.WorkflowPaused && run.Pause.Reason == api.PauseApproval
	}
	suite.Eventually(t, "the run to await approval", func() bool { return paused(t) })
	return func(t *testing.T) {
		if !paused(t) || len(build.Requests()) > 0 {
			t.Fatal("the run no longer awaits approval")
		}
		s.Run(t, "workflow", "resume", s.name)
		s.Run(t, "workflow", "wait", s.name)
		wantEqual(t, "the result", s.Run(t, "workflow", "result", s.name), "built")
		if !build.Request(t, 0).Contains("the plan, the task") {
			t.Error("the second step got neither the first one's answer nor the input")
		}
		p.land(t, "workflow", "plan", "work")
	}
}

func liveAgent(t *testing.T, s site) func(*testing.T) {
	p := s.newProject(t)
	argv, err := json.Marshal([]string{"/bin/sh", "-c", `echo work >> work; echo "$FIREFLY_AGENT_TOOL" > "$HOME/tool-$FIREFLY_AGENT_ID"; exec sleep 3600`})
	assert.NoError(t, err)
	s.Run(t, "agent", "profile", "add", "--name", s.name, "--node", s.node, "--adapter", "generic", "--workspace", p.dir, "--argv-json", string(argv))
	s.Run(t, "bus", "run", "create", s.name)
	launched := printed[api.Agent](t, s, "agent", "launch", s.name, "--run", s.name, "--name", s.name, "--worktree", "--yes")
	a := awaitAgent(t, s.host.Home.Dir, launched.ID)
	tell := func(t *testing.T, text string) { s.Run(t, "bus", "send", "--run", s.name, "--recipient", s.name, text) }
	tell(t, "old order")
	a.send(t, "old", "operator", "old report")
	awaitReceipts(t, s, "old order: on_node", "old report: queued")
	return func(t *testing.T) {
		wantEqual(t, "the state", printed[api.Agent](t, s, "agent", "reconcile", s.name).State, api.AgentRunning)
		awaitReceipts(t, s, "old order: on_node", "old report: queued")
		wantEqual(t, "the unread message", a.readNext(t), "old order")
		tell(t, "new order")
		wantEqual(t, "the next message", a.readNext(t), "new order")
		a.send(t, "new", "operator", "new report")
		s.Run(t, "bus", "messages", "--run", s.name, "--mark-read")
		awaitReceipts(t, s, "old order: read", "old report: read", "new order: read", "new report: read")

		s.Run(t, "agent", "stop", s.name)
		p.land(t, "agent", "work")
		s.Run(t, "bus", "run", "close", s.name)
		s.Run(t, "bus", "run", "archive", s.name)
	}
}

// readNext waits for the oldest unread message, reads it, and returns its text.
func (a agent) readNext(t *testing.T) string {
	t.Helper()
	type message struct {
		DeliveryID string `json:"delivery_id"`
		Text       string
	}
	var unread struct{ Data []message }
	if a.call(t, &unread, "", "wait", "--timeout", "2m"); len(unread.Data) == 0 {
		t.Fatal("no message came")
	}
	var read message
	a.call(t, &read, "", "read", unread.Data[0].DeliveryID)
	return read.Text
}

// awaitReceipts waits until the run has just these messages, each given as "TEXT: STATE".
func awaitReceipts(t *testing.T, s site, want ...string) {
	t.Helper()
	suite.Eventually(t, fmt.Sprintf("the receipts %q", want), func() bool {
		var got []string
		for _, message := range printed[api.List[api.BusMessage]](t, s, "bus", "messages", "--run", s.name).Data {
			got = append(got, fmt.Sprintf("%s: %s", message.Text, message.Deliveries[0].State))
		}
		return slices.Equal(got, want)
	})
}
