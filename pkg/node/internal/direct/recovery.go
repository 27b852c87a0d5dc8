package direct

import (
	"context"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/node/internal/adapter"
)

// reconcile settles open parcels from what the runtime shows, and submits nothing.
// One that it has not included, and no longer holds, has failed.
func (c *courier) reconcile(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	parcels, err := c.survey()
	if err != nil || !slices.ContainsFunc(parcels, parcel.isOpen) {
		return err
	}
	select {
	case <-time.After(time.Until(c.handedAt.Add(settleTime))):
	case <-ctx.Done():
		return ctx.Err()
	}
	gone := map[string]bool{}
	for _, p := range parcels {
		if !p.isOpen() {
			continue
		}
		if err := c.readJournal(); err != nil {
			return err
		}
		// A runtime is idle for a moment between one turn and the next that it has queued.
		idle := c.binding.activity == api.ActivityIdle && time.Since(c.binding.activityAt) > settleTime
		reply, err := c.ask(ctx, adapter.Request{Op: adapter.OpHolds, Session: c.binding.bound, Delivery: p.DeliveryID, Idle: idle})
		if err != nil {
			return err
		}
		gone[p.DeliveryID] = !reply.Holds
	}
	if parcels, err = c.survey(); err != nil {
		return err
	}
	for _, p := range parcels {
		if gone[p.DeliveryID] {
			if err := c.fail(p, "the agent's CLI does not hold it, and was not seen to include it in the bound session"); err != nil {
				return err
			}
		}
	}
	return nil
}

// rebind resumes delivery into the session that the operator saw the runtime show.
func (c *courier) rebind(ctx context.Context, session string) (nodeproto.Runtime, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	parcels, err := c.survey()
	if err != nil {
		return nodeproto.Runtime{}, err
	}
	open := len(slices.DeleteFunc(parcels, func(p parcel) bool { return !p.isOpen() }))
	switch direct := c.runtime().Direct; {
	case direct.State == api.DirectUnavailable:
		err = api.Errorf(api.CodeInvalidState, "direct delivery is unavailable: %s", direct.Reason)
	case direct.State == api.DirectStarting:
		err = api.Errorf(api.CodeInvalidState, "the agent's CLI has shown no session yet; look at it with `firefly agent attach`")
	case session != c.binding.observed:
		err = api.Errorf(api.CodeInvalidState, "the agent's CLI now shows the session %s, not %.80q; confirm that one", c.binding.observed, session)
	case session != c.binding.bound && open > 0:
		err = api.Errorf(api.CodeInvalidState,
			"the session %s has direct messages that are still submitted or uncertain (%d); run `firefly agent reconcile` once the agent is idle", c.binding.bound, open)
	default:
		if _, err = c.ask(ctx, adapter.Request{Op: adapter.OpBind, Session: session}); err == nil {
			err = c.record(adapter.Entry{Kind: adapter.KindBound, Session: session})
		}
	}
	return c.runtime(), err
}
