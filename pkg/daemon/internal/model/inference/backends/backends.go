// Package backends gives each profile its [inference.Backend].
//
// A turn runs on workers that were started from the profile, the program and the
// sign-in as they are when it begins. When any of those changes the old workers
// finish what they are doing, and then end.
package backends

import (
	"context"
	"sync"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/pool"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Options are what a [Set] depends on.
type Options struct {
	// Limits returns those now in force.
	Limits func() config.Limits
	// Observe is told of usage limits as the CLIs report them. It must not block.
	Observe func(profile *profiles.Profile, quota inference.Quota)
}

// Set holds every profile's workers. It is safe for concurrent use.
type Set struct {
	opts  Options
	looks sync.WaitGroup

	mu       sync.Mutex
	current  map[*profiles.Profile]*generation
	draining []*pool.Pool
	tallies  map[string]*tally
	closed   bool
}

// New returns a set that starts no worker until one is needed. It must be closed.
func New(opts Options) *Set {
	return &Set{opts: opts, current: map[*profiles.Profile]*generation{}, tallies: map[string]*tally{}}
}

// For returns a profile's backend. That costs nothing, and it stays usable across a reload.
func (s *Set) For(profile *profiles.Profile) inference.Backend { return backend{s, profile} }

// Keep lets the workers of every other profile end. It is called after a reload,
// which also forgets a failed start: the owner may just have mended its cause.
func (s *Set) Keep(kept []*profiles.Profile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	keep := make(map[*profiles.Profile]bool, len(kept))
	for _, profile := range kept {
		keep[profile] = true
	}
	for profile, g := range s.current {
		if !keep[profile] || g.pool.Failed() {
			s.drain(profile)
		}
	}
}

// Close waits for the running turns, which their callers cancel, and ends every worker.
func (s *Set) Close() {
	s.mu.Lock()
	s.closed = true
	for profile := range s.current {
		s.drain(profile)
	}
	pools := s.draining
	s.draining = nil
	s.mu.Unlock()

	var closing sync.WaitGroup
	for _, p := range pools {
		closing.Go(p.Close)
	}
	closing.Wait()
	s.looks.Wait()
}

type backend struct {
	set     *Set
	profile *profiles.Profile
}

// Native trusts the last look at the installation, since the turn that follows takes another.
func (b backend) Native(ctx context.Context) (bool, error) {
	if p := b.set.known(b.profile); p != nil {
		if report, err := p.Check(ctx); err == nil {
			return report.Native, nil
		}
	}
	p, _, err := b.set.pool(ctx, b.profile)
	if err != nil {
		return false, err
	}
	report, err := p.Check(ctx)
	return report.Native, err
}

func (b backend) Run(ctx context.Context, turn inference.Turn) (inference.Result, error) {
	// Admission has checked this, but the profile may have changed since.
	if cli := b.profile.Config.Provider.Describe(); !cli.ReadsPDF && inference.HasPDF(turn.Messages) {
		return inference.Result{}, api.Errorf(api.CodeUnsupportedParameter, "%s cannot pass a PDF to its model; send the PDF's text", cli.Title)
	}
	p, _, err := b.set.pool(ctx, b.profile)
	if err != nil {
		return inference.Result{}, err
	}
	return p.Run(ctx, turn)
}

func (s *Set) known(profile *profiles.Profile) *pool.Pool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.current[profile]; g != nil {
		return g.pool
	}
	return nil
}

// pool looks at the profile's installation, and returns the pool that matches it.
func (s *Set) pool(ctx context.Context, profile *profiles.Profile) (*pool.Pool, nodeproto.Installation, error) {
	if err := profile.CheckInference(); err != nil {
		return nil, nodeproto.Installation{}, err
	}
	installation, err := s.installation(ctx, profile)
	limits := s.opts.Limits()

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		if api.HasCode(err, api.CodeCLINotInstalled) {
			s.drain(profile)
		}
		return nil, installation, err
	}
	if s.closed {
		return nil, installation, api.Errorf(api.CodeUnavailable, "Firefly is stopping; send the request again")
	}
	g := s.current[profile]
	if g == nil || g.fingerprint != installation.Fingerprint || g.limits != limits {
		s.drain(profile)
		g = s.newGeneration(profile, installation, limits)
		s.current[profile] = g
	}
	return g.pool, installation, nil
}
