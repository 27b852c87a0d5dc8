package ops

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/attention"
)

func (o *Ops) attentionOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "attention_list", Route: "GET /attention", Effect: Reads,
			Scopes:  scopes(api.ScopeJobsRead, api.ScopeJobsApprove, api.ScopeWorkflowsRead, api.ScopeAgentsRead),
			Summary: "List what waits for a person, newest first, each with the command that deals with it",
		}, o.listAttention),
		define(Operation{
			Name: "attention_dismiss", Route: "DELETE /attention/{id}", Effect: Destroys,
			Scopes:  scopes(api.ScopeJobsControl, api.ScopeWorkflowsRun, api.ScopeAgentsStop),
			Summary: "Take an item off that list, leaving its work as it is",
		}, o.dismissAttention),
		define(Operation{
			Name: "notify_test", Route: "POST /notify/test", Scopes: scopes(api.ScopeOwner), Effect: Starts,
			Summary: "Send a test notification to each receiver in the config",
		}, o.testReceivers),
	}
}

func (o *Ops) listAttention(ctx context.Context, page api.Page) (api.List[api.AttentionItem], error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.AttentionItem], error) {
		return currentPage(ctx, tx, page, func(before int64, limit int) ([]api.AttentionItem, int64, error) {
			return attention.List(ctx, tx, caller, before, limit)
		})
	})
}

func (o *Ops) dismissAttention(ctx context.Context, in Ref) (api.AttentionItem, error) {
	caller := auth.Caller(ctx)
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.AttentionItem, error) {
		return o.deps.Attention.Dismiss(ctx, tx, caller, in.ID)
	})
}

func (o *Ops) testReceivers(ctx context.Context, _ none) (api.List[api.ReceiverTest], error) {
	results, err := o.deps.Notifier.Test(ctx)
	return listOf(results, 0), err
}
