package compat

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// CompletionRequest is what every format translates its request to.
type CompletionRequest = ops.CompletionRequest

// StoredCompletion is what a format rebuilds an earlier reply from.
type StoredCompletion = ops.StoredCompletion

// Model is a name that a caller may ask for.
type Model = ops.Model

// Service is the part of the operations that the model APIs are views of. Each
// method acts as the principal in ctx.
type Service interface {
	Limits() config.Limits
	Models(ctx context.Context) ([]Model, error)
	Model(ctx context.Context, name string) (Model, error)
	Embed(ctx context.Context, body []byte) (*http.Response, error)

	StartCompletion(ctx context.Context, request CompletionRequest) (Waiter, error)
	FollowCompletion(ctx context.Context, jobID string) (Waiter, error)
	StoredCompletion(ctx context.Context, jobID string) (StoredCompletion, error)
	StoredRequest(ctx context.Context, jobID string) (inference.Request, error)
	CancelCompletion(ctx context.Context, jobID string) error
	ForgetCompletion(ctx context.Context, jobID string) error
}

// Waiter is one caller's wait for an admitted job.
type Waiter interface {
	Job() api.Job
	// Profile is the one that answers, and Model its name for the reply. A
	// fallback changes both, before the first delta.
	Profile() string
	Model() string
	// LimitsLength reports whether the request's max_tokens is applied.
	LimitsLength() bool
	// Wait calls emit, if it is not nil, on the caller's goroutine.
	Wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error)
	// Close cancels foreground work if no other waiter remains.
	Close()
}

// Over returns the operations as a [Service].
func Over(operations *ops.Ops) Service { return service{operations} }

// service only widens the operations' results to interfaces.
type service struct{ *ops.Ops }

func (s service) StartCompletion(ctx context.Context, request CompletionRequest) (Waiter, error) {
	return s.Ops.StartCompletion(ctx, request)
}

func (s service) FollowCompletion(ctx context.Context, jobID string) (Waiter, error) {
	return s.Ops.FollowCompletion(ctx, jobID)
}
