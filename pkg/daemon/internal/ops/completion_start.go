package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/gates"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/inferwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// gistBytes bounds the prompt of an inference job, whose messages are stored whole elsewhere.
const gistBytes = 2000

// CompletionRequest asks for a job that answers a conversation.
type CompletionRequest struct {
	// Model is the name that the caller used.
	Model   string
	Request inference.Request
	Bridge  api.BridgeOptions
	// Format names the model API, such as "chat".
	Format string
	// Choice counts the earlier jobs of a request that asks for several answers.
	Choice int
	// Live is set if the caller streams.
	Live bool
	// IdempotencyKey is bound to Body, the request exactly as it was sent.
	IdempotencyKey string
	Body           []byte
	// SDKRetry is set if the request is marked as an automatic retry.
	SDKRetry bool
	// Retain lets the caller fetch the completion later, and Echo is kept for that.
	Retain bool
	Echo   json.RawMessage
}

// StartCompletion admits a request of a model API. The caller must close the result.
func (o *Ops) StartCompletion(ctx context.Context, request CompletionRequest) (*Waiter, error) {
	caller := auth.Caller(ctx)
	request.Bridge.Execution = cmp.Or(request.Bridge.Execution, api.ExecutionInference)
	if err := requireFor(caller, request.Bridge.Execution, api.ScopeJobsSubmit); err != nil {
		return nil, err
	}
	if jobs.KindOf(request.Bridge.Execution).HasEffects && request.SDKRetry && request.IdempotencyKey == "" {
		return nil, api.Errorf(api.CodeInvalidRequest, "this is an SDK's automatic retry of %s work, which may already have run; "+
			"send an %s, or turn the SDK's retries off", request.Bridge.Execution, api.HeaderIdempotencyKey)
	}
	operation := request.Format
	if request.Choice > 0 {
		operation += "/" + strconv.Itoa(request.Choice)
	}
	key, err := idempotency.NewKey(caller.ID, operation, request.IdempotencyKey, request.Body)
	if err != nil {
		return nil, err
	}
	if job, repeated, err := o.earlierJob(ctx, key); err != nil {
		return nil, err
	} else if repeated {
		return o.join(ctx, job, nil, false), nil
	}
	if err := o.checkAllowance(ctx, !request.Bridge.Background); err != nil {
		return nil, err
	}
	model, err := o.resolveModel(ctx, request.Model)
	if err != nil {
		return nil, err
	}
	if inference.HasPDF(request.Request.Messages) {
		if err := o.checkPDF(caller, model.Profile, request.Bridge.Execution); err != nil {
			return nil, err
		}
	}
	return o.admitCompletion(ctx, key, model.Profile, request.on(model))
}

// on fills in what the model and its profile decide.
func (r CompletionRequest) on(model profiles.Model) CompletionRequest {
	r.Model, r.Request.Model = model.ID, model.Upstream
	if !model.LimitsLength {
		r.Request.MaxTokens = 0
	}
	r.Bridge.Stream = cmp.Or(r.Bridge.Stream, model.Profile.Config.Stream)
	if r.Live = r.Live && r.Bridge.Stream != config.StreamBuffered; r.Live && r.Bridge.Stream == config.StreamEager && r.Request.Format != nil {
		format := *r.Request.Format
		format.Eager, r.Request.Format = true, &format
	}
	return r
}

func (o *Ops) admitCompletion(ctx context.Context, key idempotency.Key, profile *profiles.Profile, request CompletionRequest) (*Waiter, error) {
	bridge := request.Bridge
	plan, err := engine.Prepare(request.Request, o.Limits())
	if err != nil {
		return nil, err
	}
	prompt, err := promptOf(request, plan)
	if err != nil {
		return nil, err
	}
	draftJob := o.draftAwaitedJob
	if bridge.Background {
		draftJob = o.draftJob
	}
	draft, err := draftJob(ctx, profile, api.SubmitJob{Execution: bridge.Execution, Place: api.Place{Workspace: bridge.Workspace}})
	if err != nil {
		return nil, err
	}
	var record inferwork.Record
	if draft.Omitted != "" {
		prompt, request.Retain = "", false
	} else if record, err = inferwork.NewRecord(request.Request, request.Echo); err != nil {
		return nil, err
	}
	draft.Model, draft.Foreground, draft.Request = request.Request.Model, !bridge.Background, record.Locate(request.Model, request.Retain)
	draft.Request.LimitsLength = request.Request.MaxTokens > 0
	if fallback, err := o.deps.Profiles.Get(draft.Fallback); err == nil && !fallback.Config.Provider.Describe().ReadsPDF && inference.HasPDF(request.Request.Messages) {
		draft.Fallback = ""
	}

	if draft.Foreground {
		draft.Priority = jobs.PriorityLive
	}
	if draft.Foreground && !draft.Kind().HasEffects {
		o.deps.Backends.Expect(ctx, profile)
	}
	// The feed is joined first, since the job may start in the commit that admits it.
	completion := o.join(ctx, draft, plan, request.Live)
	if draft.Omitted != "" {
		completion.feed.Carry(request.Request)
	}
	job, err := o.admit(ctx, key, draft, prompt, func(ctx context.Context, tx *store.Tx, job jobs.Job) error {
		// An agent job would wait at a closed gate, and its caller with it.
		if job.Foreground && job.Kind().RunsOnNode {
			if err := gates.Check(ctx, tx, profile, job.Model); err != nil {
				return err
			}
		}
		return record.Store(ctx, tx, job, request.Format)
	})
	if err == nil && job.ID == draft.ID {
		completion.job = job
		return completion, nil
	}
	o.deps.Feeds.Leave(draft.ID)
	if err != nil {
		return nil, err
	}
	return o.join(ctx, job, nil, false), nil
}

// promptOf is the whole request for an agent or a host, and for inference its gist.
func promptOf(request CompletionRequest, plan *engine.Plan) (string, error) {
	kind := jobs.KindOf(request.Bridge.Execution)
	if !kind.HasEffects {
		return gist(request.Request.Messages), nil
	}
	prompt, images := plan.Prompt()
	if len(images) > 0 && !kind.TakesImages {
		return "", api.Errorf(api.CodeUnsupportedParameter,
			"an agent job takes no images; put the file in its workspace and name it, or use inference").WithParam("messages")
	}
	return prompt, nil
}

// gist is the beginning of the last thing that the user wrote.
func gist(messages []inference.Message) string {
	for _, message := range slices.Backward(messages) {
		for _, part := range slices.Backward(message.Parts) {
			if message.Role == inference.RoleUser && part.Text != "" {
				return clip.Marked(part.Text, gistBytes)
			}
		}
	}
	return ""
}
