package ops

import (
	"cmp"
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// takeOverWait bounds the wait for an attempt to stop and a CLI to start, or for the CLI to end.
const takeOverWait = 2 * time.Minute

func (o *Ops) takeOverOperations() []Operation {
	execute := scopes(api.ScopeTerminalsExecute)
	return []Operation{
		define(Operation{
			Name: "job_take_over", Route: "POST /jobs/{id}/take-over", Scopes: execute, Effect: Starts,
			Summary: "Hold a job, and open its session in the CLI's own interface, in a terminal to attach to",
		}, o.takeOverJob),
		define(Operation{
			Name: "job_hand_back", Route: "DELETE /jobs/{id}/take-over", Scopes: execute, Effect: Destroys,
			Summary: "End a take-over's CLI, which gives the job back to the queue",
		}, o.handBackJob),
	}
}

func (o *Ops) takeOverJob(ctx context.Context, in Ref) (api.TakeOver, error) {
	job, err := o.changeTakeOver(ctx, in.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (_ jobs.Job, err error) {
		if _, err := o.deps.Fleet.Reach(job.Node); err != nil {
			return job, err
		}
		if job.TakeOver == nil && job.State.Ended() {
			job, err = o.reviveJob(ctx, tx, job)
		}
		if err != nil {
			return job, err
		}
		return o.deps.TakeOvers.Begin(ctx, tx, job, actor)
	}, func(job jobs.Job) bool { return job.TakeOver == nil || job.TakeOver.Open })
	switch {
	case err != nil:
		return api.TakeOver{}, err
	case job.TakeOver == nil:
		return api.TakeOver{}, cmp.Or(job.TakeOverError, api.Errorf(api.CodeWorkerFailed, "%s exited at once; try `firefly doctor`", job.Provider.Title()))
	case !job.TakeOver.Open:
		return api.TakeOver{}, api.Errorf(api.CodeUnavailable, "%s is held, and its session is not open yet; check its node, and attach again", job.ID)
	}
	return job.TakeOver.TakeOver, nil
}

func (o *Ops) handBackJob(ctx context.Context, in Ref) (none, error) {
	job, err := o.changeTakeOver(ctx, in.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job, _ string) (jobs.Job, error) {
		if job.TakeOver == nil {
			return job, nil
		}
		ending := *job.TakeOver
		ending.Ending = true
		return o.deps.Queue.EditTakeOver(ctx, tx, job, func(d *jobs.Detail) { d.TakeOver = &ending })
	}, func(job jobs.Job) bool {
		return job.TakeOver == nil || o.deps.Fleet.Link(job.Node).State == api.NodeDisconnected
	})
	if err == nil && job.TakeOver != nil {
		err = api.Errorf(api.CodeUnavailable, "the CLI of %s has not ended yet; it will once the node %s answers", job.ID, job.Node)
	}
	return none{}, err
}

// changeTakeOver makes a change, and returns the job once that has taken effect, or the wait is over.
func (o *Ops) changeTakeOver(ctx context.Context, ref string, change jobControl, done func(jobs.Job) bool) (jobs.Job, error) {
	caller := auth.Caller(ctx)
	job, err := store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) {
		job, err := findJob(ctx, tx, caller, ref, mayEnter)
		if err != nil {
			return job, err
		}
		return change(ctx, tx, job, caller.ID)
	})
	if err != nil {
		return job, err
	}
	return o.awaitJob(ctx, job.ID, takeOverWait, done)
}
