package scheduler

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

func TestPrincipalsTakeTurns(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	for principal := range strings.SplitSeq("aaaabbc", "") {
		r.admit(r.draft(principal, "claude", api.ExecutionAgent))
	}
	must(r, r.pass)
	var order strings.Builder
	for live := must(r, jobs.Live); len(live) > 0; live = must(r, jobs.Live) {
		order.WriteString(live[0].Principal)
		r.end(live[0].ID, nil)
	}
	if order.String() != "abcabaa" {
		t.Errorf("served %s, want abcabaa", &order)
	}
}

func TestAgentJobsDoNotStarveInference(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	first, second := r.admit(r.draft("a", "claude", api.ExecutionAgent)), r.admit(r.draft("a", "claude", api.ExecutionAgent))
	inference := r.admit(r.draft("a", "claude", api.ExecutionInference))
	must(r, r.pass)
	r.expect(api.JobRunning, first, inference)
	r.expect(api.JobQueued, second)
}

func TestOneDirectoryHoldsOneJobAndDelaysNoOther(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	in := func(dir string) string {
		draft := r.draft("a", "codex", api.ExecutionAgent)
		draft.Place.Dir = dir
		return r.admit(draft)
	}
	first, same, other := in("/one"), in("/one"), in("/two")
	must(r, r.pass)
	r.expect(api.JobRunning, first, other)
	r.end(other, nil)
	r.expect(api.JobQueued, same)

	shared := r.profiles["codex"]
	shared.SharedWorkspace = true
	r.profiles["codex"] = shared
	must(r, r.pass)
	r.expect(api.JobRunning, first, same)
}

func TestQuotaHoldsOneProviderUntilItsResetABoundedNumberOfTimes(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	held := r.admit(r.draft("a", "claude", api.ExecutionAgent))
	must(r, r.pass)
	for range r.limits.AutoResumes {
		reset := r.now.Add(time.Hour)
		r.end(held, quota(reset))
		other := r.admit(r.draft("a", "codex", api.ExecutionAgent))
		if next := must(r, r.pass); !next.Equal(reset) {
			t.Fatalf("the scheduler will wake at %s, want %s", next, reset)
		}
		r.expect(api.JobPaused, held)
		r.end(other, nil)
		r.now = reset
		must(r, r.pass)
		r.expect(api.JobRunning, held)
	}
	r.end(held, quota(r.now.Add(time.Hour)))
	if job := r.job(held); !job.Settled() || !strings.Contains(job.Pause.Message, "limits.auto_resumes") {
		t.Errorf("after its last automatic resume the job has the pause %+v", job.Pause)
	}
}

func TestUnknownResetStaysPausedUntilAPersonResumes(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	held, behind := r.admit(r.draft("a", "claude", api.ExecutionAgent)), r.admit(r.draft("a", "claude", api.ExecutionAgent))
	must(r, r.pass)
	r.end(held, quota(time.Time{}))
	r.now = r.now.Add(1000 * time.Hour)
	must(r, r.pass)
	r.expect(api.JobPaused, held)
	r.expect(api.JobQueued, behind)

	job := r.job(held)
	must(r, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return r.Queue.Resume(ctx, tx, job, "owner")
	})
	must(r, r.pass)
	r.end(held, nil)
	r.expect(api.JobRunning, behind)
}

func TestOutageFailsNoQueuedJobAndCallersAreNotKeptAtTheGate(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	first, second := r.admit(r.draft("a", "claude", api.ExecutionAgent)), r.admit(r.draft("a", "claude", api.ExecutionAgent))
	must(r, r.pass)
	r.end(first, api.Errorf(api.CodeProviderUnreachable, "no route"))
	r.expect(api.JobPaused, first)
	r.expect(api.JobQueued, second)

	waiting := r.draft("a", "claude", api.ExecutionInference)
	waiting.Foreground = true
	r.admit(waiting)
	must(r, r.pass)
	r.end(waiting.ID, nil) // an answer shows that the outage is over
	r.expect(api.JobRunning, second)
}

// An idle service may leave only if nothing would go on by itself.
func TestOnlyATimedPauseIsOutstandingWork(t *testing.T) {
	for _, timed := range []bool{false, true} {
		r := newRig(t, storetest.Open(t))
		held := r.admit(r.draft("a", "claude", api.ExecutionAgent))
		must(r, r.pass)
		r.end(held, quota(map[bool]time.Time{true: r.now.Add(time.Hour)}[timed]))
		if got := must(r, jobs.Outstanding); got != timed {
			t.Errorf("with a reset known: %t, work is outstanding: %t", timed, got)
		}
	}
}

func TestProfilesTakeTurnsAtTheSlotsOfANode(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	r.slots = map[string]int{api.LocalNode: 1}
	first := r.admit(r.draft("a", "claude", api.ExecutionAgent))
	must(r, r.pass)
	second, other := r.admit(r.draft("a", "claude", api.ExecutionAgent)), r.admit(r.draft("a", "codex", api.ExecutionAgent))
	inference := r.admit(r.draft("a", "codex", api.ExecutionInference))
	must(r, r.pass)
	r.expect(api.JobRunning, first, inference)
	r.expect(api.JobQueued, second, other)

	r.end(first, nil)
	must(r, r.pass)
	r.expect(api.JobRunning, other)
	r.expect(api.JobQueued, second)
}
