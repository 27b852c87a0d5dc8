package codex

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// limitsLife is how long the account's bucket may go unread while nothing is at stake.
const limitsLife = time.Minute

func (s *server) noteLimits(report codexrpc.RateLimitsResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limits.Merge(report) {
		s.env.Observe(inference.Quota{Windows: s.limits.Quota("").Windows})
	}
}

// readLimits asks for every bucket, which costs no model call. They are an
// extra, so a slow or failed answer is not held against the server.
func (s *server) readLimits(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var result codexrpc.RateLimitsResult
	if s.conn.Call(ctx, codexrpc.MethodRateLimitsRead, nil, &result) == nil {
		s.noteLimits(result)
	}
}

func (s *server) quota(model string) inference.Quota {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limits.Quota(model)
}

// checkOverage refuses a request that credits would pay for, unless the profile allows that.
func (s *server) checkOverage(ctx context.Context, model string) error {
	if s.env.Profile.AllowOverage {
		return nil
	}
	select {
	case <-s.limitsKnown:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !s.quota(model).Overage {
		return nil
	}
	s.readLimits(ctx) // The window may have reset since.
	if quota := s.quota(model); quota.Overage {
		return quota.Refusal(s.env.Name)
	}
	return nil
}

// meter reports an answer that was paid overage, before the next request can be. If Codex has
// not shown the account's bucket, the answer waits for that only where credits are at stake.
func (s *server) meter(ctx context.Context, t *thread) {
	s.mu.Lock()
	urgent := s.limits.Partial && s.limits.HasCredits && !s.env.Profile.AllowOverage
	due := s.limits.Partial && time.Since(s.limitsAsked) > limitsLife
	if due {
		s.limitsAsked = time.Now()
	}
	s.mu.Unlock()
	if urgent {
		s.readLimits(ctx)
	} else if due {
		s.tasks.Go(func() { s.readLimits(s.life) })
	}
	if quota := s.quota(t.model); quota.Overage {
		quota.Model = t.asked
		s.env.Observe(quota)
	}
}

// classify explains a failed turn. A usage limit that came without all its windows has them fetched.
func (s *server) classify(ctx context.Context, cause codexrpc.TurnError, model string) *api.Error {
	explain := func() (_ *api.Error, partial bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return Failure(cause, s.limits, model), s.limits.Partial
	}
	failure, partial := explain()
	if failure.Code == api.CodeQuotaExceeded && (partial || failure.RetryAt.Before(time.Now())) {
		s.readLimits(ctx)
		failure, _ = explain()
	}
	// Codex does not pass on the provider's Retry-After.
	const likelyWait = 10 * time.Second
	return inference.WithRetryTime(failure, likelyWait)
}
