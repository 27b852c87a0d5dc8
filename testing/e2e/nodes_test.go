package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/client"
	"github.com/firefly-bridge/firefly/testing/assert"
	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func jobNamed(t *testing.T, s *suite.Suite, name string) api.Job {
	t.Helper()
	job, err := s.Client.Job(t.Context(), name)
	assert.NoError(t, err)
	return job
}

func TestEnrollingAndForgettingNodes(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs())
	far := s.AddNode(t, "far")
	host := func(name, script string) {
		assert.NoError(t, realcli.WriteExecutable(filepath.Join(s.Home.Dir, "hosts", name), "#!/bin/sh\n"+script+"\n"))
	}
	host("bare", `echo 'sh: 1: exec: firefly-node: not found' >&2; exit 127`)
	host("newer", `echo 'Welcome!'; echo 'firefly-node hello {"protocol":99,"version":"9.0.0"}'; exec cat`)
	host("chatty", `exec yes`)
	host("wordy", `printf 'firefly-node hello {"protocol":1,"version":"%09000d"}\n' 1; exec cat`)
	wantFailure(t, s, "node add x --ssh bare", "firefly-node: not found", "install Firefly there")
	wantFailure(t, s, "node add x --ssh newer", "9.0.0", "protocol 99")
	wantFailure(t, s, "node add x --ssh chatty", "chatty")
	wantFailure(t, s, "node add x --ssh wordy", "did not answer as firefly-node does")
	wantFailure(t, s, "node add x --ssh absent", "No route to host")
	wantFailure(t, s, "node add x --ssh=-oProxyCommand=true", "no SSH destination")
	wantFailure(t, s, "node add x --ssh a;b", "no SSH destination")
	wantFailure(t, s, "node add ../x --ssh far", "cannot name a node")
	wantFailure(t, s, "node add local --ssh far", "already a node")
	wantFailure(t, s, "node add far --ssh bare", "already a node")
	wantFailure(t, s, "node forget local", "this machine")
	s.Run(t, "node", "add", "far", "--ssh", "far")
	for range 2 {
		if node, err := s.Client.AddNode(t.Context(), api.AddNode{Name: "far", SSH: "far"}, client.IdempotencyKey("once")); err != nil || node.Name != "far" {
			t.Errorf("enrolling with a key gave %+v, %v", node, err)
		}
	}
	_, err := s.Client.AddNode(t.Context(), api.AddNode{Name: "other", SSH: "far"}, client.IdempotencyKey("once"))
	assert.Refused(t, err, api.CodeIdempotencyConflict)
	putFile(t, filepath.Join(far.Home.Dir, ".profile"), "touch ~/searched")
	s.Run(t, "reload")
	suite.Eventually(t, "a reload to search the node too", func() bool { _, err := os.Stat(far.Home.Dir + "/searched"); return err == nil })

	owner := s.Token(t, api.ScopeOwner)
	s.Do(t, http.MethodPost, "/v1/bridge/nodes", owner, api.AddNode{Name: "x", SSH: "far"}).WantError(t, api.CodeForbidden)
	s.Do(t, http.MethodDelete, "/v1/bridge/nodes/far", owner, nil).WantError(t, api.CodeForbidden)
	localOnly := strings.TrimSpace(s.Run(t, "token", "create", "local-only", "--scope", "jobs:read", "--node", "local"))
	if list := s.Do(t, http.MethodGet, "/v1/bridge/nodes", localOnly, nil).Body; strings.Contains(list, `"far"`) || !strings.Contains(list, `"local"`) {
		t.Errorf("a token kept to the local node sees %s", list)
	}

	far.Cut(t)
	// The connection is lost first, for another reason, and whoever follows the events must learn of both.
	suite.Eventually(t, "an event to say why", func() bool {
		for event, err := range s.Client.Events(t.Context(), api.EventFilter{After: api.OldestEvent, Subject: "far", Stored: true}) {
			if assert.NoError(t, err); strings.Contains(string(event.Data), "No route to host") {
				return true
			}
		}
		return false
	})
	assert.Mentions(t, s.Run(t, "node", "list"), "No route to host")
	assert.Mentions(t, s.Do(t, http.MethodGet, "/metrics", owner, nil).Body, `firefly_node_connected{node="far"} 0`)
	wantFailure(t, s, "node reconnect far", "No route to host")
	far.Mend(t)
	far.Await(t, api.NodeConnected)
	for _, part := range []suite.Part{suite.Node, suite.Daemon} {
		before := far.Await(t, api.NodeConnected).Since
		s.Kill(t, part)
		suite.Eventually(t, "a new connection", func() bool { return far.Await(t, api.NodeConnected).Since.After(before) })
	}

	s.Run(t, "node", "forget", "far")
	s.Restart(t)
	if list := s.Run(t, "node", "list"); strings.Count(list, "connected") != 1 {
		t.Errorf("after far was forgotten, the list is:\n%s", list)
	}
	assert.Mentions(t, s.Run(t, "audit", "export"), `"node.add"`, `"node.forget"`, "SHA256:")
}

const claudeWithShell = "[profiles.claude]\nprovider = \"claude\"\ntools = [\"Bash\"]\n"

func TestARemoteJobOutlivesItsLink(t *testing.T) {
	t.Parallel()
	// The controller has no CLI of its own, and its config's "~" must come to mean the node's.
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{}, Config: claudeWithShell + `workspace_roots = ["~/work"]`})
	far := s.AddNode(t, "far", scripted.Claude)
	dir := filepath.Join(far.Home.Dir, "work")
	wantFailure(t, s, "job submit --node far --workspace ~/work hello", "on the node far", "does not exist")
	wantFailure(t, s, "job submit --node far --workspace ~ hello", "workspace_roots")
	assert.NoError(t, os.Mkdir(dir, 0o700))

	gate := barrier{t, dir}
	script := s.Model.Script(scripted.Shell(gate.command()), scripted.Text("done"), scripted.Text("again"))
	s.Run(t, "job", "submit", "--name", "task", "--node", "far", "--workspace", "~/work", script.Marker)
	gate.reached()
	wantFailure(t, s, "node forget --force far", "have not ended")
	wantFailure(t, s, "node upgrade far", "have not ended")

	far.Cut(t)
	s.Kill(t, suite.Daemon)
	gate.open()
	script.Request(t, 1)
	if job := jobNamed(t, s, "task"); job.State != api.JobRunning {
		t.Errorf("while its node is unreachable, the job is %s", job.State)
	}
	far.Mend(t)
	s.Run(t, "job", "wait", "task")
	if job := jobNamed(t, s, "task"); job.AttemptCount != 1 || job.Node != "far" || job.Result.Text != "done" || gate.runs() != 1 {
		t.Errorf("job = %+v", job)
	}
	assert.Mentions(t, s.Run(t, "job", "audit", "--json", "task"), "until [ -e")

	far.Cut(t)
	far.Await(t, api.NodeDisconnected)
	s.Run(t, "job", "send", "task", "And again")
	if job := jobNamed(t, s, "task"); job.State != api.JobQueued || job.AttemptCount != 1 {
		t.Errorf("a follow-up should wait for its node, but the job is %+v", job)
	}
	far.Mend(t)
	s.Run(t, "job", "wait", "task")
	if !script.Request(t, 2).Contains("until [ -e") {
		t.Error("the follow-up did not resume the session on the node")
	}
}

func TestAProfileSpreadsJobsOverItsNodes(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}, Config: "[profiles.codex]\nnodes = [\"far\", \"local\"]"})
	far := s.AddNode(t, "far", scripted.Codex)
	s.Run(t, "scheduler", "pause")
	answer := s.Model.Script(scripted.Text("done"))
	submit := func(name, wantNode string, place ...string) {
		t.Helper()
		s.Run(t, append([]string{"job", "submit", "--name", name, answer.Marker}, place...)...)
		if got := jobNamed(t, s, name).Node; got != wantNode {
			t.Errorf("%s went to %s, want %s", name, got, wantNode)
		}
	}
	submit("a", "far", "--scratch")
	submit("b", "local", "--scratch")
	far.Cut(t)
	far.Await(t, api.NodeDisconnected)
	submit("c", "local", "--scratch")
	s.Run(t, "job", "cancel", "c")
	far.Mend(t)
	far.Await(t, api.NodeConnected)

	// One machine's sign-in is its own affair.
	assert.NoError(t, far.Home.SignOut(scripted.Codex))
	s.Run(t, "scheduler", "resume")
	suite.Eventually(t, "the job on far to pause", func() bool { return jobNamed(t, s, "a").State == api.JobPaused })
	assert.Mentions(t, jobNamed(t, s, "a").Pause.Message, "on the node far, Codex is not signed in")
	s.Run(t, "job", "wait", "b")
	s.Run(t, "job", "cancel", "a")
	submit("d", "local", "--scratch", "--wait")
	wantFailure(t, s, "job submit --node far --scratch hello", "on the node far, Codex is not signed in; run `codex login`")
	for _, command := range []string{"node list", "status", "doctor"} {
		assert.Mentions(t, s.Try(t, strings.Fields(command)...).Stdout, "codex (signed out)", "on the node far, Codex is not signed in")
	}
}

func TestEachNodeHasSlotsOfItsOwn(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, suite.Options{Providers: []scripted.Provider{scripted.Codex}, Config: "[profiles.codex]\nconcurrency = 1\n[nodes.far]\nslots = 2"})
	far := s.AddNode(t, "far", scripted.Codex)
	stuck := s.Model.Script(scripted.Hang())
	for _, name := range []string{"a", "b", "c"} {
		s.Run(t, "job", "submit", "--name", name, "--node", "far", "--scratch", stuck.Marker)
	}
	if wait := jobNamed(t, s, "c").Wait; wait == nil || wait.Reason != api.WaitSlot || jobNamed(t, s, "b").State != api.JobRunning {
		t.Errorf("the third job waits for %+v", wait)
	}
	assert.Mentions(t, s.Run(t, "node", "list"), "2 of 2 running, 1 queued")

	far.Cut(t)
	far.Await(t, api.NodeDisconnected)
	done := s.Model.Script(scripted.Text("done")).Marker
	s.Run(t, "job", "submit", "--name", "here", "--scratch", "--wait", done)
	assert.Mentions(t, s.Run(t, "status"), "far: last seen")
	_, err := s.Client.TakeOverJob(t.Context(), "a")
	assert.Mentions(t, fmt.Sprint(err), "the node far is disconnected")
	listed := s.Run(t, "job", "list", "--node", "far")
	if assert.Mentions(t, listed, "NODE", "a was running: last seen", "c waits for: node"); strings.Contains(listed, "here") {
		t.Errorf("the jobs of far are:\n%s", listed)
	}

	// What the controller has to know of the node outlasts a restart.
	s.Run(t, "job", "cancel", "a", "b", "c")
	s.Restart(t)
	wantFailure(t, s, "job submit --node far --scratch hello", "--wait-for-node")
	s.Run(t, "job", "submit", "--name", "patient", "--node", "far", "--scratch", "--wait-for-node", done)
	far.Mend(t)
	s.Run(t, "job", "wait", "patient")

	wantFailure(t, s, "node upgrade far", "systemd does not run Firefly on it", "firefly serve")
	wantFailure(t, s, "node forget far", jobNamed(t, s, "patient").ID, "succeeded, not merged", "--yes")
	s.Run(t, "node", "forget", "--yes", "far")
}

func TestANodeKeepsTimeWhileItsLinkIsDown(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	far := s.AddNode(t, "far", scripted.Codex)
	const timeout = 12 * time.Second // starting two CLIs on a busy machine must fit in it
	dir := filepath.Join(far.Home.Dir, "work")
	assert.NoError(t, os.Mkdir(dir, 0o700))
	gate := barrier{t, dir}
	quick, endless := s.Model.Script(scripted.Shell(gate.command()), scripted.Text("done")), s.Model.Script(scripted.Hang())
	s.Run(t, "job", "submit", "--name", "quick", "--node", "far", "--workspace", dir, "--timeout", timeout.String(), "--check", "true", quick.Marker)
	s.Run(t, "job", "submit", "--name", "plain", "--node", "far", "--scratch", "--timeout", timeout.String(), endless.Marker)
	gate.reached()
	waiting := endless.Request(t, 0)

	far.Cut(t)
	gate.open()
	quick.Request(t, 1)
	answered := time.Now()
	waiting.Abandoned(t)
	ended := time.Now()
	time.Sleep(3 * time.Second) // so that the time of the reconnection cannot pass for either
	far.Mend(t)

	wantFailure(t, s, "job wait plain", "past its deadline of 12s")
	if job := jobNamed(t, s, "plain"); job.EndedAt.After(ended.Add(2*time.Second)) || job.EndedAt.Sub(job.StartedAt) < timeout {
		t.Errorf("the job started at %v and ended by %v, and is recorded to have ended at %v", job.StartedAt, ended, job.EndedAt)
	}
	// The wait for the controller is not the job's time, so its check still runs.
	s.Run(t, "job", "wait", "quick")
	if job := jobNamed(t, s, "quick"); job.Check.State != api.CheckPassed || job.WorkedSeconds > (job.EndedAt.Sub(job.StartedAt)-ended.Sub(answered)).Seconds() {
		t.Errorf("the job answered at %v, and is %+v", answered, job)
	}
}

func TestAQuotaMetOnANodeHoldsEveryNode(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	s.AddNode(t, "far", scripted.Codex)
	s.Run(t, "job", "submit", "--name", "there", "--node", "far", "--scratch", s.Model.Script(scripted.UsageLimit(time.Now().Add(time.Hour))).Marker)
	suite.Eventually(t, "the job to pause", func() bool { return jobNamed(t, s, "there").State == api.JobPaused })
	s.Run(t, "job", "submit", "--name", "here", "--scratch", "hello")
	if job := jobNamed(t, s, "here"); job.State != api.JobQueued {
		t.Errorf("the local job is %s", job.State)
	}
}

func TestGivingUpALostNodeInterruptsItsJob(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	far := s.AddNode(t, "far", scripted.Codex)
	script := s.Model.Script(scripted.Hang())
	s.Run(t, "job", "submit", "--name", "task", "--node", "far", "--scratch", script.Marker)
	script.Request(t, 0)
	far.Cut(t)
	far.Await(t, api.NodeDisconnected)
	wantFailure(t, s, "node forget far", "have not ended")
	s.Run(t, "node", "forget", "--force", "far")
	wantFailure(t, s, "job wait task", "interrupted")

	// Enrolled again, the node loses the worker that no attempt accounts for.
	far.Mend(t)
	s.Run(t, "node", "add", "far", "--ssh", "far")
	script.Request(t, 0).Abandoned(t)
	wantFailure(t, s, "node forget far", "was interrupted on the node far", "--force")
	s.Run(t, "node", "forget", "--force", "far")
	wantFailure(t, s, "job retry task", `no node "far"`)
}

func TestARemoteWorkflowIsMergedOnTheController(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, onlyCLIs(scripted.Codex))
	far := s.AddNode(t, "far", scripted.Codex)
	here, there := filepath.Join(s.Home.Dir, "app"), filepath.Join(far.Home.Dir, "app")
	putFile(t, filepath.Join(here, "notes.txt"), "first\n")
	s.Shell(t, here, `git init -qb main; git add -A; git -c user.name=T -c user.email=t@example.test commit -qm first; git clone -q . `+realcli.Quote(there))

	build, review := s.Model.Script(scripted.Shell("echo remote > notes.txt"), scripted.Text("built")), s.Model.Script(scripted.Text("fine"))
	template := filepath.Join(s.Dir, "two.toml")
	putFile(t, template, fmt.Sprintf("[[steps]]\nid = 'build'\nprompt = '%s'\n[[steps]]\nid = 'review'\nexecution = 'inference'\nprompt = '%s {{run.diff}}'\n",
		build.Marker, review.Marker))
	s.Run(t, "template", "save", "two", template)
	run := strings.TrimSpace(s.Run(t, "workflow", "start", "two", "--node", "far", "--workspace", "~/app", "--worktree", "--wait"))
	if !review.Request(t, 0).Contains("+remote") {
		t.Error("the review was not shown the diff from the node")
	}
	wantFailure(t, s, "workflow clean "+run, "not merged")
	assert.Mentions(t, s.Shell(t, here, `firefly workflow merge `+run), "merged far/firefly/")
	s.Run(t, "workflow", "clean", run)
	if got := s.Shell(t, here, "cat notes.txt; cd "+realcli.Quote(there)+"; cat notes.txt; git branch"); got != "remote\nfirst\n* main\n" {
		t.Errorf("the two checkouts show %q", got)
	}
}
