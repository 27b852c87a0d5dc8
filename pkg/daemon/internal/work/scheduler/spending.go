package scheduler

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger"
)

// holdBack takes out of a lane the lines that a reserve or a spent budget holds, and returns the balances of the rest.
func (s *Scheduler) holdBack(ctx context.Context, tx *store.Tx, profile *profiles.Profile, l *load) (map[string]ledger.Balance, error) {
	if !jobs.KindOf(l.execution).UsesCLI {
		return nil, nil
	}
	balances := map[string]ledger.Balance{}
	var free []jobs.Line
	for _, line := range l.waiting {
		balance, err := ledger.BalanceOf(ctx, tx, line.Principal)
		if err != nil {
			return nil, err
		}
		switch hold := s.holdOn(line, profile, balance, tx.Now); {
		case hold == nil:
			balances[line.Principal], free = balance, append(free, line)
		case line.CanWait():
			s.nextRelease = earliest(s.nextRelease, hold.ResumeAt)
		default:
			if err := s.turnAway(ctx, tx, line, balance.Refusal()); err != nil {
				return nil, err
			}
		}
	}
	l.waiting = free
	return balances, nil
}

// holdOn returns the spent budget or the reserve that a line waits for, if any.
func (s *Scheduler) holdOn(line jobs.Line, profile *profiles.Profile, balance ledger.Balance, now time.Time) *api.Pause {
	if refusal := balance.Refusal(); refusal != nil {
		return jobs.BudgetPause(refusal)
	}
	if line.Priority != jobs.PriorityNormal {
		return nil
	}
	return s.Gates.Reserve(profile, now)
}

// turnAway fails all the jobs of a line whose callers cannot wait.
func (s *Scheduler) turnAway(ctx context.Context, tx *store.Tx, line jobs.Line, refusal *api.Error) error {
	for {
		job, found, err := jobs.Next(ctx, tx, line, jobs.Obstacles{})
		if err != nil || !found {
			return err
		}
		if err := s.Queue.Withhold(ctx, tx, job, refusal); err != nil {
			return err
		}
	}
}

// spending counts a principal's attempts that ask a model.
func spending(all []*load, principal string) (running int64) {
	for _, l := range all {
		if jobs.KindOf(l.execution).UsesCLI {
			running += l.byPrincipal[principal]
		}
	}
	return running
}
