package backends

import (
	"context"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/pool"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/provider"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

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
		Node:         profile.Node,
		Name:         profile.Name,
		RenewSignIn: func(ctx context.Context) error {
			_, err := profile.PrepareStart(ctx, profile.Node, profiles.Inference)
			return err
		},
		Observe: func(quota inference.Quota) { s.opts.Observe(profile, quota) },
		Census:  &counts.census,
	}
	opts := provider.Of(profile.Config.Provider).Pool(env)
	opts.Counters = &counts.turns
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
