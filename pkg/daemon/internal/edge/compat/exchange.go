package compat

import (
	"net/http"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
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

// ChoiceRenderer is the [Renderer] of a format in which one request may have several answers. Its
// encoder takes them one after another, each from Begin to End.
type ChoiceRenderer interface {
	Renderer
	Choices() int
	WholeOf(head Head, results []inference.Result) any
}

// Complete runs a request that was read from body, and answers it.
func (g *Gateway) Complete(w http.ResponseWriter, r *http.Request, body Body, request CompletionRequest, renderer Renderer) error {
	count, whole := 1, func(head Head, results []inference.Result) any { return renderer.Whole(head, results[0]) }
	if several, ok := renderer.(ChoiceRenderer); ok {
		count, whole = several.Choices(), several.WholeOf
	}
	// Each choice is a job, and they run at the same time.
	completions := make([]Waiter, count)
	for i := range completions {
		var err error
		if completions[i], err = g.start(w, r, body, request, i); err != nil {
			return err
		}
		defer completions[i].Close()
	}
	first := completions[0]
	switch {
	case request.Bridge.Background:
		job := first.Job()
		w.Header().Set("Location", "/v1/bridge/jobs/"+job.ID)
		return WriteJSON(w, http.StatusAccepted, job)
	case request.Live:
		return g.stream(w, r, completions, renderer)
	}
	results := make([]inference.Result, count)
	for i, completion := range completions {
		var err error
		results[i], err = completion.Wait(r.Context(), nil)
		nameAnswerer(w.Header().Set, first)
		switch {
		case err == nil:
		case hasEffects(completion):
			writeUnrepeatable(w, r, g.failureOf(r, completion, err))
			return nil
		default:
			return g.failureOf(r, completion, err)
		}
	}
	return WriteJSON(w, http.StatusOK, whole(headOf(first), results))
}

// Start admits a request unless body had a fault, and sets the headers that
// every reply carries. The caller must close the completion.
func (g *Gateway) Start(w http.ResponseWriter, r *http.Request, body Body, request CompletionRequest) (Waiter, error) {
	return g.start(w, r, body, request, 0)
}

func (g *Gateway) start(w http.ResponseWriter, r *http.Request, body Body, request CompletionRequest, choice int) (Waiter, error) {
	if err := body.Err(); err != nil {
		return nil, err
	}
	request.Body = body.exact
	request.IdempotencyKey = r.Header.Get(api.HeaderIdempotencyKey)
	request.SDKRetry = markedAsRetry(r)
	request.Choice = choice
	completion, err := g.service.StartCompletion(r.Context(), request)
	if err != nil {
		return nil, body.findings.rename(err)
	}
	if choice > 0 {
		return completion, nil
	}
	nameJob(w.Header(), completion.Job().ID)
	// A stream's headers may have to go out before its answer begins.
	w.Header().Set(api.HeaderModel, completion.Model())
	if !completion.LimitsLength() {
		body.Ignore(body.findings.lengthLimits...)
	}
	if ignored := body.findings.ignoredHeader(); ignored != "" {
		w.Header().Set(api.HeaderIgnored, ignored)
	}
	return completion, nil
}

// failureOf explains err as the failure of the completion's job.
func (g *Gateway) failureOf(r *http.Request, completion Waiter, err error) *api.Error {
	failure := *g.explain(r, err)
	failure.JobID = completion.Job().ID
	return &failure
}

func headOf(completion Waiter) Head { return NewHead(completion.Job(), completion.Model()) }

func hasEffects(completion Waiter) bool {
	return jobs.KindOf(completion.Job().Execution).HasEffects
}
