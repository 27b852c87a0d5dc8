package ops

import (
	"context"
	"net/http"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/store"
)

func (o *Ops) jobOperations() []Operation {
	control := scopes(api.ScopeJobsControl)
	return []Operation{
		define(Operation{
			Name: "job_submit", Route: "POST /jobs", Status: http.StatusAccepted, Scopes: scopes(api.ScopeJobsSubmit, api.ScopeInfer), Effect: Starts,
			Summary: "Queue a job, which runs in the background and outlives its submitter",
		}, o.submitJob),
		define(Operation{
			Name: "job_list", Route: "GET /jobs", Scopes: jobReaders(), Effect: Reads,
			Summary: "List jobs, newest first",
		}, o.listJobs),
		define(Operation{
			Name: "job_get", Route: "GET /jobs/{id}", Scopes: jobReaders(), Effect: Reads,
			Summary: "Show a job, with its result once it has one",
		}, o.getJob),
		define(Operation{
			Name: "job_wait", Route: "GET /jobs/{id}/wait", Scopes: jobReaders(), Effect: Reads,
			Summary: "Wait until a job has ended or needs a person, or until the timeout, and show it",
		}, o.waitJob),
		define(Operation{
			Name: "job_attempts", Route: "GET /jobs/{id}/attempts", Scopes: jobReaders(), Effect: Reads,
			Summary: "List a job's attempts, oldest first",
		}, o.listAttempts),
		define(Operation{
			Name: "job_send", Route: "POST /jobs/{id}/messages", Status: http.StatusAccepted, Scopes: scopes(api.ScopeJobsSubmit), Effect: Starts,
			Summary: "Send a follow-up, which runs in the job's session after the turns before it",
		}, o.sendMessage),
		define(Operation{
			Name: "job_pause", Route: "POST /jobs/{id}/pause", Scopes: control, Effect: Sets,
			Summary: "Stop a job, keeping its session, until it is resumed",
		}, o.controlJob(o.deps.Queue.Pause, mayAlways)),
		define(Operation{
			Name: "job_resume", Route: "POST /jobs/{id}/resume", Scopes: control, Effect: Starts,
			Summary: "Go on with a paused, failed, timed-out or interrupted job, in its session",
		}, o.controlJob(o.deps.Queue.Resume, mayRun)),
		define(Operation{
			Name: "job_retry", Route: "POST /jobs/{id}/retry", Scopes: control, Effect: Starts,
			Summary: "Run a job's latest turn again in a new session, undoing nothing",
		}, o.controlJob(o.deps.Queue.Retry, mayRun)),
		define(Operation{
			Name: "job_cancel", Route: "POST /jobs/{id}/cancel", Scopes: scopes(api.ScopeJobsControl, api.ScopeInfer), Effect: Destroys,
			Summary: "End a job, and every process that it started",
		}, o.controlJob(o.deps.Queue.Cancel, mayCancel)),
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

func (o *Ops) getJob(ctx context.Context, in Ref) (api.Job, error) {
	return readJob(ctx, o, in.ID, jobs.View)
}

func (o *Ops) listJobs(ctx context.Context, in api.JobFilter) (api.List[api.Job], error) {
	caller := auth.Caller(ctx)
	filter := jobs.Filter{Principal: ownOnly(caller), State: in.State, Since: in.Since}
	if caller.Has(api.ScopeJobsRead) {
		filter.Executions = []api.Execution{api.ExecutionAgent, api.ExecutionHost}
	}
	if in.All || filter.Executions == nil {
		filter.Executions = append(filter.Executions, api.ExecutionInference)
	}
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Job], error) {
		return currentPage(ctx, tx, in.Page, func(before int64, limit int) ([]api.Job, int64, error) {
			filter.Before, filter.Limit = before, limit
			page, next, err := jobs.Search(ctx, tx, filter, in.Search)
			summaries := make([]api.Job, len(page))
			for i, job := range page {
				summaries[i] = job.Summary()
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
		view, err := jobs.View(ctx, tx, job)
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
				err = o.checkRevival(ctx, tx, job.Node, job.Place)
			}
			if err != nil {
				return api.Job{}, err
			}
			return jobs.View(ctx, tx, job)
		})
	}
}

type sendMessageInput struct {
	Ref
	Keyed
	Body api.SendJobMessage
}

func (o *Ops) sendMessage(ctx context.Context, in sendMessageInput) (api.Job, error) {
	if err := checkPrompt(in.Body.Prompt); err != nil {
		return api.Job{}, err
	}
	return o.controlJob(func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
		key, err := in.key(ctx, "job_send", []string{job.ID, in.Body.Prompt})
		if err != nil {
			return job, err
		}
		_, err = key.Once(ctx, tx, func() (string, error) {
			job, err = o.deps.Queue.Send(ctx, tx, job, actor, in.Body.Prompt)
			return job.ID, err
		})
		return job, err
	}, mayRun)(ctx, in.Ref)
}
