package ops

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

func (o *Ops) jobOperations() []Operation {
	control := scopes(api.ScopeJobsControl)
	return []Operation{
		define(Operation{
			Name: "job_submit", Route: "POST /jobs", Status: http.StatusAccepted, Scopes: scopes(api.ScopeJobsSubmit, api.ScopeInfer), Effect: Starts, Tool: true,
			Summary: "Queue a job, which runs in the background and outlives its submitter",
		}, o.submitJob),
		define(Operation{
			Name: "job_list", Route: "GET /jobs", Scopes: jobReaders(), Effect: Reads, Tool: true,
			Summary: "List jobs, newest first",
		}, o.listJobs),
		define(Operation{
			Name: "job_get", Route: "GET /jobs/{id}", Scopes: jobReaders(), Effect: Reads, Tool: true,
			Summary: "Show a job, with its result once it has one",
		}, o.getJob),
		define(Operation{
			Name: "job_wait", Route: "GET /jobs/{id}/wait", Scopes: jobReaders(), Effect: Reads, Tool: true,
			Summary: "Wait until a job has ended or needs a person, or until the timeout, and show it",
		}, o.waitJob),
		define(Operation{
			Name: "job_attempts", Route: "GET /jobs/{id}/attempts", Scopes: jobReaders(), Effect: Reads, Tool: true,
			Summary: "List a job's attempts, oldest first",
		}, o.listAttempts),
		define(Operation{
			Name: "job_send", Route: "POST /jobs/{id}/messages", Status: http.StatusAccepted, Scopes: scopes(api.ScopeJobsSubmit), Effect: Starts, Tool: true,
			Summary: "Send a follow-up, which runs in the job's session after the turns before it",
		}, o.sendMessage),
		define(Operation{
			Name: "job_pause", Route: "POST /jobs/{id}/pause", Scopes: control, Effect: Sets, Tool: true,
			Summary: "Stop a job, keeping its session, until it is resumed",
		}, o.controlJob(o.deps.Queue.Pause, mayAlways)),
		define(Operation{
			Name: "job_resume", Route: "POST /jobs/{id}/resume", Scopes: control, Effect: Starts, Tool: true,
			Summary: "Continue a paused, failed, timed-out or interrupted job, in its session; also needs jobs:submit, or infer for a completion",
		}, o.resumeJob),
		define(Operation{
			Name: "job_retry", Route: "POST /jobs/{id}/retry", Scopes: control, Effect: Starts, Tool: true,
			Summary: "Run a job's latest turn again in a new session, on its own profile and node or on others, undoing nothing; also needs jobs:submit, or infer for a completion",
		}, o.retryJob),
		define(Operation{
			Name: "job_cancel", Route: "POST /jobs/{id}/cancel", Scopes: scopes(api.ScopeJobsControl, api.ScopeInfer), Effect: Destroys, Tool: true,
			Summary: "End a job, and every process that it started",
		}, sole(o, toCancel.job, o.controlJob(o.cancelJob, mayCancel))),
	}
}

// findJob returns one of the caller's jobs, if the rule allows. Another's does not exist.
func findJob(ctx context.Context, tx *store.Tx, caller auth.Principal, ref string, rule jobRule) (jobs.Job, error) {
	job, err := jobs.Find(ctx, tx, ownOnly(caller), ref)
	if err != nil {
		return jobs.Job{}, err
	}
	return job, rule(caller, job)
}

// readJob runs read on a job that the caller may read.
func readJob[T any](ctx context.Context, o *Ops, ref string, read func(context.Context, *store.Tx, jobs.Job) (T, error)) (T, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (none T, _ error) {
		job, err := findJob(ctx, tx, caller, ref, mayRead)
		if err != nil {
			return none, err
		}
		return read(ctx, tx, job)
	})
}

// viewJob is the job's public form, with what it waits for.
func (o *Ops) viewJob(ctx context.Context, tx *store.Tx, job jobs.Job) (api.Job, error) {
	view, err := jobs.View(ctx, tx, job)
	if err == nil {
		err = o.explain(ctx, tx, job, &view)
	}
	return view, err
}

// explain adds to a job's public form what its record does not have.
func (o *Ops) explain(ctx context.Context, tx *store.Tx, job jobs.Job, view *api.Job) (err error) {
	if job.State.Live() {
		view.LastSeen = o.deps.Fleet.Link(job.Line().Node).LastSeen
	}
	view.Wait, err = o.deps.Scheduler.Explain(ctx, tx, job)
	return err
}

// viewFresh shows a job as it was admitted, which is queued. It says what the job waits for only if it does not run by now.
func (o *Ops) viewFresh(ctx context.Context, tx *store.Tx, admitted jobs.Job) (api.Job, error) {
	view, viewErr := jobs.View(ctx, tx, admitted)
	now, err := jobs.Get(ctx, tx, admitted.ID)
	if err = cmp.Or(viewErr, err); err == nil {
		view.Wait, err = o.deps.Scheduler.Explain(ctx, tx, now)
	}
	return view, err
}

func (o *Ops) getJob(ctx context.Context, in Ref) (api.Job, error) {
	return readJob(ctx, o, in.ID, o.viewJob)
}

func (o *Ops) listJobs(ctx context.Context, in api.JobFilter) (api.List[api.Job], error) {
	caller := auth.Caller(ctx)
	filter := jobs.Filter{Principal: ownOnly(caller), Group: strings.TrimSpace(in.Group), Node: strings.TrimSpace(in.Node), State: in.State, Since: in.Since}
	readsJobs := caller.Has(api.ScopeJobsRead)
	filter.Executions = jobs.Executions(func(kind jobs.Kind) bool { return kind.HasEffects == readsJobs || readsJobs && in.All })
	if in.Text != "" {
		unlock, err := o.searching.Lock(ctx, "")
		if err != nil {
			return api.List[api.Job]{}, err
		}
		defer unlock()
		if filter.Among, err = o.deps.Search.Match(ctx, in.Text); err != nil {
			return api.List[api.Job]{}, err
		}
	}
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Job], error) {
		return currentPage(ctx, tx, in.Page, func(before int64, limit int) ([]api.Job, int64, error) {
			filter.Before, filter.Limit = before, limit
			page, next, err := jobs.Search(ctx, tx, filter, in.Search)
			summaries := make([]api.Job, len(page))
			for i, job := range page {
				if summaries[i] = job.Summary(); err == nil {
					err = o.explain(ctx, tx, job, &summaries[i])
				}
			}
			return summaries, next, err
		})
	})
}

func (o *Ops) waitJob(ctx context.Context, in Wait) (api.Job, error) {
	id, err := readJob(ctx, o, in.ID, func(_ context.Context, _ *store.Tx, job jobs.Job) (string, error) { return job.ID, nil })
	if err != nil {
		return api.Job{}, err
	}
	changed, unwatch := o.deps.Queue.Watch(id)
	defer unwatch()
	return await(ctx, o, in, changed, func(ctx context.Context, tx *store.Tx) (api.Job, bool, error) {
		job, err := jobs.Get(ctx, tx, id)
		if err != nil {
			return api.Job{}, false, err
		}
		view, err := o.viewJob(ctx, tx, job)
		return view, job.Settled(), err
	})
}

func (o *Ops) listAttempts(ctx context.Context, in RefPage) (api.List[api.Attempt], error) {
	return readJob(ctx, o, in.ID, func(ctx context.Context, tx *store.Tx, job jobs.Job) (api.List[api.Attempt], error) {
		after, limit, err := readPage(in.Page)
		if err != nil {
			return api.List[api.Attempt]{}, err
		}
		attempts, err := jobs.Attempts(ctx, tx, job.ID, after, limit)
		var next int64
		if n := len(attempts); n > 0 && attempts[n-1].Fence < job.Fence {
			next = attempts[n-1].Fence
		}
		return listOf(attempts, next), err
	})
}

type jobControl func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error)

func (o *Ops) controlJob(control jobControl, rule jobRule) func(context.Context, Ref) (api.Job, error) {
	return func(ctx context.Context, in Ref) (api.Job, error) {
		caller := auth.Caller(ctx)
		return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Job, error) {
			job, err := findJob(ctx, tx, caller, in.ID, rule)
			hadEnded := job.State.Ended()
			if err == nil {
				job, err = control(ctx, tx, job, caller.ID)
			}
			if err == nil && hadEnded && !job.State.Ended() {
				job, err = o.reviveJob(ctx, tx, job)
			}
			if err != nil {
				return api.Job{}, err
			}
			return o.viewJob(ctx, tx, job)
		})
	}
}
