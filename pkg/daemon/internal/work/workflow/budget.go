package workflow

import (
	"context"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// Charge is the [jobs.SharedBudget] of runs.
func Charge(ctx context.Context, tx *store.Tx, job jobs.Job, spent api.Usage) (*api.Error, error) {
	run, err := Get(ctx, tx, job.Workflow)
	if err == nil && spent != (api.Usage{}) {
		run.Usage = run.Usage.Add(spent)
		err = put(ctx, tx, run)
	}
	return run.overdrawn(), err
}

func (r Run) overdrawn() *api.Error {
	if r.Budget == 0 || r.Usage.Total() < r.Budget {
		return nil
	}
	return api.Errorf(api.CodeBudgetExceeded, "the run has used %d tokens, and its budget is %d; raise that with: firefly workflow resume %s --budget AMOUNT",
		r.Usage.Total(), r.Budget, r.ID)
}

// SetBudget changes a run's budget, and resumes the jobs that the old one has paused.
func (r *Runner) SetBudget(ctx context.Context, tx *store.Tx, run Run, actor string, budget int64) (Run, error) {
	if run.Budget = budget; run.overdrawn() != nil {
		return run, api.Errorf(api.CodeInvalidRequest, "%s has used %d tokens already; give it a budget above that", run.ID, run.Usage.Total()).WithParam("budget")
	}
	return r.commit(ctx, tx, run, "workflow.budget", actor, r.Queue.Resume, func(row Row) bool { return row.Pause != nil && row.Pause.Reason == api.PauseBudget })
}
