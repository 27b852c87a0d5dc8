package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// An approver answers for any principal's job, since whoever submits work is seldom the one to
// oversee it. It learns nothing of that job but the request.
func (o *Ops) approvalOperations() []Operation {
	approve := scopes(api.ScopeJobsApprove)
	return []Operation{
		define(Operation{
			Name: "job_approval", Route: "GET /jobs/{id}/approval", Scopes: approve, Effect: Reads,
			Summary: "Show the request that a job's agent waits on",
		}, o.getApproval),
		define(Operation{
			Name: "job_approve", Route: "POST /jobs/{id}/approve", Scopes: approve, Effect: Starts,
			Summary: "Let a job's agent do what it has asked",
		}, o.approve),
		define(Operation{
			Name: "job_deny", Route: "POST /jobs/{id}/deny", Scopes: approve, Effect: Starts,
			Summary: "Refuse what a job's agent has asked; the agent goes on without it",
		}, o.deny),
	}
}

func findOverseenJob(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string) (jobs.Job, error) {
	job, err := jobs.Find(ctx, tx, "", ref)
	if err != nil {
		return job, err
	}
	return job, cmp.Or(caller.RequireProfile(job.Profile), caller.RequireNode(job.Node))
}

func (o *Ops) getApproval(ctx context.Context, in Ref) (api.Approval, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Approval, error) {
		job, err := findOverseenJob(ctx, tx, caller, in.ID)
		if err := cmp.Or(err, jobs.RequireApproval(job, time.Now())); err != nil {
			return api.Approval{}, err
		}
		return jobs.ViewApproval(ctx, tx, job)
	})
}

type approveInput struct {
	Ref
	Body api.ApproveRequest
}

func (o *Ops) approve(ctx context.Context, in approveInput) (api.Approval, error) {
	return o.decide(ctx, in.ID, jobs.Decision{ApprovalID: in.Body.ApprovalID, Allow: true, ForJob: in.Body.ForJob})
}

type denyInput struct {
	Ref
	Body api.DenyRequest
}

func (o *Ops) deny(ctx context.Context, in denyInput) (api.Approval, error) {
	return o.decide(ctx, in.ID, jobs.Decision{ApprovalID: in.Body.ApprovalID, Reason: strings.TrimSpace(in.Body.Reason)})
}

func (o *Ops) decide(ctx context.Context, ref string, decision jobs.Decision) (api.Approval, error) {
	caller := auth.Caller(ctx)
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Approval, error) {
		job, err := findOverseenJob(ctx, tx, caller, ref)
		if err != nil {
			return api.Approval{}, err
		}
		return o.deps.Queue.Decide(ctx, tx, job, caller.ID, decision)
	})
}
