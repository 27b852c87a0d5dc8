package scheduler

import (
	"context"
	"log/slog"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

// fataler is what testing.T and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig is a scheduler whose passes, attempts and wall clock the test drives itself.
type rig struct {
	slots map[string]int
	*Scheduler
	t        fataler
	limits   config.Limits
	profiles map[string]config.Profile
	now      time.Time
}

func newRig(t fataler, db *store.Store) *rig {
	r := &rig{
		t: t, limits: config.Default().Limits, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		profiles: map[string]config.Profile{
			"codex":  {Provider: config.Codex, Concurrency: 2},
			"claude": {Provider: config.Claude, Concurrency: 1},
		},
	}
	r.boot(db)
	return r
}

// boot replaces everything that a daemon holds in memory.
func (r *rig) boot(db *store.Store) {
	limits := func() config.Limits { return r.limits }
	log := events.NewLog(db, limits)
	providerGates := gates.New(log)
	r.Scheduler = New(Config{
		Store: db, Queue: jobs.NewQueue(log, providerGates, limits), Gates: providerGates, Events: log, Log: slog.New(slog.DiscardHandler),
		Fleet: nodes.NewFleet(paths.Paths{}, "test"), Slots: func(node string) int { return r.slots[node] },
		Profile: func(name string) (*profiles.Profile, error) {
			settings, exists := r.profiles[name]
			if !exists {
				return nil, api.Errorf(api.CodeNotFound, "there is no such profile")
			}
			return &profiles.Profile{Name: name, Config: settings, Account: string(settings.Provider)}, nil
		},
	})
	r.Queue.SetHooks(r.OnTransition)
}

func try[T any](r *rig, fn func(context.Context, *store.Tx) (T, error)) (T, error) {
	return store.Change(context.Background(), r.Store, func(ctx context.Context, tx *store.Tx) (T, error) {
		tx.Now = r.now
		return fn(ctx, tx)
	})
}

func must[T any](r *rig, fn func(context.Context, *store.Tx) (T, error)) T {
	r.t.Helper()
	value, err := try(r, fn)
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	return value
}

func (r *rig) draft(principal, profile string, execution api.Execution) jobs.Job {
	draft := jobs.Job{ID: jobs.NewID(), Principal: principal, Profile: profile, Execution: execution}
	draft.Provider, draft.Timeout = r.profiles[profile].Provider, time.Hour
	return draft
}

func (r *rig) admit(draft jobs.Job) string {
	return must(r, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return r.Queue.Admit(ctx, tx, draft, "turn 1")
	}).ID
}

func (r *rig) job(id string) jobs.Job {
	return must(r, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, id) })
}

func (r *rig) finish(claim jobs.Claim, failure *api.Error) (jobs.Job, error) {
	return try(r, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return r.Queue.Finish(ctx, tx, claim, jobs.Outcome{Err: failure})
	})
}

// end finishes a job's live attempt, and lets the scheduler start what it can.
func (r *rig) end(id string, failure *api.Error) {
	r.t.Helper()
	if _, err := r.finish(r.job(id).Claim(), failure); err != nil {
		r.t.Fatalf("%v", err)
	}
	must(r, r.pass)
}

func (r *rig) expect(want api.JobState, ids ...string) {
	r.t.Helper()
	for i, id := range ids {
		if got := r.job(id).State; got != want {
			r.t.Fatalf("job %d of %d is %s, want %s", i+1, len(ids), got, want)
		}
	}
}

func quota(reset time.Time) *api.Error {
	failure := api.Errorf(api.CodeQuotaExceeded, "out of quota")
	failure.RetryAt = reset
	return failure
}
