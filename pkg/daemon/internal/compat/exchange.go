package compat

import (
	"net/http"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"
)

// Head is what identifies a reply.
type Head struct {
	// Key is the random part of the job's ID. Every ID in a reply is made from
	// it, so each leads back to the job without a table.
	Key     string
	Model   string
	Created time.Time
}

const jobPrefix = "job_"

// NewHead returns the head of the reply to a job.
func NewHead(job api.Job, model string) Head {
	return Head{Key: strings.TrimPrefix(job.ID, jobPrefix), Model: model, Created: job.CreatedAt}
}

// JobID returns the ID of the job that a [Head.Key] came from.
func JobID(key string) string { return jobPrefix + key }

// Renderer puts the answer to one request in a wire format.
type Renderer interface {
	// Whole returns the reply to a request that does not stream.
	Whole(head Head, result inference.Result) any
	// Stream returns an encoder that writes to events.
	Stream(events *Events) Encoder
}

// Complete runs a request that was read from body, and answers it.
func (g *Gateway) Complete(w http.ResponseWriter, r *http.Request, body Body, request CompletionRequest, renderer Renderer) error {
	completion, err := g.Start(w, r, body, request)
	if err != nil {
		return err
	}
	defer completion.Close()
	switch {
	case request.Bridge.Background:
		job := completion.Job()
		w.Header().Set("Location", "/v1/bridge/jobs/"+job.ID)
		return WriteJSON(w, http.StatusAccepted, job)
	case request.Live:
		return g.stream(w, r, completion, renderer)
	}
	result, err := completion.Wait(r.Context(), nil)
	w.Header().Set(api.HeaderProfile, completion.Profile())
	if err == nil {
		return WriteJSON(w, http.StatusOK, renderer.Whole(headOf(completion), result))
	}
	failure := g.failureOf(r, completion, err)
	if !hasEffects(completion) {
		return failure
	}
	writeUnrepeatable(w, r, failure)
	return nil
}

// Start admits a request unless body had a fault, and sets the headers that
// every reply carries. The caller must close the completion.
func (g *Gateway) Start(w http.ResponseWriter, r *http.Request, body Body, request CompletionRequest) (Completion, error) {
	if err := body.Err(); err != nil {
		return nil, err
	}
	request.Body = body.exact
	request.IdempotencyKey = r.Header.Get(api.HeaderIdempotencyKey)
	request.SDKRetry = markedAsRetry(r)
	completion, err := g.service.StartCompletion(r.Context(), request)
	if err != nil {
		return nil, body.findings.rename(err)
	}
	nameJob(w.Header(), completion.Job().ID)
	if ignored := body.findings.ignoredHeader(); ignored != "" {
		w.Header().Set(api.HeaderIgnored, ignored)
	}
	return completion, nil
}

// failureOf explains err as the failure of the completion's job.
func (g *Gateway) failureOf(r *http.Request, completion Completion, err error) *api.Error {
	failure := *g.explain(r, err)
	failure.JobID = completion.Job().ID
	return &failure
}

func headOf(completion Completion) Head { return NewHead(completion.Job(), completion.Model()) }

func hasEffects(completion Completion) bool {
	return completion.Job().Execution != api.ExecutionInference
}
