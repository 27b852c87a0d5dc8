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
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// withFallback queues inference on claude, which has one slot, and may go on to codex, which has two.
func (r *rig) withFallback(live bool) string {
	r.profiles["claude"] = config.Profile{Provider: config.Claude, Concurrency: 1, Fallback: "codex"}
	draft := r.draft("a", "claude", api.ExecutionInference)
	if draft.Fallback = "codex"; live {
		draft.Foreground, draft.Priority = true, jobs.PriorityLive
	}
	return r.admit(draft)
}

func TestBackgroundWorkWithAFallbackIsStillBackgroundWork(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	first, second := r.withFallback(false), r.withFallback(false)
	must(r, r.pass)
	live := r.withFallback(true)
	r.end(first, nil)
	r.expect(api.JobRunning, live)

	r.end(live, api.Errorf(api.CodeCLINotSignedIn, "signed out"))
	r.expect(api.JobQueued, second)

	r.Drain()
	r.now = r.now.Add(time.Hour)
	must(r, r.pass)
	r.expect(api.JobQueued, second)
}

func TestJobsGoToTheFallbackNoFasterThanItRunsThem(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	unpermitted := r.draft("b", "claude", api.ExecutionInference)
	ids := []string{r.withFallback(false), r.withFallback(false), r.withFallback(false), r.withFallback(false), r.withFallback(false)}
	must(r, r.pass)
	r.admit(unpermitted)
	fallback, _ := r.Profile("codex")
	for refusals := 1; refusals > 0; {
		refusals = 0
		for _, id := range ids {
			if job := r.job(id); job.State == api.JobRunning && job.Profile == "claude" {
				refusals++
				must(r, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
					return r.Queue.Finish(ctx, tx, job.Claim(), jobs.Outcome{Err: quota(r.now.Add(time.Hour)), Fallback: fallback})
				})
			}
		}
		must(r, r.pass)
		must(r, r.pass)
	}
	if moved, kept := r.job(ids[0]), r.job(ids[4]); moved.Profile != "codex" || moved.Fence != 2 || kept.Profile != "claude" {
		t.Errorf("the first job is %+v, and the last %+v", moved, kept)
	}
	r.expect(api.JobRunning, ids[:2]...)
	r.expect(api.JobQueued, ids[4], unpermitted.ID)
}

func TestALimitOfOneModelHoldsNoOther(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	var ids []string
	for _, model := range []string{"opus", "opus", ""} {
		draft := r.draft("a", "claude", api.ExecutionAgent)
		draft.Model = model
		ids = append(ids, r.admit(draft))
	}
	must(r, r.pass)
	r.end(ids[0], quota(r.now.Add(time.Hour)).WithParam("model"))
	r.end(ids[2], nil)
	r.expect(api.JobQueued, ids[1])
	status := must(r, func(ctx context.Context, tx *store.Tx) (api.ProviderStatus, error) {
		return r.Gates.Status(ctx, tx, "claude")
	})
	if status.Pause != nil || len(status.Holds) != 1 || status.Holds[0].Model != "opus" {
		t.Errorf("the status is %+v", status)
	}
}

func TestJobsWaitForAProfileThatHasGone(t *testing.T) {
	r := newRig(t, storetest.Open(t))
	id, settings := r.admit(r.draft("a", "claude", api.ExecutionAgent)), r.profiles["claude"]
	delete(r.profiles, "claude")
	must(r, r.pass)
	r.expect(api.JobQueued, id)
	if warnings := must(r, r.Stranded); len(warnings) != 1 || !strings.Contains(warnings[0], "profile claude") {
		t.Errorf("the warnings are %q", warnings)
	}
	r.profiles["claude"] = settings
	must(r, r.pass)
	r.expect(api.JobRunning, id)
}
