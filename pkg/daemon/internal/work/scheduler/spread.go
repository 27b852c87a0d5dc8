package scheduler

import (
	"cmp"
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// pausedPage bounds the paused jobs of a line that are looked at for a refused sign-in.
const pausedPage = 8

// Spread shares new work among nodes, by how busy each is for its size.
type Spread struct {
	// Counts are the jobs as they were read, before any [Spread.Take].
	Counts []jobs.Count

	scheduler  *Scheduler
	unfinished map[string]int64
	// refused has the sign-ins that look valid on their node, and that a job there is paused for.
	refused map[lane]*api.Error
}

// Spread reads the nodes' loads.
func (s *Scheduler) Spread(ctx context.Context, tx *store.Tx) (*Spread, error) {
	counts, err := jobs.Counts(ctx, tx)
	spread := &Spread{Counts: counts, scheduler: s, unfinished: map[string]int64{}, refused: map[lane]*api.Error{}}
	for _, count := range counts {
		if !count.State.Ended() {
			spread.unfinished[count.Node] += count.Jobs
		}
		if count.State != api.JobPaused || !count.IsRemote() {
			continue
		}
		paused, err := jobs.Oldest(ctx, tx, count, pausedPage)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(paused, func(job jobs.Job) bool { return job.Pause.Reason == api.PauseSignedOut }); i >= 0 {
			spread.refused[laneOf(count.Line)] = api.Errorf(api.CodeCLINotSignedIn, "%s; then resume %s", paused[i].Pause.Message, paused[i].ID)
		}
	}
	return spread, err
}

// Refusal returns what a node's CLI has said of a profile's sign-in, if a job still waits for that to be mended.
func (s *Spread) Refusal(node, profile string) *api.Error {
	return s.refused[lane{profile, api.ExecutionAgent, node}]
}

// Rank orders nodes for a profile's next job. Those that could not run it now come last.
func (s *Spread) Rank(profile *profiles.Profile, names []string) []string {
	rank := func(node string) []float64 {
		if s.scheduler.Fleet.Link(node).State != api.NodeConnected || s.Refusal(node, profile.Name) != nil {
			return []float64{1}
		}
		return []float64{0, float64(s.unfinished[node]+1) / float64(s.scheduler.capacity(node, profile))}
	}
	return slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return slices.Compare(rank(a), rank(b)) })
}

// Take returns the first node of [Spread.Rank], and counts a job there. It returns "" if that is not connected.
func (s *Spread) Take(profile string, names []string) string {
	found, err := s.scheduler.Profile(profile)
	if err != nil || len(names) == 0 {
		return ""
	}
	node := s.Rank(found, names)[0]
	if s.scheduler.Fleet.Link(node).State != api.NodeConnected {
		return ""
	}
	s.unfinished[node]++
	return node
}

func (s *Scheduler) capacity(node string, profile *profiles.Profile) int {
	return cmp.Or(s.Slots(node), profile.Config.Concurrency)
}
