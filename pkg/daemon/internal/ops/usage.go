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
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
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

// checkAllowance also refuses a caller who waits, and whose budget is still spent, before it costs a write.
// Other callers are spared this read of the ledger, since the scheduler makes its own.
func (o *Ops) checkAllowance(ctx context.Context, waits bool) error {
	if _, overdrawn := o.overdrawn.Load(auth.Caller(ctx).ID); overdrawn && waits {
		if err := o.deps.Store.Read(ctx, o.checkBudget); err != nil {
			return err
		}
	}
	return o.takeTurn(ctx)
}

// checkAdmitted refuses a live request whose job has not started and whose budget is spent, so that no job is stored.
func (o *Ops) checkAdmitted(ctx context.Context, tx *store.Tx, job jobs.Job) error {
	if !job.Foreground || auth.Caller(ctx).Limits.Budget == nil {
		return nil
	}
	if job, err := jobs.Get(ctx, tx, job.ID); err != nil || job.State.Live() {
		return err
	}
	return o.checkBudget(ctx, tx)
}

func (o *Ops) checkBudget(ctx context.Context, tx *store.Tx) error {
	caller := auth.Caller(ctx).ID
	balance, err := ledger.BalanceOf(ctx, tx, caller)
	if refusal := balance.Refusal(); refusal != nil {
		o.overdrawn.Store(caller, true)
		return refusal
	}
	o.overdrawn.Delete(caller)
	return err
}

// describeReserve completes a profile's status.
func (o *Ops) describeReserve(status *api.ProfileStatus, profile *profiles.Profile, account api.ProviderStatus, now time.Time) {
	status.ReservePercent, status.Reserved = int(profile.Config.Reserve), o.deps.Gates.Reserve(profile, now)
	if status.ReservePercent > 0 && !slices.ContainsFunc(account.Windows, func(w api.UsageWindow) bool { return !w.ResetsAt.IsZero() }) {
		status.Warnings = append(slices.Clip(status.Warnings), profile.Config.Provider.Title()+" has reported no usage window, so the reserve holds nothing back until it does")
	}
}
