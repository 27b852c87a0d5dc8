package scheduler

import (
	"cmp"
	"context"
	"fmt"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/ledger"
)

// Explain says what a queued job waits for. It is nil for any other job.
func (s *Scheduler) Explain(ctx context.Context, tx *store.Tx, job jobs.Job) (*api.Pause, error) {
	if job.State != api.JobQueued {
		return nil, nil
	}
	waits := func(reason api.PauseReason, format string, args ...any) (*api.Pause, error) {
		return &api.Pause{Reason: reason, Message: fmt.Sprintf(format, args...)}, nil
	}
	switch state, err := State(ctx, tx); {
	case err != nil:
		return nil, err
	case state.Paused:
		return waits(api.WaitScheduler, "the scheduler is paused; go on with: firefly scheduler resume")
	case !job.Kind().IsScheduled():
		return waits(api.WaitHost, "no connected conversation has claimed it")
	case s.Fleet.Link(job.Line().Node).IsDown():
		return waits(api.WaitNode, "the node %s is not connected; see `firefly node list`, or move the job with `firefly job retry --node`", job.Node)
	}
	if job.Kind().UsesCLI {
		if hold, err := s.explainAccount(ctx, tx, job); hold != nil || err != nil {
			return hold, err
		}
	}
	profile, _ := s.Profile(job.Profile)
	switch other, err := jobs.Occupant(ctx, tx, job); {
	case err != nil:
		return nil, err
	case other.TakeOver != nil:
		return waits(api.WaitWorkspace, "%s is taken over in its workspace", other.ID)
	case other.ID != "" && (!job.Kind().UsesCLI || !profile.Config.SharedWorkspace):
		return waits(api.WaitWorkspace, "%s is at work in its workspace", other.ID)
	}
	return waits(api.WaitSlot, "it starts when its profile has a free slot on %s, and the jobs before it have started", cmp.Or(job.Node, api.LocalNode))
}

func (s *Scheduler) explainAccount(ctx context.Context, tx *store.Tx, job jobs.Job) (*api.Pause, error) {
	profile, gone := s.Profile(job.Profile)
	if gone != nil {
		return &api.Pause{Reason: api.PauseNotInstalled, Message: gone.Error()}, nil //nolint:nilerr // that is the answer
	}
	if held, err := holding(ctx, tx, profile, job.Line().Node, job.Model); err != nil {
		return nil, err
	} else if len(held) > 0 {
		return &held[0].Pause, nil
	}
	balance, err := ledger.BalanceOf(ctx, tx, job.Principal)
	if hold := s.holdOn(job.Line(), profile, balance, tx.Now); hold != nil || err != nil {
		return hold, err
	}
	counts, err := jobs.ActiveCounts(ctx, tx)
	if !balance.HasRoom(spending(loads(counts), job.Principal)) {
		return &api.Pause{Reason: api.PauseBudget, Message: "what is left of its token's budget is set aside for the work that is running"}, err
	}
	return nil, err
}
