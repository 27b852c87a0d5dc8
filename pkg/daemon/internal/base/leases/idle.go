package leases

import (
	"context"
	"time"
)

// Linger gives the host that started the service, or one that is reconnecting, time to take its lease.
const Linger = 5 * time.Second

// Work is the service's durable work.
type Work struct {
	// Outstanding reports whether any remains.
	Outstanding func(context.Context) (bool, error)
	// Changed returns a channel that is closed by the next commit.
	Changed func() <-chan struct{}
}

// AwaitIdle tells a service that was started on demand when to exit. It returns nil once there
// has been no lease, no work and no change for [Linger].
func (r *Registry) AwaitIdle(ctx context.Context, work Work) error {
	for {
		busy, hostsChanged := r.Any()
		var workChanged <-chan struct{}
		if !busy {
			var err error
			workChanged = work.Changed()
			if busy, err = work.Outstanding(ctx); err != nil {
				return err
			}
		}
		var quiet <-chan time.Time
		if !busy {
			quiet = time.After(Linger)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-quiet:
			return nil
		case <-hostsChanged:
		case <-workChanged:
		}
	}
}
