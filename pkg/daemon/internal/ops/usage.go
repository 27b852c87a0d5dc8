package ops

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger"
)

// usualReport is how far back a report on usage goes unless it is told.
const usualReport = 7 * 24 * time.Hour

func (o *Ops) usageOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "usage", Route: "GET /usage", Scopes: scopes(api.ScopeInfer, api.ScopeJobsRead, api.ScopeWorkflowsRead), Effect: Reads,
			Summary: "Show the requests and tokens that have been spent, and what is left of each budget",
		}, o.usage),
	}
}

func (o *Ops) usage(ctx context.Context, in api.UsageFilter) (api.UsageReport, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.UsageReport, error) {
		report, err := ledger.Report(ctx, tx, ownOnly(caller), cmp.Or(in.Since, tx.Now.Add(-usualReport)), cmp.Or(in.By, api.ByProfile))
		if err != nil {
			return report, err
		}
		tokens, _, err := auth.List(ctx, tx, 0, math.MaxInt32)
		for _, token := range tokens {
			if token.Budget != nil && token.RevokedAt.IsZero() && caller.Sees(token.ID) && err == nil {
				var balance ledger.Balance
				balance, err = ledger.BalanceOf(ctx, tx, token.ID)
				report.Budgets = append(report.Budgets, balance.TokenBudget)
			}
		}
		return report, err
	})
}

// takeTurn holds a request for new work to its token's rate.
func (o *Ops) takeTurn(ctx context.Context) error { return o.rates.Take(auth.Caller(ctx), time.Now()) }

// checkAllowance also refuses a caller who waits, and whose budget is spent, without storing a job.
// The scheduler has the last word on that, in the commit that starts the job.
func (o *Ops) checkAllowance(ctx context.Context, waits bool) error {
	if caller := auth.Caller(ctx); waits && caller.Limits.Budget != nil {
		balance, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (ledger.Balance, error) {
			return ledger.BalanceOf(ctx, tx, caller.ID)
		})
		if refusal := balance.Refusal(); refusal != nil {
			return refusal
		} else if err != nil {
			return err
		}
	}
	return o.takeTurn(ctx)
}

// describeReserve completes a profile's status.
func (o *Ops) describeReserve(status *api.ProfileStatus, profile *profiles.Profile, account api.ProviderStatus, now time.Time) {
	status.ReservePercent, status.Reserved = int(profile.Config.Reserve), o.deps.Gates.Reserve(profile, now)
	if status.ReservePercent > 0 && !slices.ContainsFunc(account.Windows, func(w api.UsageWindow) bool { return !w.ResetsAt.IsZero() }) {
		status.Warnings = append(slices.Clip(status.Warnings), profile.Config.Provider.Title()+" has reported no usage window, so the reserve holds nothing back until it does")
	}
}
