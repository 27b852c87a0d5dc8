package client

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/retry"
)

const (
	// maxOutage is long enough for an upgrade, and keeps a waiter from hanging on a service that was stopped.
	maxOutage = 2 * time.Minute
	// pollSeconds is how long the service holds one request of a wait.
	pollSeconds = 300
)

// outage paces the attempts to reach a service that is restarting. The zero value is no outage.
type outage struct {
	since   time.Time
	backoff retry.Backoff
}

// ride returns nil, after a pause, if the request that failed with err is worth another try.
func (o *outage) ride(ctx context.Context, err error) error {
	if !api.HasCode(err, api.CodeUnavailable) {
		return err
	}
	if o.since.IsZero() {
		o.since = time.Now()
	}
	if time.Since(o.since) > maxOutage {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-o.backoff.Next():
		return nil
	}
}

// await repeats the long poll at path, across restarts, until its answer is settled.
func await[T any](ctx context.Context, c *Client, path string, settled func(T) bool) (T, error) {
	query := url.Values{"timeout_seconds": {strconv.Itoa(pollSeconds)}}
	var down outage
	for {
		began := time.Now()
		answer, err := get[T](ctx, c, path, query)
		if err == nil && settled(answer) {
			return answer, nil
		}
		// A request that was held for a while reached the service, so its loss is a new outage.
		if err == nil || time.Since(began) > time.Second {
			down = outage{}
		}
		if err != nil {
			if err := down.ride(ctx, err); err != nil {
				return answer, err
			}
		}
	}
}
