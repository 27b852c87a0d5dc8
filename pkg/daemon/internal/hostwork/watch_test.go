package hostwork_test

import (
	"context"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/scheduler"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func newDesk(t *testing.T, lapses bool) *hostwork.Desk {
	t.Helper()
	db, limits := storetest.Open(t), func() config.Limits { return config.Default().Limits }
	log := events.NewLog(db, limits)
	return hostwork.NewDesk(hostwork.Config{
		Store: db, Queue: jobs.NewQueue(log, gates.New(log), limits), Events: log,
		Prepare: func(_ context.Context, job jobs.Job) (jobs.Job, error) { return job, nil },
		AwaitLapse: func(ctx context.Context, _ string) error {
			if !lapses {
				<-ctx.Done()
			}
			return ctx.Err()
		},
	})
}

func TestSilentHostIsNeverTakenToHaveStopped(t *testing.T) {
	for name, c := range map[string]struct {
		lapses, canceled bool
		timeout          time.Duration
		want             api.JobState
	}{
		"lease lapses":                 {lapses: true, timeout: time.Hour, want: api.JobInterrupted},
		"lease lapses during a cancel": {lapses: true, canceled: true, timeout: time.Hour, want: api.JobInterrupted},
		"deadline passes":              {want: api.JobTimedOut},
		"cancel is never acknowledged": {canceled: true, want: api.JobInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			desk, id := newDesk(t, c.lapses), jobs.NewID()
			get := func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, id) }
			storetest.Write(t, desk.Store, func(ctx context.Context, tx *store.Tx) error {
				_, err := desk.Queue.Admit(ctx, tx, jobs.Job{ID: id, Execution: api.ExecutionHost, Detail: jobs.Detail{Timeout: c.timeout}}, "work")
				return err
			})
			claim, err := desk.Claim(t.Context(), hostwork.Host{Lease: "one"}, id)
			if err != nil {
				t.Fatal(err)
			}
			job := storetest.Get(t, desk.Store, get)
			if c.canceled {
				storetest.Write(t, desk.Store, func(ctx context.Context, tx *store.Tx) error {
					_, err := desk.Queue.Cancel(ctx, tx, job, "owner")
					return err
				})
			}
			if err := desk.Execute(t.Context(), scheduler.Attempt{Job: job}); err != nil {
				t.Fatal(err)
			}

			_, err = desk.Complete(t.Context(), hostwork.Receipt{JobID: id, Secret: claim.Receipt}, "late")
			if got := storetest.Get(t, desk.Store, get).State; got != c.want || !api.HasCode(err, api.CodeStaleFence) {
				t.Errorf("the job is %s, want %s; a late answer gives %v", got, c.want, err)
			}
		})
	}
}

func TestOnlyWorkInTheSameDirectoryOfTheSameMachineBlocksAClaim(t *testing.T) {
	for node, blocked := range map[string]bool{"local": true, "far": false} {
		desk, id, place := newDesk(t, false), jobs.NewID(), nodeproto.Workspace{Dir: "/work"}
		desk.Prepare = func(_ context.Context, job jobs.Job) (jobs.Job, error) {
			job.Place.Dir = "" // there is no helper to make it
			return job, nil
		}
		storetest.Write(t, desk.Store, func(ctx context.Context, tx *store.Tx) error {
			other, err := desk.Queue.Admit(ctx, tx, jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionAgent, Detail: jobs.Detail{Node: node, Place: place}}, "work")
			if err == nil {
				_, err = desk.Queue.Start(ctx, tx, other, "")
			}
			if err == nil {
				_, err = desk.Queue.Admit(ctx, tx, jobs.Job{ID: id, Execution: api.ExecutionHost, Detail: jobs.Detail{Node: "local", Place: place}}, "work")
			}
			return err
		})
		if _, err := desk.Claim(t.Context(), hostwork.Host{Lease: "one"}, id); (err != nil) != blocked || blocked && !api.HasCode(err, api.CodeInvalidState) {
			t.Errorf("beside a job on %s, the claim gave %v", node, err)
		}
	}
}
