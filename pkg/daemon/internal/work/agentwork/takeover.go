package agentwork

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/fleet/nodes"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider/driver"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/notify"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
)

// TakeOvers opens the session of each job that a person has taken over, in a terminal, and hands the
// job back when that ends. The terminal outlives the daemon, and every step may be repeated.
type TakeOvers struct {
	*Executor
	// Wake has the scheduler start what a take-over held back.
	Wake func()

	begun notify.Signal
}

// Begin takes a job over.
func (t *TakeOvers) Begin(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
	if !job.Provider.Can(api.CanTakeOver) {
		return job, errNoInterface(job)
	}
	tx.AfterCommit(t.begun.Notify)
	return t.Queue.TakeOver(ctx, tx, job, actor)
}

func errNoInterface(job jobs.Job) error {
	return api.Errorf(api.CodeInvalidState, "a job of %s cannot be taken over; send it a message, or work in its folder with: firefly job exec %s", job.Provider.Title(), job.ID)
}

// Run sees each take-over through, until ctx ends.
func (t *TakeOvers) Run(ctx context.Context) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	for followed := map[string]bool{}; ctx.Err() == nil; {
		begun := t.begun.Next()
		_ = retry.Persist(ctx, t.Log, "list the jobs that are taken over", func() error {
			held, err := store.Get(ctx, t.Store, jobs.TakenOver)
			if err != nil {
				return err
			}
			before := followed
			followed = map[string]bool{}
			for _, job := range held {
				if followed[job.TakeOver.TerminalID] = true; !before[job.TakeOver.TerminalID] {
					followers.Go(func() {
						_ = retry.Persist(ctx, t.Log.With("job_id", job.ID), "go on with a take-over", func() error { return t.follow(ctx, job) })
					})
				}
			}
			return nil
		})
		select {
		case <-begun:
		case <-ctx.Done():
		}
	}
	return nil
}

func (t *TakeOvers) follow(ctx context.Context, taken jobs.Job) error {
	terminal := taken.TakeOver.TerminalID
	job, err := t.await(ctx, taken.ID, func(job jobs.Job) bool { return !job.State.Live() || job.TakeOver == nil })
	if err != nil || job.TakeOver == nil || job.TakeOver.TerminalID != terminal {
		return err
	}
	var committed nodeproto.Committed
	node, err := t.Fleet.Get(job.Node)
	if err == nil && !job.TakeOver.Open && !job.TakeOver.Ending {
		err = t.open(ctx, node, job)
	}
	if err == nil {
		committed, err = t.close(ctx, node, job)
	}
	failure := scheduler.Refusal(err)
	if err != nil && failure == nil {
		return err
	}
	return t.change(ctx, job.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job) error {
		tx.AfterCommit(t.Wake)
		return t.Queue.HandBack(ctx, tx, job, committed, failure)
	})
}

func (t *TakeOvers) open(ctx context.Context, node *nodes.Node, job jobs.Job) error {
	if job.IsLanding() || job.Cleaned != nil {
		return api.Errorf(api.CodeInvalidState, "%s finished before it could be stopped, and went on to land", job.ID)
	}
	r := &run{Executor: t.Executor, Attempt: scheduler.Attempt{Job: job}, node: node}
	profile, err := r.profile()
	if err != nil {
		return err
	}
	cli, err := profile.PrepareStart(ctx, node, profiles.AgentJob)
	if err != nil {
		return err
	}
	place, err := node.Helper.PrepareWorkspace(ctx, job.Place)
	if err != nil {
		return err
	}
	inherited, err := r.inherit(ctx, profile)
	if err != nil {
		return err
	}
	session, ok := provider.Of(job.Provider).NewDriver(r.task(profile, cmp.Or(r.Job.Model, profile.Config.Model), cli, place, inherited)).(driver.Interactive)
	if !ok { // it was handed over meanwhile
		return errNoInterface(job)
	}
	args, env := session.Interface()
	spec := spawnerproto.Spec{Argv: slices.Concat(cli.Argv, args), Env: slices.Concat(overridden(cli.AgentEnv, inherited.Env), env), Dir: place.Dir, Limits: profiles.WorkerLimits(profile.Config)}
	if _, err := node.Spawner.Launch(ctx, job.TakeOver.TerminalID, spec, spawnerproto.Size{}); err != nil {
		return err
	}
	return t.change(ctx, job.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job) error {
		opened := *job.TakeOver
		opened.Open = true
		_, err := t.Queue.EditTakeOver(ctx, tx, job, func(d *jobs.Detail) { d.TakeOver = &opened })
		return err
	})
}

// close waits until the CLI has exited or is to be ended, and commits what was left in the worktree.
func (t *TakeOvers) close(ctx context.Context, node *nodes.Node, job jobs.Job) (nodeproto.Committed, error) {
	open, end := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if _, err := t.await(open, job.ID, func(job jobs.Job) bool { return job.TakeOver.Ending }); err == nil {
			end()
		}
	})
	_, err := node.Spawner.AwaitExit(open, job.TakeOver.TerminalID)
	ended := open.Err() != nil
	end()
	if watcher.Wait(); err != nil && !ended && !api.HasCode(err, api.CodeNotFound) {
		return nodeproto.Committed{}, err
	}
	if err := node.Spawner.ReleaseTerminal(ctx, job.TakeOver.TerminalID); err != nil {
		return nodeproto.Committed{}, err
	}
	return node.Helper.CommitWorkspace(ctx, nodeproto.CommitRequest{Workspace: job.Place, Message: fmt.Sprintf(
		"%s\n\nThese changes were left uncommitted when the Firefly job %s was taken over.", job.Subject(), job.ID)})
}

// await returns a job once it passes a test.
func (t *TakeOvers) await(ctx context.Context, id string, ready func(jobs.Job) bool) (jobs.Job, error) {
	changed, unwatch := t.Queue.Watch(id)
	defer unwatch()
	for {
		job, err := store.Get(ctx, t.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return jobs.Get(ctx, tx, id) })
		if err != nil || ready(job) {
			return job, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return job, ctx.Err()
		}
	}
}

func (t *TakeOvers) change(ctx context.Context, id string, change func(context.Context, *store.Tx, jobs.Job) error) error {
	return t.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		job, err := jobs.Get(ctx, tx, id)
		if err != nil {
			return err
		}
		return change(ctx, tx, job)
	})
}
