package ops

import (
	"context"
	"encoding/json"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/payloads"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
)

// StoredCompletion is a completion that its caller asked to have retained.
type StoredCompletion struct {
	Job   api.Job
	Model string
	// Result is nil unless the job has succeeded.
	Result *inference.Result
	Echo   json.RawMessage
}

// findRetained finds only the caller's own, even for the owner: a conversation
// is continued from these, and must never take in another principal's.
func findRetained(ctx context.Context, tx *store.Tx, id string) (jobs.Job, error) {
	caller := auth.Caller(ctx)
	job, err := jobs.Get(ctx, tx, id)
	if err != nil {
		return jobs.Job{}, err
	}
	if job.Principal != caller.ID || job.Request == nil || !job.Request.Retained {
		return jobs.Job{}, jobs.NotFound(id)
	}
	return job, requireFor(caller, job.Execution, api.ScopeJobsSubmit)
}

// StoredCompletion returns a retained completion.
func (o *Ops) StoredCompletion(ctx context.Context, jobID string) (StoredCompletion, error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (StoredCompletion, error) {
		job, err := findRetained(ctx, tx, jobID)
		if err != nil {
			return StoredCompletion{}, err
		}
		stored := StoredCompletion{Job: job.Summary(), Model: job.Request.Model}
		if job.State == api.JobSucceeded {
			result, err := o.answerOf(ctx, tx, job)
			if err != nil {
				return stored, err
			}
			stored.Result = &result
		}
		if job.Request.Echo != "" {
			stored.Echo, err = payloads.Get(ctx, tx, job.Request.Echo)
		}
		return stored, err
	})
}

// StoredRequest returns the request of a retained completion.
func (o *Ops) StoredRequest(ctx context.Context, jobID string) (inference.Request, error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (inference.Request, error) {
		job, err := findRetained(ctx, tx, jobID)
		if err != nil {
			return inference.Request{}, err
		}
		return jobs.LoadRequest(ctx, tx, job)
	})
}

// FollowCompletion waits for a retained completion. The caller must close the result.
func (o *Ops) FollowCompletion(ctx context.Context, jobID string) (*Waiter, error) {
	job, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (jobs.Job, error) { return findRetained(ctx, tx, jobID) })
	if err != nil {
		return nil, err
	}
	return o.join(ctx, job, nil, false), nil
}

// CancelCompletion cancels a retained completion, unless it has ended.
func (o *Ops) CancelCompletion(ctx context.Context, jobID string) error {
	return o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		job, err := findRetained(ctx, tx, jobID)
		if err == nil && !job.State.Ended() {
			_, err = o.deps.Queue.Cancel(ctx, tx, job, job.Principal)
		}
		return err
	})
}

// ForgetCompletion ends a completion's retrieval. The owner's audit keeps it.
func (o *Ops) ForgetCompletion(ctx context.Context, jobID string) error {
	return o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		job, err := findRetained(ctx, tx, jobID)
		if err != nil {
			return err
		}
		if _, err := jobs.Edit(ctx, tx, job, func(d *jobs.Detail) { d.Request.Retained = false }); err != nil {
			return err
		}
		_, err = audit.Append(ctx, tx, audit.Entry{Kind: "job.forget", Actor: job.Principal, JobID: job.ID})
		return err
	})
}
