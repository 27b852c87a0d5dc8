package compat

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// CompletionRequest asks for a job that answers a conversation.
type CompletionRequest struct {
	Model          string
	Request        inference.Request
	Bridge         api.BridgeOptions
	Format         string
	Live           bool
	IdempotencyKey string
	Body           []byte
	SDKRetry       bool
	Echo           json.RawMessage
	Retain         bool
}

// StoredCompletion is a retained completion.
type StoredCompletion struct {
	Job    api.Job
	Model  string
	Result *inference.Result
	Echo   json.RawMessage
}

// Service is the part of the operations that the model APIs are views of. Each
// method acts as the principal in ctx.
type Service interface {
	Limits() config.Limits
	Models(ctx context.Context) ([]string, error)
	CheckModel(ctx context.Context, name string) error

	StartCompletion(ctx context.Context, request CompletionRequest) (Completion, error)
	FollowCompletion(ctx context.Context, jobID string) (Completion, error)
	StoredCompletion(ctx context.Context, jobID string) (StoredCompletion, error)
	StoredRequest(ctx context.Context, jobID string) (inference.Request, error)
	CancelCompletion(ctx context.Context, jobID string) error
	ForgetCompletion(ctx context.Context, jobID string) error
}

// Completion is one waiter's hold on an admitted job.
type Completion interface {
	Job() api.Job
	// Profile is the one that answers, and Model its name for the reply. A
	// fallback changes both, before the first delta.
	Profile() string
	Model() string
	// Wait calls emit, if it is not nil, on the caller's goroutine.
	Wait(ctx context.Context, emit func(inference.Delta)) (inference.Result, error)
	// Close cancels foreground work if no other waiter remains.
	Close()
}
