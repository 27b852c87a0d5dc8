package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// TimeFirstTokens returns the service, timing how soon each request that it admits
// has something to send.
func (m *Metrics) TimeFirstTokens(service compat.Service) compat.Service {
	return timedService{service, m}
}

type timedService struct {
	compat.Service
	metrics *Metrics
}

func (s timedService) StartCompletion(ctx context.Context, request compat.CompletionRequest) (compat.Waiter, error) {
	start := time.Now()
	completion, err := s.Service.StartCompletion(ctx, request)
	if err != nil {
		return nil, err
	}
	return timedWaiter{completion, sync.OnceFunc(func() {
		s.metrics.firstToken.WithLabelValues(completion.Profile()).Observe(time.Since(start).Seconds())
	})}, nil
}

type timedWaiter struct {
	compat.Waiter
	observe func()
}

func (c timedWaiter) Wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error) {
	timed := emit
	if emit != nil {
		timed = func(delta inference.Delta) {
			c.observe()
			emit(delta)
		}
	}
	result, err := c.Waiter.Wait(ctx, timed)
	if err == nil {
		c.observe()
	}
	return result, err
}
