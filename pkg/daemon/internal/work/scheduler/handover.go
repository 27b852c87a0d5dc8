package scheduler

import (
	"cmp"
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// Successor returns the first of a job's fallback profiles that could go on with it now, or nil.
func (s *Scheduler) Successor(ctx context.Context, tx *store.Tx, job jobs.Job) (*profiles.Profile, error) {
	own, gone := s.Profile(job.Profile)
	if gone != nil || len(own.Config.JobFallback) == 0 {
		return nil, nil //nolint:nilerr // it has no fallback
	}
	submitter, err := auth.Current(ctx, tx, auth.Principal{ID: job.Principal})
	if api.HasCode(err, api.CodeInvalidToken) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, name := range own.Config.JobFallback {
		next, gone := s.Profile(name)
		if gone != nil || !submitter.MayUse(name) || s.MayEnter(next, job) != nil || s.Gates.Reserve(next, tx.Now) != nil {
			continue
		}
		if held, err := holding(ctx, tx, next, job.Node, next.Config.Model); err != nil || len(held) == 0 {
			return next, err
		}
	}
	return nil, nil
}

func holding(ctx context.Context, tx *store.Tx, profile *profiles.Profile, node, model string) ([]gates.Gate, error) {
	closed, err := gatesOn(ctx, tx, profile, node)
	return slices.DeleteFunc(closed, func(gate gates.Gate) bool { return gate.Model != "" && gate.Model != cmp.Or(model, gates.DefaultModel) }), err
}

// strandedPage bounds the jobs of a line that one pass looks at for a hand-over.
const strandedPage = 32

// handOverStranded moves the agent jobs that wait for a quota. A move is for good, so jobs go over no faster
// than the fallback runs them, and the rest can still use a reset.
func (s *Scheduler) handOverStranded(ctx context.Context, tx *store.Tx) error {
	closed, err := gates.Closed(ctx, tx, gates.Scope{})
	if err != nil || !slices.ContainsFunc(closed, gates.Gate.IsLimit) {
		return err
	}
	counts, err := jobs.Counts(ctx, tx)
	for _, count := range counts {
		waits := count.State == api.JobPaused || count.State == api.JobQueued
		if profile, gone := s.Profile(count.Profile); gone != nil || !waits || !jobs.KindOf(count.Execution).IsAgent() || len(profile.Config.JobFallback) == 0 {
			continue
		}
		stranded, err := jobs.Oldest(ctx, tx, count, strandedPage)
		for i := 0; i < len(stranded) && err == nil; i++ {
			err = s.handOver(ctx, tx, stranded[i])
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *Scheduler) handOver(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	own, gone := s.Profile(job.Profile)
	if gone != nil || job.TakeOver != nil || job.Pause != nil && !(gates.Gate{Pause: *job.Pause}).IsLimit() {
		return nil //nolint:nilerr // it waits for something else
	}
	held, err := holding(ctx, tx, own, job.Node, job.Model)
	if err != nil || !slices.ContainsFunc(held, gates.Gate.IsLimit) {
		return err
	}
	next, err := s.Successor(ctx, tx, job)
	if next == nil {
		return err
	}
	counts, err := jobs.ActiveCounts(ctx, tx)
	var busy int64
	for _, count := range counts {
		if count.Profile == next.Name && count.Execution == job.Execution && count.Node == job.Line().Node {
			busy += count.Jobs
		}
	}
	if err != nil || busy >= int64(s.capacity(job.Line().Node, next)) {
		return err
	}
	if job, err = s.Queue.HandOver(ctx, tx, job, next, api.PauseQuota, ""); err == nil {
		_, err = s.Queue.Resume(ctx, tx, job, "")
	}
	return err
}
