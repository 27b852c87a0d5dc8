package ledger

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger/internal/db"
)

// firstShare is how many requests are taken to fit a budget while none has shown what it costs.
const firstShare = 10

// Balance is a token's budget in the present period. The zero value is that of a principal with no budget.
type Balance struct {
	api.TokenBudget
	// usual is what one of its requests costs.
	usual int64
}

// BalanceOf returns a principal's balance as it is now.
func BalanceOf(ctx context.Context, tx *store.Tx, principal string) (Balance, error) {
	token, err := auth.TokenOf(ctx, tx, principal)
	if err != nil || token.Budget == nil {
		return Balance{}, err
	}
	start, end := periodAround(tx.Now.Local(), token.Budget.Per)
	sums, err := db.New(tx).GetBalance(ctx, db.GetBalanceParams{Principal: principal, Since: store.Stamp(start)})
	return Balance{
		TokenBudget: api.TokenBudget{Token: token.Name, Budget: *token.Budget, Spent: sums.Spent, ResetsAt: end.UTC()},
		usual:       cmp.Or(sums.Usual, max(token.Budget.Amount/firstShare, 1)),
	}, err
}

func periodAround(now time.Time, period api.Period) (start, end time.Time) {
	day, days := now.Day(), 1
	switch period {
	case api.PerDay:
	case api.PerWeek:
		day, days = day-(int(now.Weekday())+6)%7, 7
	default:
		return hourOf(now), hourOf(now).Add(time.Hour)
	}
	midnight := func(day int) time.Time {
		at := time.Date(now.Year(), now.Month(), day, 0, 0, 0, 0, now.Location())
		if at.Hour() == 23 { // the clocks have left midnight out
			return at.Add(time.Hour)
		}
		return at
	}
	return midnight(day), midnight(day + days)
}

// Refusal is nil until the budget is spent.
func (b Balance) Refusal() *api.Error {
	if b.Budget.Amount == 0 || b.Spent < b.Budget.Amount {
		return nil
	}
	refusal := api.Errorf(api.CodeBudgetExceeded, "the token %q has used %d tokens of the %d that it may in this %s; wait for the next, or have the owner run: firefly token update %[1]s --budget AMOUNT",
		b.Token, b.Spent, b.Budget.Amount, b.Budget.Per)
	refusal.RetryAt = b.ResetsAt
	return refusal
}

// HasRoom reports whether a request may start, once the usual cost is set aside for each of those that run.
func (b Balance) HasRoom(running int64) bool {
	return b.Budget.Amount == 0 || b.Spent+running*b.usual < b.Budget.Amount
}

// Surcharge is what to add for a request that has reported only so much, so that cutting requests off evades no budget.
func (b Balance) Surcharge(reported int64) int64 { return max(b.usual-reported, 0) }
