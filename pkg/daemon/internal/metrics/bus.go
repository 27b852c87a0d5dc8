package metrics

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/bus"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

func (s *state) collectBus(ctx context.Context, tx *store.Tx, out sink) error {
	counts, err := bus.Counts(ctx, tx)
	for _, deliveryState := range api.DeliveryStates() {
		out.gauge(s.deliveries, float64(counts[deliveryState]), string(deliveryState))
	}
	return err
}
