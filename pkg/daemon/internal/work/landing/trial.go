package landing

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/checks"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/scheduler"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// try takes the trial to its verdict, and then clears it away.
func (s *step) try(ctx context.Context) error {
	if _, known := s.verdictAt(s.Trial.Layers); !known && !s.isStale() {
		result, err := s.check(ctx)
		if refusal := scheduler.Refusal(err); refusal != nil && ctx.Err() == nil {
			result = checks.NotRun(refusal)
		} else if err != nil {
			return err
		}
		if err := s.judge(ctx, result); err != nil {
			return err
		}
	}
	// A folder that cannot be removed is reported by the next trial.
	err := errors.Join(checks.Release(ctx, s.node.Spawner, s.Trial.ID), s.node.Helper.Clear(ctx, s.Stack.Layers[0].Workspace))
	if err != nil && scheduler.Refusal(err) == nil {
		return err
	}
	s.Trial = nil
	return s.write(ctx)
}

func (s *step) check(ctx context.Context) (checks.Result, error) {
	first := s.members()[0]
	plan, _, err := s.plan(first)
	if err != nil {
		return checks.Result{}, err
	}
	if s.Trial.Since.IsZero() {
		commit, _ := s.at(s.Trial.Layers)
		s.Trial.Folder, err = s.node.Helper.LayOut(ctx, nodeproto.LayOutRequest{Workspace: first.Workspace, Commit: commit, Furnishings: first.Furnishings})
		if s.Trial.Since = time.Now(); api.HasCode(err, api.CodeGitFailed) { // one layer may be the cause
			return checks.Result{State: api.CheckFailed, Message: "the files cannot be checked out: " + err.Error()}, nil
		}
		if err != nil {
			return checks.Result{}, err
		}
		if err := s.write(ctx); err != nil {
			return checks.Result{}, err
		}
	}
	stop, requestStop := context.WithCancelCause(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() { requestStop(s.awaitWithdrawal(stop)) })
	defer watcher.Wait()
	defer requestStop(nil)
	return s.Checks.Run(ctx, stop, checks.Run{Plan: plan, Node: s.node, Workspace: s.Trial.Folder, Owner: s.Trial.ID, Since: s.Trial.Since, SetUp: true})
}

// awaitWithdrawal returns once a layer of the stack has left the queue, or ctx has ended.
func (s *step) awaitWithdrawal(ctx context.Context) error {
	for {
		changed, now := s.changed.Next(), step{Queues: s.Queues, queue: s.queue}
		if now.load(ctx) == nil && now.isStale() {
			return api.Errorf(api.CodeJobCanceled, "some of the work was withdrawn")
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// judge records a run with each piece of work that it speaks of. A run on the tip alone is recorded with the lowest.
func (s *step) judge(ctx context.Context, result checks.Result) error {
	tested, since := s.members()[:max(s.Trial.Layers, 1)], s.Trial.Since
	commit, tree := s.at(s.Trial.Layers)
	record, err := result.Entry(checks.BeforeLanding, tested[0].Recipe.Check, commit)
	if err != nil {
		return err
	}
	detail := map[string]any{"stage": checks.BeforeLanding, "state": result.State, "commit": commit, "tree": tree, "trial": s.Trial.ID, "layers": s.Trial.Layers}
	writes := []store.Func{s.each(tested, func(ctx context.Context, tx *store.Tx, _ entry, work *Work) error {
		return work.record(ctx, tx, audit.Entry{Kind: record.Kind, Payload: record.Payload}, detail)
	})}
	switch {
	case result.Fault == nil:
		if s.Verdicts == nil {
			s.Verdicts = map[string]verdict{}
		}
		if s.Verdicts[tree] = (verdict{Passed: true}); result.State != api.CheckPassed {
			s.Verdicts[tree] = verdict{Message: result.Message, Report: result.Report(tested[0].Recipe.Check)}
		}
	case result.Fault.Code != api.CodeJobCanceled:
		writes = append(writes, s.turnAway(s.members(), fault{Error: result.Fault}))
	}
	if err := s.write(ctx, writes...); err != nil {
		return err
	}
	s.Checks.Observe(checks.BeforeLanding, result.State, time.Since(cmp.Or(since, time.Now())))
	return nil
}
