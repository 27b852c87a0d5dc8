package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// lane is the work that shares one concurrency limit. Inference and agent jobs
// have a lane each, so that long agent jobs never starve inference. Each node has its own.
type lane struct {
	profile   string
	execution api.Execution
	node      string
}

func laneOf(line jobs.Line) lane { return lane{line.Profile, line.Execution, line.Node} }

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
	return s.dispatch(ctx, tx, func(l lane) bool { return l == laneOf(job.Line()) })
}

func (s *Scheduler) dispatch(ctx context.Context, tx *store.Tx, wanted func(lane) bool) error {
	if state, err := State(ctx, tx); err != nil || state.Paused {
		return err
	}
	counts, err := jobs.ActiveCounts(ctx, tx)
	if err != nil {
		return err
	}
	all := loads(counts)
	// The lanes of a node share its slots, so a slot that is freed goes to the lane with the fewest.
	slices.SortFunc(all, func(a, b *load) int {
		return cmp.Or(cmp.Compare(a.live, b.live), cmp.Compare(s.filled[a.lane], s.filled[b.lane]))
	})
	for _, l := range all {
		if len(l.waiting) > 0 && jobs.KindOf(l.execution).IsScheduled() && wanted(l.lane) && !s.Fleet.Link(l.node).IsDown() {
			if err := s.fill(ctx, tx, l, all); err != nil {
				return fmt.Errorf("start the %s jobs of the profile %s: %w", l.execution, l.profile, err)
			}
		}
	}
	return nil
}

func loads(counts []jobs.Count) []*load {
	var all []*load
	for _, count := range counts {
		key := laneOf(count.Line)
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
func (s *Scheduler) fill(ctx context.Context, tx *store.Tx, l *load, all []*load) error {
	// A profile that is gone may be back at the next reload.
	profile, gone := s.Profile(l.profile)
	if !jobs.KindOf(l.execution).UsesCLI {
		profile, gone = &profiles.Profile{Name: l.profile, Config: config.Profile{Concurrency: s.Limits().CommandConcurrency}}, nil
	}
	if gone != nil {
		profile = &profiles.Profile{Name: l.profile, Config: config.Profile{Concurrency: 1}}
	}
	if gone != nil || s.isDraining() {
		l.waiting = slices.DeleteFunc(l.waiting, jobs.Line.CanWait)
	}
	obstacles, err := s.obstacles(ctx, tx, profile, l, all)
	if err != nil {
		return err
	}
	balances, err := s.holdBack(ctx, tx, profile, l)
	if err != nil {
		return err
	}
	for s.hasSlot(l, profile, all) && len(l.waiting) > 0 {
		line := slices.MinFunc(l.waiting, s.fairOrder(l))
		job, found, err := jobs.Next(ctx, tx, line, obstacles)
		if err != nil {
			return err
		}
		if !found || !balances[line.Principal].HasRoom(spending(all, line.Principal)) {
			l.waiting = slices.DeleteFunc(l.waiting, func(other jobs.Line) bool { return other == line })
			continue
		}
		if refusal, err := s.Queue.Overdrawn(ctx, tx, job); err != nil {
			return err
		} else if refusal != nil {
			if err := s.Queue.Withhold(ctx, tx, job, refusal); err != nil {
				return err
			}
			continue
		}
		job.Account = profile.Account
		if _, err := s.Queue.Start(ctx, tx, job, ""); err != nil {
			return err
		}
		s.starts++
		s.served[line.Principal], s.filled[l.lane] = s.starts, s.starts
		l.live++
		l.byPrincipal[line.Principal]++
	}
	return nil
}

func (s *Scheduler) obstacles(ctx context.Context, tx *store.Tx, profile *profiles.Profile, l *load, all []*load) (_ jobs.Obstacles, err error) {
	obstacles := jobs.Obstacles{SharedWorkspace: profile.Config.SharedWorkspace}
	if !jobs.KindOf(l.execution).UsesCLI {
		return obstacles, nil
	}
	obstacles.Gates, err = gatesOn(ctx, tx, profile, l.node)
	onlyLimits := len(obstacles.Gates) > 0 && !slices.ContainsFunc(obstacles.Gates, func(gate gates.Gate) bool { return !gate.IsLimit() })
	if err != nil || !onlyLimits || profile.Config.Fallback == "" {
		return obstacles, err
	}
	// A move is for good, so jobs go over no faster than the fallback runs them, and the rest can still use a reset.
	fallback, gone := s.Profile(profile.Config.Fallback)
	if gone != nil || slices.ContainsFunc(all, func(other *load) bool {
		return other.lane == lane{fallback.Name, l.execution, l.node} && other.isBusy(fallback)
	}) {
		return obstacles, nil //nolint:nilerr // the jobs wait for their own profile
	}
	holding, err := gates.Holding(ctx, tx, fallback)
	if !slices.ContainsFunc(holding, func(gate gates.Gate) bool { return gate.Model == "" || gate.Model == gates.DefaultModel }) {
		obstacles.Fallback = fallback.Name
	}
	return obstacles, err
}

// hasSlot counts the jobs of all profiles for a node that has its own setting.
func (s *Scheduler) hasSlot(l *load, profile *profiles.Profile, all []*load) bool {
	slots := s.Slots(l.node)
	if slots == 0 {
		return l.live < int64(profile.Config.Concurrency)
	}
	for _, other := range all {
		if other.node == l.node {
			slots -= int(other.live)
		}
	}
	return slots > 0
}

// gatesOn leaves out, for another machine, the gates that this one's sign-in, program or network has closed.
func gatesOn(ctx context.Context, tx *store.Tx, profile *profiles.Profile, node string) ([]gates.Gate, error) {
	closed, err := gates.Holding(ctx, tx, profile)
	return slices.DeleteFunc(closed, func(gate gates.Gate) bool { return jobs.Line{Node: node}.IsRemote() && !gate.IsLimit() }), err
}

func (l *load) isBusy(profile *profiles.Profile) bool {
	return len(l.waiting) > 0 || l.live >= int64(profile.Config.Concurrency)
}

// fairOrder puts first the principal with the fewest jobs running, and among equals the
// one served longest ago. Priority orders the lines of one principal.
func (s *Scheduler) fairOrder(l *load) func(a, b jobs.Line) int {
	return func(a, b jobs.Line) int {
		return cmp.Or(
			cmp.Compare(l.byPrincipal[a.Principal], l.byPrincipal[b.Principal]),
			cmp.Compare(s.served[a.Principal], s.served[b.Principal]),
			cmp.Compare(b.Priority, a.Priority),
		)
	}
}

// Stranded returns a warning for each profile that has queued jobs and does not exist.
func (s *Scheduler) Stranded(ctx context.Context, tx *store.Tx) (warnings []string, _ error) {
	counts, err := jobs.ActiveCounts(ctx, tx)
	queued := map[string]int64{}
	for _, count := range counts {
		if count.State == api.JobQueued && jobs.KindOf(count.Execution).UsesCLI {
			queued[count.Profile] += count.Jobs
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queued)) {
		if _, gone := s.Profile(name); gone != nil {
			warnings = append(warnings, fmt.Sprintf("queued jobs (%d) wait for the profile %s to come back: %v", queued[name], name, gone))
		}
	}
	return warnings, err
}
