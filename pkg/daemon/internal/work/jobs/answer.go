package jobs

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
)

// LoadRequest returns what a job's current turn asks: the request of a model
// API, or else the turn's prompt as one user message.
func LoadRequest(ctx context.Context, tx *store.Tx, job Job) (inference.Request, error) {
	if !job.answersRequest() {
		return promptRequest(ctx, tx, job)
	}
	request, err := payloads.Load[inference.Request](ctx, tx, job.Request.Settings)
	if err != nil {
		return inference.Request{}, err
	}
	request.Messages, err = payloads.LoadSequence[inference.Message](ctx, tx, job.Request.History)
	return request, err
}

// Extras are what a submitter gave beside the prompt. The images go with the first turn, and the schema holds for all.
type Extras struct {
	Images [][]byte        `json:"images,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
}

// Request returns what a prompt asks, with the extras.
func (e Extras) Request(job Job, prompt string) inference.Request {
	message := inference.TextMessage(inference.RoleUser, prompt)
	for _, data := range e.Images {
		message.Parts = append(message.Parts, inference.Part{Image: &inference.Image{Data: data}})
	}
	request := inference.Request{Model: job.Model, Effort: job.Effort, Messages: []inference.Message{message}}
	if len(job.Choices) > 0 {
		e.Schema = choiceSchema(job.Choices)
	}
	if e.Schema != nil {
		request.Format = &inference.Format{Schema: e.Schema}
	}
	return request
}

// choiceSchema puts the reason first, so that a model gives it before it decides.
func choiceSchema(choices []string) json.RawMessage {
	listed, _ := json.Marshal(choices) // strings always encode
	return json.RawMessage(`{"type":"object","properties":{"reason":{"type":"string"},"choice":{"type":"string","enum":` + string(listed) +
		`}},"required":["reason","choice"],"additionalProperties":false}`)
}

// HasExtras reports whether the job asks a model for more than its prompt says.
func (j Job) HasExtras() bool { return j.Extras != "" || len(j.Choices) > 0 }

func promptRequest(ctx context.Context, tx *store.Tx, job Job) (inference.Request, error) {
	var extras Extras
	prompt, err := TurnPrompt(ctx, tx, job)
	if err == nil && job.Extras != "" {
		if extras, err = payloads.Load[Extras](ctx, tx, job.Extras); job.Turn > 1 && !job.Unbriefed {
			extras.Images = nil
		}
	}
	return extras.Request(job, prompt), err
}

// answersRequest reports whether the current turn is a model API's request, and not a prompt.
func (j Job) answersRequest() bool { return j.Request != nil && j.Turn == 1 }

// Plan returns the checked request of the job's current turn, or nil if any text answers it.
func (q *Queue) Plan(ctx context.Context, tx *store.Tx, job Job) (*engine.Plan, error) {
	if !job.answersRequest() && !job.HasExtras() {
		return nil, nil
	}
	request, err := LoadRequest(ctx, tx, job)
	if err != nil {
		return nil, err
	}
	return engine.Prepare(request, q.limits())
}

// Accept holds the free text with which an agent or a host has ended to the turn's request,
// and returns the answer to finish the attempt with. The engine has done the same for inference.
func (q *Queue) Accept(ctx context.Context, tx *store.Tx, job Job, text inference.Result) (inference.Result, error) {
	plan, err := q.Plan(ctx, tx, job)
	if plan == nil {
		return text, err
	}
	return plan.Accept(text)
}

// Answer returns the answer of a job that has succeeded.
func (q *Queue) Answer(ctx context.Context, tx *store.Tx, job Job) (inference.Result, error) {
	if err := job.CheckContent(); err != nil {
		return inference.Result{}, err
	}
	answer, err := payloads.Load[inference.Result](ctx, tx, job.Result.Hash)
	if err != nil || !job.Result.Unchecked {
		return answer, err
	}
	return q.Accept(ctx, tx, job, answer)
}
