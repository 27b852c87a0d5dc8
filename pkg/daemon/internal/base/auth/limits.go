package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth/internal/db"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
)

// TokenOf returns the token that a principal is, or the zero value for one such as the owner.
func TokenOf(ctx context.Context, tx *store.Tx, principal string) (api.Token, error) {
	if !strings.HasPrefix(principal, tokenKind+"_") {
		return api.Token{}, nil
	}
	row, err := db.New(tx).GetToken(ctx, principal)
	if err != nil {
		return api.Token{}, fmt.Errorf("read the token %s: %w", principal, err)
	}
	return publicToken(row)
}

// NameOf returns what the owner calls a principal.
func NameOf(ctx context.Context, tx *store.Tx, principal string) (string, error) {
	token, err := TokenOf(ctx, tx, principal)
	return cmp.Or(token.Name, principal), err
}

// overlay returns limits with those changed that a request names.
func overlay(limits, changes api.TokenLimits) (api.TokenLimits, error) {
	limits.Budget, limits.Rate = cmp.Or(changes.Budget, limits.Budget), cmp.Or(changes.Rate, limits.Rate)
	if limits.Budget != nil && limits.Budget.Amount == 0 {
		limits.Budget = nil
	}
	if limits.Rate != nil && limits.Rate.Amount == 0 {
		limits.Rate = nil
	}
	switch {
	case limits.Budget != nil && !slices.Contains([]api.Period{api.PerHour, api.PerDay, api.PerWeek}, limits.Budget.Per):
		return limits, api.Errorf(api.CodeInvalidRequest, "a budget is for each hour, day or week; name one of those, as in 2M/day").WithParam("budget")
	case limits.Rate != nil && periods[limits.Rate.Per] == 0:
		return limits, api.Errorf(api.CodeInvalidRequest, "a rate needs its period, as in 60/minute").WithParam("rate")
	}
	return limits, nil
}

// Update changes a token's limits.
func Update(ctx context.Context, tx *store.Tx, token api.Token, changes api.TokenLimits) (api.Token, error) {
	if why := lapsed(token, tx.Now); why != "" {
		return token, api.Errorf(api.CodeInvalidState, "the token %q %s, so it cannot be changed; create another", token.Name, why)
	}
	var granted authority
	row, err := db.New(tx).GetToken(ctx, token.ID)
	if err := cmp.Or(err, json.Unmarshal([]byte(row.Authority), &granted)); err != nil {
		return token, err
	}
	if granted.AsOwner {
		return token, api.Errorf(api.CodeInvalidState, "the token %q is a console's sign-in, whose work is the owner's own; create a token to set limits on", token.Name)
	}
	if granted.TokenLimits, err = overlay(granted.TokenLimits, changes); err != nil {
		return token, err
	}
	stored, err := json.Marshal(granted)
	token.TokenLimits = granted.TokenLimits
	return token, cmp.Or(err, db.New(tx).SetTokenAuthority(ctx, db.SetTokenAuthorityParams{ID: token.ID, Authority: string(stored)}))
}

var periods = map[api.Period]time.Duration{
	api.PerSecond: time.Second, api.PerMinute: time.Minute, api.PerHour: time.Hour, api.PerDay: 24 * time.Hour, api.PerWeek: 7 * 24 * time.Hour,
}

// Rates holds tokens to their rates. It forgets at a restart. The zero value is ready, and safe for concurrent use.
type Rates struct {
	mu      sync.Mutex
	byToken map[string]rateOfToken
}

type rateOfToken struct {
	api.Allowance
	*rate.Limiter
}

// Take counts a request, or refuses it. A token may use a whole period's requests at once, and then regains them evenly.
func (r *Rates) Take(p Principal, now time.Time) error {
	allowed := p.Limits.Rate
	if allowed == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known := r.byToken[p.ID]
	if known.Allowance != *allowed {
		if r.byToken == nil {
			r.byToken = map[string]rateOfToken{}
		}
		known = rateOfToken{*allowed, rate.NewLimiter(rate.Limit(float64(allowed.Amount)/periods[allowed.Per].Seconds()), int(allowed.Amount))}
		r.byToken[p.ID] = known
	}
	turn := known.ReserveN(now, 1)
	wait := turn.DelayFrom(now)
	if wait == 0 {
		return nil
	}
	turn.CancelAt(now)
	refusal := api.Errorf(api.CodeRateExceeded, "this token may make %d requests in a %s; slow down, or have the owner raise its rate", allowed.Amount, allowed.Per)
	refusal.RetryAt = now.Add(wait).UTC()
	return refusal
}
