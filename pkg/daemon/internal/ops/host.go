package ops

import (
	"context"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/leases"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/hostwork"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

func (o *Ops) hostOperations() []Operation {
	submit := scopes(api.ScopeJobsSubmit)
	return []Operation{
		define(Operation{
			Name: "host_list", Route: "GET /host/jobs", Scopes: submit, Effect: Reads, Tool: true,
			Summary: "List the work for this conversation: the jobs that it holds, then the queued ones, newest first",
		}, o.listHostWork),
		define(Operation{
			Name: "host_claim", Route: "POST /host/jobs/{id}/claim", Scopes: submit, Effect: Sets, Tool: true,
			Summary: "Take a queued host job to do yourself; gives its prompt, and a receipt for the other host calls",
		}, o.claimHostWork),
		define(Operation{
			Name: "host_progress", Route: "POST /host/jobs/{id}/progress", Scopes: submit, Effect: Starts, Tool: true,
			Summary: "Report progress on a claimed job; if the reply says stop, stop and acknowledge",
		}, func(ctx context.Context, in hostInput[api.HostProgress]) (api.HostStatus, error) {
			return o.deps.Hosts.Progress(ctx, in.receipt(ctx, in.Body.HostReceipt), in.Body.Text)
		}),
		define(Operation{
			Name: "host_complete", Route: "POST /host/jobs/{id}/complete", Scopes: submit, Effect: Sets, Tool: true,
			Summary: "End a claimed job with your answer, or with why you could not do it",
		}, o.completeHostWork),
		define(Operation{
			Name: "host_acknowledge", Route: "POST /host/jobs/{id}/acknowledge", Scopes: submit, Effect: Sets, Tool: true,
			Summary: "Confirm that you have stopped working on a claimed job that was canceled, paused or is past its deadline",
		}, func(ctx context.Context, in hostInput[api.HostReceipt]) (api.HostStatus, error) {
			return o.deps.Hosts.Acknowledge(ctx, in.receipt(ctx, in.Body))
		}),
	}
}

// connectedHost refuses any caller but firefly mcp. Only its lease can tell
// that a host has gone, and only it is known to be the owner's own conversation,
// which is why it may see host work whoever submitted that.
func connectedHost(ctx context.Context) (hostwork.Host, error) {
	lease, ok := leases.FromContext(ctx)
	if !ok {
		return hostwork.Host{}, api.Errorf(api.CodeForbidden, "host work is only for a conversation that is connected through `firefly mcp`")
	}
	return hostwork.Host{Lease: lease, Principal: auth.Caller(ctx).ID}, nil
}

func (o *Ops) listHostWork(ctx context.Context, in api.Page) (list api.List[api.Job], _ error) {
	caller := auth.Caller(ctx)
	host, err := connectedHost(ctx)
	if err != nil {
		return list, err
	}
	filter := jobs.Filter{State: api.JobQueued, Executions: []api.Execution{api.ExecutionHost}}
	if filter.Before, filter.Limit, err = readPage(in); err != nil {
		return list, err
	}
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (_ api.List[api.Job], err error) {
		var held []jobs.Job
		if filter.Before == 0 {
			if held, err = hostwork.Claimed(ctx, tx, host); err != nil {
				return list, err
			}
		}
		queued, next, err := jobs.List(ctx, tx, filter)
		list = listOf[api.Job](nil, next)
		for _, job := range append(held, queued...) {
			if mayRun(caller, job) == nil {
				list.Data = append(list.Data, job.Summary())
			}
		}
		return list, err
	})
}

func (o *Ops) claimHostWork(ctx context.Context, in Ref) (api.HostClaim, error) {
	host, err := connectedHost(ctx)
	if err != nil {
		return api.HostClaim{}, err
	}
	job, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		return jobs.Find(ctx, tx, "", in.ID)
	})
	switch {
	case err != nil:
		return api.HostClaim{}, err
	case job.Kind().IsScheduled():
		return api.HostClaim{}, api.Errorf(api.CodeNotFound, "there is no host job %q; list the pending work again", in.ID)
	}
	if err := mayRun(auth.Caller(ctx), job); err != nil {
		return api.HostClaim{}, err
	}
	return o.deps.Hosts.Claim(ctx, host, job.ID)
}

// hostInput is the input of an operation on a claimed job.
type hostInput[B any] struct {
	ID   string `path:"id" json:"id" doc:"The job_id of the claim."`
	Body B
}

func (in hostInput[B]) receipt(ctx context.Context, shown api.HostReceipt) hostwork.Receipt {
	return hostwork.Receipt{JobID: strings.TrimSpace(in.ID), Secret: strings.TrimSpace(shown.Receipt), Actor: auth.Caller(ctx).ID}
}

func (o *Ops) completeHostWork(ctx context.Context, in hostInput[api.HostCompletion]) (api.HostStatus, error) {
	receipt := in.receipt(ctx, in.Body.HostReceipt)
	switch {
	case (in.Body.Text == "") == (in.Body.Error == ""):
		return api.HostStatus{}, api.Errorf(api.CodeInvalidRequest, "give either text, the answer, or error, why there is none").WithParam("text")
	case in.Body.Error != "":
		return o.deps.Hosts.Fail(ctx, receipt, in.Body.Error)
	}
	return o.deps.Hosts.Complete(ctx, receipt, in.Body.Text)
}
