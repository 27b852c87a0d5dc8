package scheduler

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// expected is what the model knows of a job. The model restates the rules in
// its own terms, and shares nothing with the table of transitions.
type expected struct {
	state      api.JobState
	agent      bool
	foreground bool
	attempts   int64
	turn       int
	// followUps are the prompts that wait, and prompt is the current turn's.
	prompt    string
	followUps []string
	resumeAt  time.Time
	resumes   int
}

func (e *expected) nextTurn() {
	e.state, e.prompt, e.followUps = api.JobQueued, e.followUps[0], e.followUps[1:]
	e.turn, e.foreground, e.resumes = e.turn+1, false, 0
}

type machine struct {
	*rig
	path   string
	jobs   map[string]*expected
	ids    []string
	claims []jobs.Claim
}

func TestRandomSubmitsControlsCompletionsAndCrashes(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25", "rapid.steps": "80"} {
		if setting := flag.Lookup(name); setting.Value.String() == setting.DefValue {
			if err := setting.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(rt *rapid.T) {
		m := &machine{path: filepath.Join(t.TempDir(), "firefly.db"), jobs: map[string]*expected{}}
		m.rig = newRig(rt, m.open(rt))
		defer func() { _ = m.Store.Close() }()
		rt.Repeat(map[string]func(*rapid.T){
			"submit": m.submit, "control": m.control, "send": m.send, "schedule": m.schedule,
			"complete": m.complete, "late": m.late, "crash": m.crash, "": m.check,
		})
		if report, err := audit.Verify(rt.Context(), m.Store); err != nil || !report.Intact {
			rt.Fatalf("the audit chain: %+v, %v", report, err)
		}
	})
}

func (m *machine) open(t *rapid.T) *store.Store {
	db, err := store.Open(t.Context(), m.path)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func one[T any](t *rapid.T, label string, choices ...T) T {
	if len(choices) == 0 {
		t.Skip("no ", label)
	}
	return rapid.SampledFrom(choices).Draw(t, label)
}

// pick draws by position, since IDs are random and would differ on a replay.
func (m *machine) pick(t *rapid.T, wanted func(*expected) bool) (string, *expected) {
	var positions []int
	for i, id := range m.ids {
		if wanted(m.jobs[id]) {
			positions = append(positions, i)
		}
	}
	id := m.ids[one(t, "job", positions...)]
	return id, m.jobs[id]
}

func anyJob(*expected) bool { return true }

func (m *machine) submit(t *rapid.T) {
	draft := m.draft(one(t, "principal", "a", "b"), one(t, "profile", "codex", "claude"), one(t, "execution", api.ExecutionAgent, api.ExecutionInference))
	draft.Foreground = rapid.Bool().Draw(t, "foreground")
	if draft.Execution == api.ExecutionAgent {
		draft.Place.Dir = one(t, "directory", "/one", "/two", "/three")
	}
	m.ids = append(m.ids, m.admit(draft))
	m.jobs[draft.ID] = &expected{
		state: api.JobQueued, agent: draft.Execution == api.ExecutionAgent, foreground: draft.Foreground, turn: 1, prompt: "turn 1",
	}
}

type control func(context.Context, *store.Tx, jobs.Job, string) (jobs.Job, error)

// apply runs a control, which must be refused exactly when the model says so.
func (m *machine) apply(t *rapid.T, id string, legal bool, do control) {
	job := m.job(id)
	_, err := try(m.rig, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return do(ctx, tx, job, "owner") })
	if legal && err != nil || !legal && !api.HasCode(err, api.CodeInvalidState) {
		t.Fatalf("on a %s job: %v; want legal = %t", job.State, err, legal)
	}
}

func (m *machine) control(t *rapid.T) {
	id, e := m.pick(t, anyJob)
	in := func(states ...api.JobState) bool { return slices.Contains(states, e.state) }
	var legal bool
	next := api.JobQueued
	verb := one(t, "control", "pause", "resume", "cancel", "retry")
	switch verb {
	case "pause":
		if legal, next = !e.state.Ended() && !in(api.JobCancelRequested), api.JobPaused; e.state.Live() {
			next = api.JobPauseRequested
		}
	case "cancel":
		if legal, next = !e.state.Ended() || in(api.JobCanceled), api.JobCanceled; e.state.Live() {
			next = api.JobCancelRequested
		}
	case "resume":
		if legal = in(api.JobPaused, api.JobFailed, api.JobTimedOut, api.JobInterrupted); in(api.JobQueued, api.JobRunning) {
			legal, next = true, e.state
		}
	case "retry":
		legal = e.state.Ended() || in(api.JobPaused)
	}
	q := m.Queue
	m.apply(t, id, legal, map[string]control{"pause": q.Pause, "resume": q.Resume, "cancel": q.Cancel, "retry": q.Retry}[verb])
	if !legal {
		return
	}
	if next == api.JobQueued && e.state != next {
		e.foreground, e.resumes = false, 0
	}
	if e.state, e.resumeAt = next, (time.Time{}); verb == "cancel" {
		e.followUps = nil
	}
}

func (m *machine) send(t *rapid.T) {
	id, e := m.pick(t, anyJob)
	prompt := fmt.Sprint("follow-up ", rapid.Uint16().Draw(t, "prompt"))
	legal := e.agent && e.state != api.JobCancelRequested
	m.apply(t, id, legal, func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
		return m.Queue.Send(ctx, tx, job, actor, prompt)
	})
	if !legal {
		return
	}
	if e.followUps = append(e.followUps, prompt); e.state.Ended() {
		e.nextTurn()
	}
}

// schedule leaves the choice of job to the scheduler, but only a queued one may start.
func (m *machine) schedule(t *rapid.T) {
	m.now = m.now.Add(one(t, "wait", 0, time.Hour))
	must(m.rig, m.pass)
	for _, id := range m.ids {
		e := m.jobs[id]
		if e.state == api.JobPaused && !e.resumeAt.IsZero() && !e.resumeAt.After(m.now) {
			e.state, e.resumeAt, e.foreground, e.resumes = api.JobQueued, time.Time{}, false, e.resumes+1
		}
		if job := m.job(id); e.state == api.JobQueued && job.State == api.JobRunning {
			e.state, e.attempts = api.JobRunning, e.attempts+1
			m.claims = append(m.claims, job.Claim())
		}
	}
}

func (m *machine) complete(t *rapid.T) {
	id, e := m.pick(t, func(e *expected) bool { return e.state.Live() })
	asked := e.state
	var failure *api.Error
	switch reset := m.now.Add(time.Hour); one(t, "outcome", "success", "failure", "timeout", "lost", "quota", "stop") {
	case "success":
		e.state = api.JobSucceeded
	case "failure":
		failure, e.state = api.Errorf(api.CodeWorkerFailed, "it broke"), api.JobFailed
	case "timeout":
		failure, e.state = jobs.ErrTimedOut(jobs.Job{}), api.JobTimedOut
	case "lost":
		failure, e.state = jobs.ErrLost("gone"), api.JobInterrupted
	case "quota":
		if failure, e.state = quota(reset), api.JobPaused; e.foreground && !e.agent {
			e.state = api.JobFailed
		} else if asked == api.JobRunning && e.resumes < m.limits.AutoResumes {
			e.resumeAt = reset
		}
	case "stop":
		if failure, e.state = jobs.ErrPaused(), api.JobPaused; asked == api.JobRunning {
			e.state = api.JobFailed // nobody asked
		}
	}
	if _, err := m.finish(m.job(id).Claim(), failure); err != nil {
		t.Fatal(err)
	}
	switch {
	case asked == api.JobCancelRequested && e.state != api.JobSucceeded && e.state != api.JobInterrupted:
		e.state = api.JobCanceled
	case e.state == api.JobSucceeded && len(e.followUps) > 0:
		if e.nextTurn(); asked == api.JobPauseRequested {
			e.state = api.JobPaused
		}
	}
}

func (m *machine) late(t *rapid.T) {
	stale := slices.DeleteFunc(slices.Clone(m.claims), func(c jobs.Claim) bool {
		return m.jobs[c.JobID].state.Live() && m.jobs[c.JobID].attempts == c.Fence
	})
	claim, entries := one(t, "claim", stale...), must(m.rig, audit.Head)
	_, finishErr := m.finish(claim, nil)
	_, updateErr := try(m.rig, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return jobs.Update(ctx, tx, claim, func(d *jobs.Detail) { d.SessionID = "late" })
	})
	if !api.HasCode(finishErr, api.CodeStaleFence) || !api.HasCode(updateErr, api.CodeStaleFence) || must(m.rig, audit.Head) != entries {
		t.Fatalf("a fenced-off attempt got %v and %v", finishErr, updateErr)
	}
}

// crash loses a transaction half way, and everything in memory.
func (m *machine) crash(t *rapid.T) {
	cutOff := errors.New("cut off")
	_, err := try(m.rig, func(ctx context.Context, tx *store.Tx) (time.Time, error) {
		_, err := m.pass(ctx, tx)
		return time.Time{}, errors.Join(err, cutOff)
	})
	if !errors.Is(err, cutOff) || m.Store.Close() != nil {
		t.Fatalf("cannot crash: %v", err)
	}
	m.boot(m.open(t))
	stopped, cancel := context.WithCancel(t.Context())
	m.Register(api.ExecutionAgent, executorFunc(func(ctx context.Context, _ Attempt) error { <-ctx.Done(); return ctx.Err() }))
	if err := m.Recover(stopped); err != nil {
		t.Fatal(err)
	}
	cancel()
	m.awaitAttempts()
	for _, e := range m.jobs {
		switch {
		case e.state.Live() && !e.agent:
			e.state = api.JobInterrupted
		case e.state == api.JobQueued && e.foreground:
			e.state, e.followUps = api.JobCanceled, nil
		}
	}
}

func (m *machine) check(t *rapid.T) {
	counted, running := map[api.JobState]int64{}, map[string]int{}
	for _, id := range m.ids {
		job := m.checkJob(t, id)
		counted[job.State]++
		if !job.State.Live() {
			continue
		}
		lane := job.Profile + string(job.Execution)
		running[lane]++
		running[job.Place.Dir]++
		if running[lane] > m.profiles[job.Profile].Concurrency || job.Place.Dir != "" && running[job.Place.Dir] > 1 {
			t.Fatalf("too much runs at once: %v", running)
		}
	}
	stored := map[api.JobState]int64{}
	for _, count := range must(m.rig, jobs.Counts) {
		stored[count.State] += count.Jobs
	}
	if !maps.Equal(stored, counted) {
		t.Fatalf("the counts are %v, and the jobs %v", stored, counted)
	}
}

// records joins a job with its attempts, and with its last event and audit entry.
const records = `SELECT
	(SELECT count(*) FROM attempts WHERE job_id = ?1),
	(SELECT count(*) FROM attempts WHERE job_id = ?1 AND state = 'running'),
	(SELECT group_concat(data ->> 'state' ORDER BY id) FROM events WHERE subject = ?1),
	(SELECT group_concat(detail ->> 'state' ORDER BY seq) FROM audit_entries WHERE job_id = ?1),
	(SELECT data ->> 'state' FROM events WHERE subject = ?1 ORDER BY id DESC LIMIT 1)`

func (m *machine) checkJob(t *rapid.T, id string) jobs.Job {
	e, job := m.jobs[id], m.job(id)
	var attempts, live int64
	var announced, audited, last string
	prompt := must(m.rig, func(ctx context.Context, tx *store.Tx) (string, error) {
		if err := tx.QueryRowContext(ctx, records, id).Scan(&attempts, &live, &announced, &audited, &last); err != nil {
			return "", err
		}
		return jobs.TurnPrompt(ctx, tx, job)
	})
	switch {
	case job.State != e.state || job.Turn != e.turn || job.Pending != len(e.followUps) || prompt != e.prompt:
		t.Fatalf("the job is %s at turn %d (%q) with %d pending; the model has %+v", job.State, job.Turn, prompt, job.Pending, e)
	case job.Fence != e.attempts || attempts != e.attempts || (live == 1) != job.State.Live() || live > 1:
		t.Fatalf("a %s job has fence %d, %d attempts and %d live; want %d", job.State, job.Fence, attempts, live, e.attempts)
	case announced != audited || last != string(job.State):
		t.Fatalf("a %s job was announced as %s and audited as %s", job.State, announced, audited)
	case (job.Result.Hash != "") != (job.State == api.JobSucceeded), (job.Pause != nil) != (job.State == api.JobPaused),
		(job.Error != nil) != (job.State.Ended() && job.State != api.JobSucceeded), job.SessionID == "late":
		t.Fatalf("a %s job has %+v", job.State, job.Detail)
	}
	return job
}
