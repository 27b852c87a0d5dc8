package agentwork_test

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/agentwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

const (
	greeting = `{"type":"control_response","response":{"request_id":"initialize","response":{"account":{"subscriptionType":"max"}}}}` + "\n"
	working  = `{"type":"system","subtype":"init","session_id":"S"}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"Bash","input":{"command":"make"}}]}}
`
	asking   = `{"type":"control_request","request_id":"may-i"}` + "\n"
	finished = `{"type":"system","subtype":"permission_denied","tool_use_id":"c"}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":"no"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"né 雪 🦊"}]}}
{"type":"result","result":"né 雪 🦊"}
`
	workerLine = 1 << 20
)

func wholeTurn(chunk int) *machine {
	return &machine{replies: []string{greeting, working + asking, finished, ""}, chunk: chunk, exit: spawnerproto.Exit{Cause: spawnerproto.Exited}}
}

// fixture is an executor and a job with a live attempt.
type fixture struct {
	*agentwork.Executor
	t       *testing.T
	attempt scheduler.Attempt
	stop    context.CancelCauseFunc
}

func newFixture(t *testing.T, m *machine) *fixture {
	cfg := config.Default()
	cfg.Limits.WorkerLine = workerLine
	cfg.Profiles = map[string]config.Profile{"p": {Provider: config.Claude, Enabled: true, Setup: []string{"prepare"}}}
	e := &agentwork.Executor{
		Store: storetest.Open(t), Fleet: m.start(t),
		Limits: func() config.Limits { return cfg.Limits }, Log: slog.New(slog.DiscardHandler),
	}
	e.Events, e.Profiles = events.NewLog(e.Store, e.Limits), profiles.NewRegistry(e.Fleet.Local())
	e.Checks = &checks.Runner{Profiles: e.Profiles, Limits: e.Limits}
	e.Gates = gates.New(e.Events)
	e.Queue = jobs.NewQueue(e.Events, e.Gates, e.Limits)
	if err := e.Profiles.Load(t.Context(), cfg); err != nil {
		t.Fatal(err)
	}
	f := &fixture{Executor: e, t: t}
	f.attempt.Stop, f.stop = context.WithCancelCause(context.Background())
	storetest.Write(t, e.Store, func(ctx context.Context, tx *store.Tx) error {
		job, err := e.Queue.Admit(ctx, tx, jobs.Job{
			ID: jobs.NewID(), Principal: "owner", Execution: api.ExecutionAgent, Profile: "p",
			Detail: jobs.Detail{Provider: config.Claude, Timeout: time.Hour, Place: nodeproto.Workspace{ID: "w", Kind: nodeproto.Worktree}},
		}, "build it")
		if err == nil {
			f.attempt.Job, err = e.Queue.Start(ctx, tx, job, "")
		}
		return err
	})
	return f
}

func (f *fixture) job() jobs.Job {
	return storetest.Get(f.t, f.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, f.attempt.Job.ID) })
}

// complete does what the next daemon would, and returns the job as it ends.
func (f *fixture) complete() jobs.Job {
	f.t.Helper()
	if f.job().State.Live() {
		if err := f.Execute(f.t.Context(), f.attempt); err != nil {
			f.t.Fatal(err)
		}
	}
	if err := f.Sweep(f.t.Context(), f.Fleet.Local(), landing.Trials); err != nil {
		f.t.Fatal(err)
	}
	return f.job()
}

// dieAfter runs the attempt in a daemon that stops when the machine has served
// enough calls, and reports whether it came to that.
func (f *fixture) dieAfter(m *machine, enough func() bool) bool {
	ctx, die := context.WithCancel(f.t.Context())
	defer die()
	m.afterCall = func() {
		if ctx.Err() == nil && enough() {
			die()
		}
	}
	_ = f.Execute(ctx, f.attempt)
	return ctx.Err() != nil
}

// record lists the kinds of the audit entries, and the number of events.
func (f *fixture) record() string {
	return storetest.Get(f.t, f.Store, func(ctx context.Context, tx *store.Tx) (string, error) {
		entries, _, err := audit.List(ctx, tx, audit.Query{Through: 1000, Limit: 1000})
		if err != nil {
			return "", err
		}
		var kinds []string
		for _, entry := range entries {
			kinds = append(kinds, entry.Kind)
		}
		cursor, err := events.Cursor(ctx, tx)
		return strings.Join(kinds, " ") + ", events: " + cursor, err
	})
}

const wholeRecord = "job.submit job.start workspace.setup agent.start agent.session tool.call tool.denial tool.result " +
	"agent.text agent.exit workspace.commit job.succeed, events: 8"

func TestDaemonMayDieAfterAnyCall(t *testing.T) {
	for calls, died := 1, true; died; calls++ {
		m := wholeTurn(70)
		f, left := newFixture(t, m), calls
		died = f.dieAfter(m, func() bool { left--; return left == 0 })
		job := f.complete()
		if got := f.record(); got != wholeRecord || job.Result.Preview != "né 雪 🦊" {
			t.Fatalf("after %d calls: the result is %q, and the record\n%s\nwant\n%s", calls, job.Result.Preview, got, wholeRecord)
		}
		if len(m.held()) != 0 || m.spawns != 2 || len(m.inputs) != 4 || !strings.Contains(m.inputs[1], "build it") || !strings.Contains(m.inputs[2], "may-i") {
			t.Fatalf("after %d calls: %d spawns, the inputs %q, and the spools %q", calls, m.spawns, m.inputs, m.held())
		}
	}
}

func TestOutputMayComeAByteAtATime(t *testing.T) {
	if job := newFixture(t, wholeTurn(1)).complete(); job.Result.Preview != "né 雪 🦊" {
		t.Errorf("the job is %+v", job)
	}
}

func TestLateOutputOfAFencedOffAttemptChangesNothing(t *testing.T) {
	m := wholeTurn(1 << 10)
	f := newFixture(t, m)
	f.dieAfter(m, func() bool { return len(m.inputs) == 2 })
	storetest.Write(t, f.Store, func(ctx context.Context, tx *store.Tx) error {
		job, err := f.Queue.Finish(ctx, tx, f.attempt.Job.Claim(), jobs.Outcome{Err: jobs.ErrLost("given up on")})
		if err == nil {
			job, err = f.Queue.Retry(ctx, tx, job, "")
		}
		if err == nil {
			_, err = f.Queue.Start(ctx, tx, job, "")
		}
		return err
	})
	before := f.record()
	if err := f.Execute(t.Context(), f.attempt); !api.HasCode(err, api.CodeStaleFence) {
		t.Errorf("the old attempt got %v, want it refused", err)
	}
	if job := f.job(); f.record() != before || job.State != api.JobRunning || job.SessionID != "" || len(m.held()) != 0 {
		t.Errorf("the job is %+v, the record %s, and the spools %q", job, f.record(), m.held())
	}
}

func TestSweepSparesLiveWorkers(t *testing.T) {
	m := wholeTurn(1 << 10)
	f := newFixture(t, m)
	f.dieAfter(m, func() bool { return len(m.inputs) == 1 })
	live := m.held()
	if _, err := f.Fleet.Local().Spawner.Spawn(t.Context(), "att_orphan", spawnerproto.Spec{Argv: []string{"x"}}); err != nil {
		t.Fatal(err)
	}
	if err := f.Sweep(t.Context(), f.Fleet.Local(), landing.Trials); err != nil || len(live) != 2 || !slices.Equal(m.held(), live) {
		t.Errorf("of %q and an orphan, %q are left: %v", live, m.held(), err)
	}
}

func TestWorkerThatEndsWithoutAResult(t *testing.T) {
	for name, test := range map[string]struct {
		output string
		cause  spawnerproto.Cause
		state  api.JobState
		code   api.Code
	}{
		"crash":  {working, spawnerproto.Exited, api.JobFailed, api.CodeWorkerFailed},
		"memory": {working, spawnerproto.OutOfMemory, api.JobFailed, api.CodeOutOfMemory},
		"output": {working, spawnerproto.OutputLimit, api.JobFailed, api.CodeOutputTooLarge},
		"line":   {working + strings.Repeat("x", workerLine+1), spawnerproto.Exited, api.JobFailed, api.CodeOutputTooLarge},
		"lost":   {working, spawnerproto.Lost, api.JobInterrupted, api.CodeJobInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, &machine{replies: []string{greeting, test.output}, chunk: 1 << 16, exit: spawnerproto.Exit{Cause: test.cause}})
			job := f.complete()
			if job.State != test.state || job.Error.Code != test.code || job.SessionID != "S" || !strings.Contains(f.record(), "tool.call agent.exit workspace.commit") {
				t.Errorf("the job is %s with %+v, and the record %s", job.State, job.Error, f.record())
			}
		})
	}
}

func TestOutputLimitHoldsThoughTheNodeIgnoresIt(t *testing.T) {
	whole := len(greeting + working + asking + finished)
	for limit, want := range map[int]api.Code{whole: "", whole - 1: api.CodeOutputTooLarge, len("set"): api.CodeSetupFailed} {
		m := wholeTurn(70)
		f := newFixture(t, m)
		limits := f.Limits()
		limits.AttemptOutput = config.Size(limit)
		f.Limits = func() config.Limits { return limits }
		f.dieAfter(m, func() bool { return len(m.inputs) == 1 })
		limits.AttemptOutput = 1 // a reload leaves running work as it was started
		job := f.complete()
		if got := cmp.Or(job.Error, &api.Error{}); got.Code != want || want != "" && !strings.Contains(got.Message, "attempt_output") || len(m.held()) != 0 {
			t.Errorf("with a limit of %d, the job is %s with %v, and the spools are %q", limit, job.State, job.Error, m.held())
		}
	}
}

func TestWorkThatFinishedUnwatchedOutlastsItsDeadline(t *testing.T) {
	m := &machine{replies: []string{greeting, working + finished}, chunk: 70, exit: spawnerproto.Exit{Cause: spawnerproto.Lost}}
	f := newFixture(t, m)
	f.dieAfter(m, func() bool { return len(m.inputs) == 2 })
	f.stop(jobs.ErrTimedOut(f.attempt.Job))
	if job := f.complete(); job.State != api.JobSucceeded || f.record() != wholeRecord {
		t.Errorf("the job is %s with %v, and the record %s", job.State, job.Error, f.record())
	}
}

func TestStopIsRememberedAcrossARestart(t *testing.T) {
	aborted := `{"type":"result","is_error":true,"terminal_reason":"aborted_tools"}` + "\n"
	m := &machine{replies: []string{greeting, working, aborted, ""}, chunk: 1 << 10, exit: spawnerproto.Exit{Cause: spawnerproto.Exited}}
	f := newFixture(t, m)
	f.dieAfter(m, func() bool {
		if len(m.inputs) == 2 {
			f.stop(jobs.ErrTimedOut(f.attempt.Job))
		}
		return len(m.inputs) == 3
	})
	f.attempt.Stop = t.Context()
	if job := f.complete(); job.State != api.JobTimedOut {
		t.Errorf("the job is %s with %v", job.State, job.Error)
	}
}

func TestFailedSetupRunsAgainOnResume(t *testing.T) {
	m := wholeTurn(1 << 10)
	m.setupStatus = 3
	f := newFixture(t, m)
	if job := f.complete(); job.State != api.JobFailed || job.Error.Code != api.CodeSetupFailed || m.spawns != 1 {
		t.Fatalf("after %d spawns the job is %s with %v", m.spawns, job.State, job.Error)
	}
	m.setupStatus = 0
	failed := f.job()
	storetest.Write(t, f.Store, func(ctx context.Context, tx *store.Tx) error {
		job, err := f.Queue.Resume(ctx, tx, failed, "")
		if err == nil {
			f.attempt.Job, err = f.Queue.Start(ctx, tx, job, "")
		}
		return err
	})
	if job := f.complete(); job.State != api.JobSucceeded || strings.Count(f.record(), "workspace.setup") != 2 {
		t.Errorf("the job is %s, and the record %s", job.State, f.record())
	}
}

func TestAnAttemptWhoseCheckpointCannotBeReadIsStopped(t *testing.T) {
	m := wholeTurn(70)
	f := newFixture(t, m)
	f.dieAfter(m, func() bool { return strings.Contains(f.record(), "agent.start") })
	storetest.Write(t, f.Store, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE agent_workers SET checkpoint = 'not JSON'`)
		return err
	})
	if job := f.complete(); job.State != api.JobInterrupted || !strings.Contains(job.Error.Message, "checkpoint") || len(m.held()) > 0 {
		t.Errorf("the job is %s (%v), and the node holds %q", job.State, job.Error, m.held())
	}
}
