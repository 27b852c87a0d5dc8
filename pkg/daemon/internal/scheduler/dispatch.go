package scheduler

import (
	"cmp"
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// lane is the work that shares one concurrency limit. Inference and agent jobs
// have a lane each, so that long agent jobs never starve inference.
type lane struct {
	profile   string
	execution api.Execution
}

// load is what waits and what runs in a lane.
type load struct {
	lane
	waiting     []jobs.Line
	live        int64
	byPrincipal map[string]int64
}

// Offer starts whatever can run in the lane of a job that tx has just queued.
// The admission and the start then share one commit.
func (s *Scheduler) Offer(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	return s.dispatch(ctx, tx, func(l lane) bool { return l == lane{job.Profile, job.Execution} })
}

func (s *Scheduler) dispatch(ctx context.Context, tx *store.Tx, wanted func(lane) bool) error {
	if state, err := State(ctx, tx); err != nil || state.Paused {
		return err
	}
	counts, err := jobs.ActiveCounts(ctx, tx)
	if err != nil {
		return err
	}
	for _, l := range loads(counts) {
		if len(l.waiting) > 0 && l.execution != api.ExecutionHost && wanted(l.lane) {
			if err := s.fill(ctx, tx, l); err != nil {
				return err
			}
		}
	}
	return nil
}

func loads(counts []jobs.Count) []*load {
	var all []*load
	for _, count := range counts {
		key := lane{count.Profile, count.Execution}
		i := slices.IndexFunc(all, func(l *load) bool { return l.lane == key })
		if i < 0 {
			i, all = len(all), append(all, &load{lane: key, byPrincipal: map[string]int64{}})
		}
		if l := all[i]; count.State == api.JobQueued {
			l.waiting = append(l.waiting, count.Line)
		} else {
			l.live += count.Jobs
			l.byPrincipal[count.Principal] += count.Jobs
		}
	}
	return all
}

// fill starts jobs until the lane is full or nothing in it can start.
func (s *Scheduler) fill(ctx context.Context, tx *store.Tx, l *load) error {
	profile, exists := s.Profile(l.profile)
	if !exists {
		profile = config.Profile{Concurrency: 1} // each job then fails with the reason, and can be resumed
	}
	pause, err := gates.Closed(ctx, tx, profile.Provider)
	if err != nil {
		return err
	}
	if gates.Holds(pause, profile) || s.isDraining() {
		l.waiting = slices.DeleteFunc(l.waiting, func(line jobs.Line) bool { return line.Gated })
	}
	var offline []string
	if s.Offline != nil {
		offline = s.Offline()
	}
	for l.live < int64(profile.Concurrency) && len(l.waiting) > 0 {
		line := slices.MinFunc(l.waiting, s.fairOrder(l))
		job, found, err := jobs.Next(ctx, tx, line, profile.SharedWorkspace, offline...)
		if err != nil {
			return err
		}
		if !found {
			l.waiting = slices.DeleteFunc(l.waiting, func(other jobs.Line) bool { return other == line })
			continue
		}
		if _, err := s.Queue.Start(ctx, tx, job, ""); err != nil {
			return err
		}
		s.starts++
		s.served[line.Principal] = s.starts
		l.live++
		l.byPrincipal[line.Principal]++
	}
	return nil
}

// fairOrder puts first the principal with the fewest jobs running, and among
// equals the one served longest ago. Of one principal's lines, the ungated one
// comes first: its callers are waiting.
func (s *Scheduler) fairOrder(l *load) func(a, b jobs.Line) int {
	return func(a, b jobs.Line) int {
		order := cmp.Or(
			cmp.Compare(l.byPrincipal[a.Principal], l.byPrincipal[b.Principal]),
			cmp.Compare(s.served[a.Principal], s.served[b.Principal]),
		)
		switch {
		case order != 0 || a.Gated == b.Gated:
			return order
		case a.Gated:
			return 1
		}
		return -1
	}
}
