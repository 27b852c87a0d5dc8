package ops

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/idempotency"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/schedules"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (o *Ops) scheduleOperations() []Operation {
	timetable := o.deps.Schedules
	read, run := scopes(api.ScopeJobsRead, api.ScopeWorkflowsRead), scopes(api.ScopeJobsSubmit, api.ScopeWorkflowsRun)
	control := append(scopes(api.ScopeJobsControl), run...)
	return []Operation{
		define(Operation{
			Name: "schedule_create", Route: "POST /schedules", Status: http.StatusCreated, Scopes: run, Effect: Starts,
			Summary: "Have a job or a workflow started later, once or by a cron expression",
		}, o.createSchedule),
		define(Operation{
			Name: "schedule_list", Route: "GET /schedules", Scopes: read, Effect: Reads,
			Summary: "List schedules, newest first, each with its next times and its last start",
		}, o.listSchedules),
		define(Operation{
			Name: "schedule_get", Route: "GET /schedules/{id}", Scopes: read, Effect: Reads,
			Summary: "Show a schedule, with its work and its latest starts",
		}, o.getSchedule),
		define(Operation{
			Name: "schedule_pause", Route: "POST /schedules/{id}/pause", Scopes: control, Effect: Sets,
			Summary: "Keep a schedule from starting work",
		}, o.controlSchedule(timetable.Pause)),
		define(Operation{
			Name: "schedule_resume", Route: "POST /schedules/{id}/resume", Scopes: run, Effect: Starts,
			Summary: "Let a schedule start work again, from its next time on",
		}, o.controlSchedule(timetable.Resume)),
		define(Operation{
			Name: "schedule_run", Route: "POST /schedules/{id}/run", Status: http.StatusAccepted, Scopes: run, Effect: Starts,
			Summary: "Start a schedule's work now",
		}, o.runSchedule),
		define(Operation{
			Name: "schedule_remove", Route: "DELETE /schedules/{id}", Scopes: control, Effect: Destroys,
			Summary: "Delete a schedule; work that it has started goes on",
		}, o.controlSchedule(timetable.Remove)),
	}
}

type createScheduleInput struct {
	Keyed
	Body api.CreateSchedule
}

func (o *Ops) createSchedule(ctx context.Context, in createScheduleInput) (api.Schedule, error) {
	key, err := in.key(ctx, "schedule_create", in.Body)
	if err != nil {
		return api.Schedule{}, err
	}
	id, err := store.Get(ctx, o.deps.Store, key.Find)
	if err == nil && id == "" {
		id, err = o.storeSchedule(ctx, key, in.Body)
	}
	if err != nil {
		return api.Schedule{}, err
	}
	return o.getSchedule(ctx, Ref{ID: id})
}

// storeSchedule drafts the work once, so that a mistake shows now and not in the night.
func (o *Ops) storeSchedule(ctx context.Context, key idempotency.Key, request api.CreateSchedule) (string, error) {
	timing, err := schedules.CheckTiming(request.Timing, time.Now())
	if err != nil {
		return "", err
	}
	work := schedules.Work{Job: request.Job, Workflow: request.Workflow}
	switch {
	case (work.Job == nil) == (work.Workflow == nil):
		return "", api.Errorf(api.CodeInvalidRequest, "a schedule starts either a job or a workflow; give one of the two")
	case work.Job != nil:
		work.Job.Name = cmp.Or(work.Job.Name, request.Name)
	case work.Workflow.DryRun:
		return "", api.Errorf(api.CodeInvalidRequest, "a dry run starts nothing, so it cannot be scheduled; leave one of the two out").WithParam("workflow")
	default:
		work.Workflow.Name = cmp.Or(work.Workflow.Name, request.Name)
	}
	draft, err := o.draftWork(ctx, work)
	// Nobody is there to keep out of the agent's way, so work in a checkout always gets a worktree.
	if place := work.Place(); err == nil && draft.place.Checkout != "" && !place.Worktree && (work.Job == nil || jobs.KindOf(cmp.Or(work.Job.Execution, api.ExecutionAgent)).RunsOnNode) {
		place.Worktree = true
		draft, err = o.draftWork(ctx, work)
	}
	if err != nil {
		return "", err
	}
	if place := work.Place(); place.Worktree {
		if place.Branch = draft.place.Target; place.Branch == "" && place.Base == "" {
			return "", api.Errorf(api.CodeInvalidWorkspace, "%s is not on a branch, so each start would have none to begin from; check one out, or give a base", draft.place.UserCheckout())
		}
	}
	creator := auth.Caller(ctx)
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (string, error) {
		return key.Once(ctx, tx, func() (string, error) {
			created, err := o.deps.Schedules.Create(ctx, tx, creator, request.Name, timing, work, draft.warnings)
			return created.ID, err
		})
	})
}

// draftedWork is a job or a run that has been checked.
type draftedWork struct {
	place    nodeproto.Workspace
	warnings []string
	admit    schedules.Admission
}

// DraftScheduled checks a schedule's work for one start.
func (o *Ops) DraftScheduled(ctx context.Context, work schedules.Work) (schedules.Admission, error) {
	draft, err := o.draftWork(ctx, work)
	return draft.admit, err
}

func (o *Ops) draftWork(ctx context.Context, work schedules.Work) (draftedWork, error) {
	if work.Workflow != nil {
		if err := auth.Caller(ctx).Require(api.ScopeWorkflowsRun); err != nil {
			return draftedWork{}, err
		}
		run, err := o.draftRun(ctx, *work.Workflow)
		return draftedWork{run.Place, run.Warnings, func(ctx context.Context, tx *store.Tx) (string, error) { return run.ID, o.admitRun(ctx, tx, run) }}, err
	}
	request, err := checkSubmission(ctx, *work.Job)
	if err != nil {
		return draftedWork{}, err
	}
	job, err := o.draftSubmission(ctx, request)
	return draftedWork{job.Place, job.Warnings, func(ctx context.Context, tx *store.Tx) (string, error) {
		_, err := o.admitJob(ctx, tx, job, request.Prompt)
		return job.ID, err
	}}, err
}

func (o *Ops) listSchedules(ctx context.Context, page api.Page) (api.List[api.Schedule], error) {
	principal := ownOnly(auth.Caller(ctx))
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Schedule], error) {
		return currentPage(ctx, tx, page, func(before int64, limit int) ([]api.Schedule, int64, error) {
			return schedules.List(ctx, tx, principal, before, limit)
		})
	})
}

func (o *Ops) getSchedule(ctx context.Context, in Ref) (api.Schedule, error) {
	principal := ownOnly(auth.Caller(ctx))
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Schedule, error) {
		s, err := schedules.Find(ctx, tx, principal, in.ID)
		if err != nil {
			return api.Schedule{}, err
		}
		return schedules.View(ctx, tx, s)
	})
}

func (o *Ops) controlSchedule(control func(context.Context, *store.Tx, schedules.Schedule, string) (schedules.Schedule, error)) func(context.Context, Ref) (api.Schedule, error) {
	return func(ctx context.Context, in Ref) (api.Schedule, error) {
		caller := auth.Caller(ctx)
		return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Schedule, error) {
			s, err := schedules.Find(ctx, tx, ownOnly(caller), in.ID)
			if err == nil {
				s, err = control(ctx, tx, s, caller.ID)
			}
			if err != nil {
				return api.Schedule{}, err
			}
			return schedules.View(ctx, tx, s)
		})
	}
}

func (o *Ops) runSchedule(ctx context.Context, in Ref) (api.ScheduleStart, error) {
	caller := auth.Caller(ctx)
	s, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (schedules.Schedule, error) {
		return schedules.Find(ctx, tx, ownOnly(caller), in.ID)
	})
	if err != nil {
		return api.ScheduleStart{}, err
	}
	return o.deps.Schedules.StartNow(ctx, s, caller.ID)
}
