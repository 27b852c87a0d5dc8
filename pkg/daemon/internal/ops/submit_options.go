package ops

import (
	"cmp"
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/engine"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// applyOptions gives a draft what its submitter chose for the CLI and the model. It returns
// what is to be stored with the job's admission, which may be nil.
func (o *Ops) applyOptions(draft *jobs.Job, request api.SubmitJob) (record func(context.Context, *store.Tx, jobs.Job) error, _ error) {
	var extras jobs.Extras
	if request.Images != nil {
		extras.Images = *request.Images
	}
	if request.Schema != nil {
		extras.Schema = *request.Schema
	}
	model, hasExtras := strings.TrimSpace(request.Model), len(extras.Images) > 0 || extras.Schema != nil
	switch kind := draft.Kind(); {
	case !kind.UsesCLI && (model != "" || request.Effort != "" || request.Budget > 0 || hasExtras):
		return nil, api.Errorf(api.CodeInvalidRequest,
			`a host uses its own model, so it takes no model, effort, budget, image or schema; leave that out, or set the execution to "agent"`).WithParam("execution")
	case !kind.RunsOnNode && request.Approvals != "":
		return nil, api.Errorf(api.CodeInvalidRequest, `only an agent job asks for approval; leave that out, or set the execution to "agent"`).WithParam("approvals")
	case model != "" && !profiles.IsModelName(model):
		return nil, api.Errorf(api.CodeInvalidRequest, "%.80q cannot be a model's name; give the provider's own, or leave it out", model).WithParam("model")
	}
	draft.Model, draft.Effort, draft.Approvals, draft.Budget = cmp.Or(model, draft.Model), request.Effort, request.Approvals, request.Budget
	if _, err := engine.Prepare(extras.Request(*draft, request.Prompt), o.Limits()); err != nil || !hasExtras {
		return nil, err
	}
	payload, err := payloads.Of(extras)
	draft.Extras = payload.Hash
	return func(ctx context.Context, tx *store.Tx, job jobs.Job) error {
		detail := map[string]any{"images": len(extras.Images), "schema": extras.Schema != nil}
		_, err := audit.Append(ctx, tx, audit.Entry{Kind: "job.extras", Actor: job.Principal, JobID: job.ID, Detail: detail, Payload: payload})
		return err
	}, err
}
