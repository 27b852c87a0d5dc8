// Package idle tells when a service that was started on demand may leave: never
// while a host holds a lease, or a job would make progress by itself.
package idle

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/leases"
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

// Await returns nil once there has been no lease, no work and no change for [Linger].
func Await(ctx context.Context, hosts *leases.Registry, work Work) error {
	for {
		busy, hostsChanged := hosts.Any()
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
