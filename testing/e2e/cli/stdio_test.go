package cli

import (
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/procs"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func codexOnly() suite.Options { return suite.Options{Providers: []scripted.Provider{scripted.Codex}} }

func TestTenHostsStartOneServiceThatLeavesAfterThemAndTheirWork(t *testing.T) {
	t.Parallel()
	s := suite.New(t, codexOnly())
	hosts := make([]*session, 10)
	var group errgroup.Group
	for i := range hosts {
		group.Go(func() (err error) {
			hosts[i], err = dial(t.Context(), overStdio(s))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	daemons := slices.DeleteFunc(s.Processes(), func(p procs.Process) bool { return p.Name() != string(suite.Daemon) })
	if len(daemons) != 1 {
		t.Fatalf("there are %d daemons", len(daemons))
	}

	release := make(chan struct{})
	script := s.Model.Script(scripted.Hold(release).Then(scripted.Text("done")))
	job := call[api.Job](t, hosts[0], "bridge_job_submit", suite.Object{"prompt": script.Marker})
	script.Request(t, 0)
	for _, host := range hosts {
		if seen := call[api.Job](t, host, "bridge_job_get", suite.Object{"id": job.ID}); seen.State != api.JobRunning {
			t.Errorf("a host sees the job as %s", seen.State)
		}
		if err := host.Close(); err != nil {
			t.Errorf("a host did not exit cleanly when its input closed: %v", err)
		}
	}
	close(release)
	suite.Eventually(t, "every process to leave", func() bool { return len(s.Processes()) == 0 })

	// The next host starts a service again, and finds the work done.
	later := open(t, overStdio(s))
	if job = call[api.Job](t, later, "bridge_job_get", suite.Object{"id": job.ID}); job.State != api.JobSucceeded || job.AttemptCount != 1 {
		t.Errorf("the job is %s after %d attempts", job.State, job.AttemptCount)
	}
}

func TestServiceThatAHostStartedStaysForALiveAgent(t *testing.T) {
	t.Parallel()
	const longerThanItLingers = 7 * time.Second
	s := suite.New(t, suite.Options{Providers: []scripted.Provider{}})
	host := open(t, overStdio(s, "--scope", "agents:execute,bus:send"))
	s.Run(t, "agent", "profile", "add", "--name", "idle", "--adapter", "generic", "--workspace", s.Home.Dir, "--argv-json", `["/bin/sleep", "300"]`)
	call[api.BusRun](t, host, "bridge_bus_run_create", suite.Object{"name": "run"})
	call[api.Agent](t, host, "bridge_agent_launch", suite.Object{"profile": "idle", "run": "run"})
	if err := host.Close(); err != nil {
		t.Fatal(err)
	}
	time.Sleep(longerThanItLingers)
	s.Run(t, "agent", "stop", "idle")
	suite.Eventually(t, "every process to leave", func() bool { return len(s.Processes()) == 0 })
}

func TestHostWaitsAcrossADaemonCrashAndAStop(t *testing.T) {
	t.Parallel()
	s := suite.Start(t, codexOnly())
	host := open(t, overStdio(s))
	release := make(chan struct{})
	script := s.Model.Script(scripted.Shell("echo first step"), scripted.Hold(release).Then(scripted.Text("done")))
	job := call[api.Job](t, host, "bridge_job_submit", suite.Object{"prompt": script.Marker})

	var waiter errgroup.Group
	waiter.Go(func() (err error) {
		for err == nil && !job.State.Ended() {
			job, err = try[api.Job](t.Context(), host, "bridge_job_wait", suite.Object{"id": job.ID})
		}
		return err
	})
	suite.Eventually(t, "the command to be reported as progress", func() bool {
		return len(host.progress) > 0 && strings.Contains(<-host.progress, "echo first step")
	})
	s.Kill(t, suite.Daemon)
	close(release)
	if err := waiter.Wait(); err != nil || job.State != api.JobSucceeded || job.Result.Text != "done" {
		t.Fatalf("got %+v, %v", job, err)
	}

	s.Stop(t)
	if status := call[api.Status](t, host, "bridge_status", nil); status.Jobs[api.JobSucceeded] != 1 {
		t.Errorf("the service that the call started counts %v", status.Jobs)
	}
}

func TestStdioHostIsNotTheOwner(t *testing.T) {
	t.Parallel()
	s := suite.Shared(t)
	owners := s.Run(t, "job", "submit", "--execution", "inference", "mine")

	host := open(t, overStdio(s))
	wantRefusal(t, host, "bridge_job_get", suite.Object{"id": owners}, api.CodeNotFound)
	wantRefusal(t, host, "bridge_scheduler_pause", nil, api.CodeForbidden)
	for tool, err := range host.Tools(t.Context(), nil) {
		if err != nil || tool.Name == "bridge_scheduler_pause" {
			t.Errorf("offered %v (%v)", tool, err)
		}
	}
	wantRefusal(t, open(t, overStdio(s, "--scope", "jobs:read")), "bridge_job_submit", suite.Object{"prompt": "x"}, api.CodeForbidden)
	wantRefusal(t, open(t, overStdio(s, "--profile", "claude")), "bridge_job_submit", suite.Object{"prompt": "x", "profile": "codex"}, api.CodeForbidden)
	call[api.Job](t, open(t, overStdio(s, "--scope", "owner")), "bridge_job_get", suite.Object{"id": owners})
}

func TestPipedRequestsAreAnsweredBeforeExit(t *testing.T) {
	t.Parallel()
	cmd := suite.Shared(t).Command(t.Context(), "mcp")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"no_such_tool"}}
`)
	output, err := cmd.Output()
	if err != nil || !strings.Contains(string(output), `"id":2,"error":{"code":-32602`) {
		t.Errorf("%v\n%s", err, output)
	}
}
