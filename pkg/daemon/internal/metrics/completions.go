package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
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

func (s timedService) StartCompletion(ctx context.Context, request compat.CompletionRequest) (compat.Completion, error) {
	start := time.Now()
	completion, err := s.Service.StartCompletion(ctx, request)
	if err != nil {
		return nil, err
	}
	return timedCompletion{completion, sync.OnceFunc(func() {
		s.metrics.firstToken.WithLabelValues(completion.Profile()).Observe(time.Since(start).Seconds())
	})}, nil
}

type timedCompletion struct {
	compat.Completion
	observe func()
}

func (c timedCompletion) Wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error) {
	timed := emit
	if emit != nil {
		timed = func(delta inference.Delta) {
			c.observe()
			emit(delta)
		}
	}
	result, err := c.Completion.Wait(ctx, timed)
	if err == nil {
		c.observe()
	}
	return result, err
}
