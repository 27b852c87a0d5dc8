package backends

import (
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/pool"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/claude"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/provider/codex"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// threadsPerTurn sizes a Codex pool. A thread costs under 2 MB, so many can hold a conversation.
const threadsPerTurn = 4

// generation is a pool, and what its workers were started from.
type generation struct {
	pool        *pool.Pool
	fingerprint string
	limits      config.Limits
	foresight   foresight
}

func (s *Set) newGeneration(profile *profiles.Profile, installation nodeproto.Installation, limits config.Limits) *generation {
	counts := s.tallies[profile.Name]
	if counts == nil {
		counts = &tally{}
		s.tallies[profile.Name] = counts
	}
	env := worker.Environment{
		Profile:      profile.Config,
		Limits:       limits,
		Installation: installation,
		Spawner:      profile.Node.Spawner,
		Observe:      func(quota inference.Quota) { s.opts.Observe(profile, quota) },
		Census:       &counts.census,
	}
	opts := pool.Options{Counters: &counts.turns}
	switch profile.Config.Provider {
	case config.Codex:
		opts.Driver, opts.Size, opts.SystemInPlace = codex.NewDriver(env), threadsPerTurn*profile.Config.Concurrency, true
	case config.Claude:
		opts.Driver, opts.Size = claude.NewDriver(env), profile.Config.Concurrency+1
	}
	return &generation{pool: pool.New(opts), fingerprint: installation.Fingerprint, limits: limits}
}

// drain lets a profile's workers end, and forgets the pools whose workers have.
func (s *Set) drain(profile *profiles.Profile) {
	g := s.current[profile]
	if g == nil {
		return
	}
	delete(s.current, profile)
	g.pool.Drain()
	s.draining = append(slices.DeleteFunc(s.draining, (*pool.Pool).Empty), g.pool)
}
