package ops

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
)

func (o *Ops) storageOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "database_prune", Route: "POST /database/prune", Scopes: scopes(api.ScopeOwner), Effect: Destroys,
			Summary: "Delete the prompts, answers and tool output of old work, leaving the audit chain checkable",
		}, o.prune),
	}
}

func (o *Ops) prune(ctx context.Context, in struct{ Body api.PruneOptions }) (api.PruneReport, error) {
	// A mistyped year would otherwise delete everything, answers that callers are about to read included.
	if in.Body.Before.After(time.Now()) {
		return api.PruneReport{}, api.Errorf(api.CodeInvalidRequest,
			"%s is in the future; give a time that has passed", in.Body.Before.Format(time.RFC3339)).WithParam("before")
	}
	return o.deps.Pruner.Prune(ctx, in.Body, auth.Caller(ctx).ID)
}
