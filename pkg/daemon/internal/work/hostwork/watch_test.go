package hostwork_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/events"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store/storetest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func newHostQueue(t *testing.T, lapses bool) *hostwork.HostQueue {
	t.Helper()
	db, limits := storetest.Open(t), func() config.Limits { return config.Default().Limits }
	log := events.NewLog(db, limits)
	hosts := &hostwork.HostQueue{Config: hostwork.Config{
		Store: db, Queue: jobs.NewQueue(log, gates.New(log), limits), Events: log,
		Prepare: func(_ context.Context, job jobs.Job) (jobs.Job, error) { return job, nil },
		AwaitLapse: func(ctx context.Context, _ string) error {
			if !lapses {
				<-ctx.Done()
			}
			return ctx.Err()
		},
	}}
	hosts.Queue.SetHooks(hostwork.ReleaseClaim)
	return hosts
}

func TestSilentHostIsNeverTakenToHaveStopped(t *testing.T) {
	for name, c := range map[string]struct {
		lapses, canceled bool
		timeout          time.Duration
		want             api.JobState
	}{
		"lease lapses":                 {lapses: true, timeout: time.Hour, want: api.JobInterrupted},
		"lease lapses during a cancel": {lapses: true, canceled: true, timeout: time.Hour, want: api.JobInterrupted},
		"deadline passes":              {timeout: -time.Hour, want: api.JobInterrupted},
		"cancel is never acknowledged": {canceled: true, timeout: -time.Hour, want: api.JobInterrupted},
	} {
		t.Run(name, func(t *testing.T) {
			hosts, id := newHostQueue(t, c.lapses), jobs.NewID()
			get := func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, id) }
			storetest.Write(t, hosts.Store, func(ctx context.Context, tx *store.Tx) error {
				_, err := hosts.Queue.Admit(ctx, tx, jobs.Job{ID: id, Execution: api.ExecutionHost, Detail: jobs.Detail{Timeout: c.timeout}}, "work")
				return err
			})
			claim, err := hosts.Claim(t.Context(), hostwork.Host{Lease: "one"}, id)
			if err != nil {
				t.Fatal(err)
			}
			job := storetest.Get(t, hosts.Store, get)
			if c.canceled {
				storetest.Write(t, hosts.Store, func(ctx context.Context, tx *store.Tx) error {
					_, err := hosts.Queue.Cancel(ctx, tx, job, "owner")
					return err
				})
			}
			if err := hosts.Execute(t.Context(), scheduler.Attempt{Job: job}); err != nil {
				t.Fatal(err)
			}

			_, err = hosts.Complete(t.Context(), hostwork.Receipt{JobID: id, Secret: claim.Receipt}, "late")
			if got := storetest.Get(t, hosts.Store, get).State; got != c.want || !api.HasCode(err, api.CodeStaleFence) {
				t.Errorf("the job is %s, want %s; a late answer gives %v", got, c.want, err)
			}
		})
	}
}

func TestOnlyWorkInTheSameDirectoryOfTheSameMachineBlocksAClaim(t *testing.T) {
	for node, blocked := range map[string]bool{"local": true, "far": false} {
		hosts, id, place := newHostQueue(t, false), jobs.NewID(), nodeproto.Workspace{Dir: "/work"}
		hosts.Prepare = func(_ context.Context, job jobs.Job) (jobs.Job, error) {
			job.Place.Dir = "" // there is no helper to make it
			return job, nil
		}
		storetest.Write(t, hosts.Store, func(ctx context.Context, tx *store.Tx) error {
			other, err := hosts.Queue.Admit(ctx, tx, jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionAgent, Detail: jobs.Detail{Node: node, Place: place}}, "work")
			if err == nil {
				_, err = hosts.Queue.Start(ctx, tx, other, "")
			}
			if err == nil {
				_, err = hosts.Queue.Admit(ctx, tx, jobs.Job{ID: id, Execution: api.ExecutionHost, Detail: jobs.Detail{Node: "local", Place: place}}, "work")
			}
			return err
		})
		if _, err := hosts.Claim(t.Context(), hostwork.Host{Lease: "one"}, id); (err != nil) != blocked || blocked && !api.HasCode(err, api.CodeInvalidState) {
			t.Errorf("beside a job on %s, the claim gave %v", node, err)
		}
	}
}

// claimed returns a job that a host has just claimed, after the change, if there is one.
func claimed(t *testing.T, hosts *hostwork.HostQueue, change func(context.Context, *store.Tx) (jobs.Job, error)) (api.HostClaim, hostwork.Receipt) {
	t.Helper()
	job, err := store.Change(t.Context(), hosts.Store, change)
	assert.NoError(t, err)
	claim, err := hosts.Claim(t.Context(), hostwork.Host{Lease: "one"}, job.ID)
	assert.NoError(t, err)
	return claim, hostwork.Receipt{JobID: job.ID, Secret: claim.Receipt}
}

func admit(hosts *hostwork.HostQueue, timeout time.Duration) func(context.Context, *store.Tx) (jobs.Job, error) {
	return func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return hosts.Queue.Admit(ctx, tx, jobs.Job{ID: jobs.NewID(), Execution: api.ExecutionHost, Detail: jobs.Detail{Timeout: timeout}}, "first")
	}
}

func TestADeadlineAsksTheHostToStop(t *testing.T) {
	hosts := newHostQueue(t, false)
	_, receipt := claimed(t, hosts, admit(hosts, 0))
	if status, err := hosts.Progress(t.Context(), receipt, ""); err != nil || !status.Stop || status.State != api.JobRunning {
		t.Errorf("past the deadline: %+v, %v", status, err)
	}
	if status, err := hosts.Acknowledge(t.Context(), receipt); err != nil || status.State != api.JobTimedOut {
		t.Errorf("once acknowledged: %+v, %v", status, err)
	}
}

func TestAClaimTellsOfEarlierTurnsAndAttempts(t *testing.T) {
	hosts := newHostQueue(t, false)
	_, receipt := claimed(t, hosts, admit(hosts, time.Hour))
	_, err := hosts.Complete(t.Context(), receipt, "answer")
	assert.NoError(t, err)
	current := func(ctx context.Context, tx *store.Tx) jobs.Job {
		job, err := jobs.Get(ctx, tx, receipt.JobID)
		assert.NoError(t, err)
		return job
	}
	_, receipt = claimed(t, hosts, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return hosts.Queue.Send(ctx, tx, current(ctx, tx), "owner", "second")
	})
	_, progressErr := hosts.Progress(t.Context(), receipt, "halfway")
	_, err = hosts.Fail(t.Context(), receipt, "stuck")
	assert.NoError(t, progressErr, err)

	claim, _ := claimed(t, hosts, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return hosts.Queue.Resume(ctx, tx, current(ctx, tx), "owner")
	})
	turns := []api.HostTurn{{Turn: 1, Prompt: "first", Answer: "answer"}}
	attempts := []api.HostAttempt{{State: api.JobFailed, Error: "the host could not do the job: stuck", Progress: "halfway"}}
	if !slices.Equal(claim.EarlierTurns, turns) || !slices.Equal(claim.EarlierAttempts, attempts) || claim.Prompt != "second" {
		t.Errorf("the claim is %+v", claim)
	}
}
