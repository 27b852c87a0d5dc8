package scheduler

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// stocked returns a rig with that many jobs. The older half are queued agent
// jobs, and the newer half ended inference, which the first page must pass over.
func stocked(b *testing.B, size int) *rig {
	const batch = 500
	r := newRig(b, storetest.Open(b))
	r.limits.QueuedJobs = 2 * size
	for done := 0; done < size; done += batch {
		must(r, func(ctx context.Context, tx *store.Tx) (job jobs.Job, err error) {
			for i := 0; i < batch && err == nil; i++ {
				draft := r.agentDraft()
				if done >= size/2 {
					draft = r.draft("b", "codex", api.ExecutionInference)
				}
				if job, err = r.Queue.Admit(ctx, tx, draft, draft.ID); err == nil && done >= size/2 {
					job, err = r.Queue.Cancel(ctx, tx, job, "b")
				}
			}
			return job, err
		})
	}
	return r
}

func (r *rig) agentDraft() jobs.Job {
	draft := r.draft("a", "claude", api.ExecutionAgent)
	draft.Place.Dir = "/" + draft.ID
	return draft
}

// costs times one submit, one claim and one first page.
func (r *rig) costs() map[string]time.Duration {
	timed := func(fn func()) time.Duration {
		start := time.Now()
		fn()
		return time.Since(start)
	}
	costs := map[string]time.Duration{
		"submit": timed(func() { r.admit(r.agentDraft()) }),
		"claim":  timed(func() { must(r, r.pass) }),
		"list": timed(func() {
			must(r, func(ctx context.Context, tx *store.Tx) ([]jobs.Job, error) {
				page, _, err := jobs.List(ctx, tx, jobs.Filter{Executions: []api.Execution{api.ExecutionAgent, api.ExecutionHost}, Limit: 50})
				return page, err
			})
		}),
	}
	if _, err := r.finish(must(r, jobs.Live)[0].Claim(), nil); err != nil {
		r.t.Fatalf("%v", err)
	}
	return costs
}

// BenchmarkStoredJobs reports what each operation costs with 100,000 jobs
// stored, as a multiple of its cost with 1,000: the medians of alternating runs.
func BenchmarkStoredJobs(b *testing.B) {
	const bound = 1.5
	small, large := stocked(b, 1_000), stocked(b, 100_000)
	samples := map[*rig]map[string][]time.Duration{small: {}, large: {}}
	for b.Loop() {
		for r, byOperation := range samples {
			for operation, cost := range r.costs() {
				byOperation[operation] = append(byOperation[operation], cost)
			}
		}
	}
	median := func(costs []time.Duration) float64 { return float64(slices.Sorted(slices.Values(costs))[len(costs)/2]) }
	for operation := range samples[small] {
		ratio := median(samples[large][operation]) / median(samples[small][operation])
		b.ReportMetric(ratio, operation+"-ratio")
		if ratio > bound {
			b.Errorf("%s costs %.2f times as much with 100,000 jobs, want at most %.1f", operation, ratio, bound)
		}
	}
}
