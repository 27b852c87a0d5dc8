package backends

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// foresightLife covers a job's admission. A turn that has waited longer looks again.
const foresightLife = 100 * time.Millisecond

// foresight is a look at an installation, begun before the turn that needs it.
type foresight struct {
	began  time.Time
	result func() (nodeproto.Installation, error)
}

// Expect says that a turn is about to come. The look at the installation, which
// is a call to the node, then happens while the turn's job is being committed.
func (s *Set) Expect(ctx context.Context, profile *profiles.Profile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.current[profile]
	if g == nil {
		return
	}
	look := sync.OnceValues(func() (nodeproto.Installation, error) {
		ctx, cancel := context.WithTimeout(ctx, foresightLife)
		defer cancel()
		return profile.Installation(ctx)
	})
	g.foresight = foresight{time.Now(), look}
	s.looks.Go(func() { _, _ = look() })
}

// installation uses the latest foresight, which began no earlier than the turn's own request.
func (s *Set) installation(ctx context.Context, profile *profiles.Profile) (nodeproto.Installation, error) {
	var latest foresight
	s.mu.Lock()
	if g := s.current[profile]; g != nil {
		latest, g.foresight = g.foresight, foresight{}
	}
	s.mu.Unlock()
	if time.Since(latest.began) < foresightLife {
		if installation, err := latest.result(); err == nil {
			return installation, nil
		}
	}
	return profile.Installation(ctx)
}
