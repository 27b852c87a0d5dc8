package responses

import (
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// status is the state of a response or of an item.
type status string

const (
	queued     status = "queued"
	inProgress status = "in_progress"
	completed  status = "completed"
	incomplete status = "incomplete"
	failed     status = "failed"
	canceled   status = "cancelled"
)

// statusOf is the status of a response that has no answer.
func statusOf(state api.JobState) status {
	switch state {
	case api.JobQueued, api.JobPaused:
		return queued
	case api.JobRunning, api.JobPauseRequested:
		return inProgress
	case api.JobCancelRequested, api.JobCanceled:
		return canceled
	case api.JobSucceeded:
		return completed
	default:
		return failed
	}
}

func finishStatus(result inference.Result) status {
	if whyIncomplete(result) != nil {
		return incomplete
	}
	return completed
}

type response struct {
	ID                string             `json:"id"`
	Object            string             `json:"object"`
	CreatedAt         int64              `json:"created_at"`
	CompletedAt       *int64             `json:"completed_at"`
	Status            status             `json:"status"`
	Model             string             `json:"model"`
	Output            []any              `json:"output"`
	Error             *responseError     `json:"error"`
	IncompleteDetails *incompleteDetails `json:"incomplete_details"`
	Usage             *usage             `json:"usage"`
	settings
}

type responseError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// newResponseError uses the format's closed list of codes, which typed clients enforce.
// The service itself goes outside it for an overflow, and agents compact their history on that code.
func newResponseError(failure *api.Error) *responseError {
	if failure.Code == api.CodeContextLengthExceeded {
		return &responseError{Code: string(failure.Code), Message: failure.Message}
	}
	switch failure.Type {
	case api.TypeRateLimit:
		return &responseError{Code: "rate_limit_exceeded", Message: failure.Message}
	case api.TypeInvalidRequest:
		return &responseError{Code: "invalid_prompt", Message: failure.Message}
	default:
		return &responseError{Code: "server_error", Message: failure.Message}
	}
}

type incompleteDetails struct {
	Reason string `json:"reason"`
}

func whyIncomplete(result inference.Result) *incompleteDetails {
	switch result.Finish {
	case inference.FinishLength:
		return &incompleteDetails{Reason: "max_output_tokens"}
	case inference.FinishRefusal:
		return &incompleteDetails{Reason: "content_filter"}
	default:
		return nil
	}
}

type usage struct {
	InputTokens int64 `json:"input_tokens"`
	Input       struct {
		CachedTokens     int64 `json:"cached_tokens"`
		CacheWriteTokens int64 `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputTokens int64 `json:"output_tokens"`
	Output       struct {
		ReasoningTokens int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	TotalTokens int64 `json:"total_tokens"`
}

func newUsage(counted api.Usage) *usage {
	u := &usage{InputTokens: counted.InputTokens, OutputTokens: counted.OutputTokens, TotalTokens: counted.InputTokens + counted.OutputTokens}
	u.Input.CachedTokens, u.Input.CacheWriteTokens = counted.CachedInputTokens, counted.CacheWriteTokens
	u.Output.ReasoningTokens = counted.ReasoningTokens
	return u
}

// renderer makes the views of one response.
type renderer struct {
	settings settings
	tools    origins
	// firstEvent is the sequence number at which a resumed stream starts.
	firstEvent int
}

func newRenderer(asked echo, request inference.Request) renderer {
	return renderer{settings: newSettings(asked, request), tools: asked.Tools}
}

func (r renderer) Whole(head compat.Head, result inference.Result) any {
	return r.answered(head, result, time.Now())
}

func (r renderer) stored(stored compat.StoredCompletion) response {
	head := compat.NewHead(stored.Job, stored.Model)
	if stored.Result != nil {
		return r.answered(head, *stored.Result, stored.Job.EndedAt)
	}
	reply := r.unanswered(head, statusOf(stored.Job.State))
	if reply.Status == failed && stored.Job.Error != nil {
		reply.Error = newResponseError(stored.Job.Error)
	}
	return reply
}

func (r renderer) unanswered(head compat.Head, state status) response {
	return response{
		ID: responsePrefix + head.Key, Object: "response", CreatedAt: head.Created.Unix(),
		Status: state, Model: head.Model, Output: []any{}, settings: r.settings,
	}
}

func (r renderer) answered(head compat.Head, result inference.Result, ended time.Time) response {
	reply := r.unanswered(head, finishStatus(result))
	reply.Output, reply.IncompleteDetails, reply.Usage = r.outputOf(head, result), whyIncomplete(result), newUsage(result.Usage)
	if reply.Status == completed {
		reply.CompletedAt = new(ended.Unix())
	}
	return reply
}
