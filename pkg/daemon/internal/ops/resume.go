package ops

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/profiles"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/paths"
)

type resumeJobInput struct {
	Ref
	Body *api.ResumeJob
}

func (o *Ops) resumeJob(ctx context.Context, in resumeJobInput) (api.Job, error) {
	queue := o.deps.Queue
	return o.controlJob(func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (_ jobs.Job, err error) {
		if in.Body != nil && in.Body.Budget > 0 {
			if job, err = jobs.SetBudget(ctx, tx, job, in.Body.Budget, actor); err != nil {
				return job, err
			}
		}
		if refusal, err := queue.Overdrawn(ctx, tx, job); refusal != nil && job.Allows(jobs.Resume) {
			return job, api.Errorf(api.CodeInvalidState, "%s", refusal.Message)
		} else if err != nil {
			return job, err
		}
		if job, err = queue.Resume(ctx, tx, job, actor); err != nil {
			return job, err
		}
		// Only the owner may spend what is kept for the owner.
		if wait, err := o.deps.Scheduler.Explain(ctx, tx, job); wait == nil || wait.Reason != api.PauseReserve || !auth.Caller(ctx).IsOwner() {
			return job, err
		}
		tx.AfterCommit(o.deps.Scheduler.Wake)
		return queue.Exempt(ctx, tx, job, actor)
	}, mayRun)(ctx, in.Ref)
}

type retryJobInput struct {
	Ref
	Body *api.RetryJob
}

func (o *Ops) retryJob(ctx context.Context, in retryJobInput) (api.Job, error) {
	asked := cmp.Or(in.Body, &api.RetryJob{})
	move, err := o.planMove(ctx, in.ID, *asked)
	if err != nil {
		return api.Job{}, err
	}
	job, err := o.controlJob(func(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
		job, err := move.apply(ctx, tx, job, actor)
		if err == nil {
			job, err = o.handOver(ctx, tx, job, asked.Profile)
		}
		if err != nil || job.State == api.JobQueued && (asked.Profile != "" || asked.Node != "") {
			return job, err
		}
		return o.deps.Queue.Retry(ctx, tx, job, actor)
	}, mayRun)(ctx, in.Ref)
	if err == nil {
		err = move.vacate(context.WithoutCancel(ctx))
	}
	return job, err
}

// handOver moves a job to the named profile, unless that is none or its own.
func (o *Ops) handOver(ctx context.Context, tx *store.Tx, job jobs.Job, name string) (jobs.Job, error) {
	if name = strings.TrimSpace(name); name == "" || name == job.Profile {
		return job, nil
	}
	caller := auth.Caller(ctx)
	if err := caller.RequireProfile(name); err != nil {
		return job, err
	}
	to, err := o.deps.Profiles.Get(name)
	if err == nil && !job.Kind().HasEffects {
		err = to.CheckInference()
	}
	if err = cmp.Or(err, o.MayEnter(to, job)); err != nil {
		return job, err
	}
	tx.AfterCommit(o.deps.Scheduler.Wake)
	return o.deps.Queue.HandOver(ctx, tx, job, to, api.PauseOperator, caller.ID)
}

// MayEnter refuses a profile whose workspace_roots do not have a job's folder. No node can be asked
// within a transaction, so a root that is a link counts for nothing.
func (o *Ops) MayEnter(profile *profiles.Profile, job jobs.Job) error {
	if profile == nil || len(profile.Config.WorkspaceRoots) == 0 || job.Place.Kind == nodeproto.Private || job.Place.Dir == "" {
		return nil
	}
	node, err := o.deps.Fleet.Get(projects.NodeOf(job.Node, job.Place))
	if err != nil {
		return err
	}
	folder := job.Place.Dir
	if job.Place.Kind == nodeproto.Worktree {
		folder = job.Place.UserCheckout()
	}
	if slices.ContainsFunc(node.Paths(profile.Config.WorkspaceRoots), func(root string) bool { return paths.Within(filepath.Clean(root), folder) }) {
		return nil
	}
	return api.Errorf(api.CodeForbidden, "%s lies outside the directories that the profile %s allows; add it to the profile's workspace_roots", folder, profile.Name).WithParam("profile")
}
