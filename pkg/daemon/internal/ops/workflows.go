package ops

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/workflow"
)

func (o *Ops) workflowOperations() []Operation {
	read, run, runner := scopes(api.ScopeWorkflowsRead), scopes(api.ScopeWorkflowsRun), o.deps.Workflows
	return []Operation{
		define(Operation{
			Name: "workflow_start", Route: "POST /workflows", Status: http.StatusAccepted, Scopes: run, Effect: Starts, Tool: true,
			Summary: "Start a run of a template, whose steps run as jobs in the background",
		}, o.startWorkflow),
		define(Operation{
			Name: "workflow_list", Route: "GET /workflows", Scopes: read, Effect: Reads, Tool: true,
			Summary: "List workflow runs, newest first",
		}, o.listWorkflows),
		define(Operation{
			Name: "workflow_get", Route: "GET /workflows/{id}", Scopes: read, Effect: Reads, Tool: true,
			Summary: "Show a workflow run, with each step's state and result",
		}, o.getWorkflow),
		define(Operation{
			Name: "workflow_wait", Route: "GET /workflows/{id}/wait", Scopes: read, Effect: Reads, Tool: true,
			Summary: "Wait until a run has ended or needs a person, or until the timeout, and show it",
		}, o.waitWorkflow),
		define(Operation{
			Name: "workflow_pause", Route: "POST /workflows/{id}/pause", Scopes: run, Effect: Sets, Tool: true,
			Summary: "Keep a run from starting another step or item; those that are running continue",
		}, o.controlRun(runner.Pause, mayAlways)),
		define(Operation{
			Name: "workflow_resume", Route: "POST /workflows/{id}/resume", Scopes: run, Effect: Starts, Tool: true,
			Summary: "Continue a paused run, or approve the step that it waits at",
		}, o.resumeWorkflow),
		define(Operation{
			Name: "workflow_revise", Route: "PUT /workflows/{id}/steps/{step}/result", Scopes: run, Effect: Sets,
			Summary: "Replace a step's answer while its run is paused, for the steps that follow",
		}, o.reviseStep),
		define(Operation{
			Name: "workflow_retry", Route: "POST /workflows/{id}/retry", Scopes: run, Effect: Starts, Tool: true,
			Summary: "Run the failed steps and items again, each in a new session, and continue the run",
		}, o.controlRun(runner.Retry, mayRun)),
		define(Operation{
			Name: "workflow_cancel", Route: "POST /workflows/{id}/cancel", Scopes: run, Effect: Destroys, Tool: true,
			Summary: "End a run permanently, and cancel its jobs",
		}, sole(o, toCancel.run, o.controlRun(runner.Cancel, mayAlways))),
	}
}

// readRun runs read on one of the caller's runs. Another's does not exist.
func readRun[T any](ctx context.Context, o *Ops, ref string, read func(context.Context, *store.Tx, workflow.Run) (T, error)) (T, error) {
	caller := auth.Caller(ctx)
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (none T, _ error) {
		run, err := workflow.Find(ctx, tx, ownOnly(caller), ref)
		if err != nil {
			return none, err
		}
		return read(ctx, tx, run)
	})
}

func (o *Ops) getWorkflow(ctx context.Context, in Ref) (api.Workflow, error) {
	return readRun(ctx, o, in.ID, workflow.View)
}

func (o *Ops) listWorkflows(ctx context.Context, in api.WorkflowFilter) (api.List[api.Workflow], error) {
	principal := ownOnly(auth.Caller(ctx))
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.Workflow], error) {
		return currentPage(ctx, tx, in.Page, func(before int64, limit int) ([]api.Workflow, int64, error) {
			return workflow.List(ctx, tx, workflow.Filter{Principal: principal, State: in.State, Before: before, Limit: limit})
		})
	})
}

func (o *Ops) waitWorkflow(ctx context.Context, in Wait) (api.Workflow, error) {
	id, err := readRun(ctx, o, in.ID, func(_ context.Context, _ *store.Tx, run workflow.Run) (string, error) { return run.ID, nil })
	if err != nil {
		return api.Workflow{}, err
	}
	changed, unwatch := o.deps.Workflows.Watch(id)
	defer unwatch()
	view, err := await(ctx, o, in, changed, func(ctx context.Context, tx *store.Tx) (api.Workflow, bool, error) {
		if running, err := workflow.IsRunning(ctx, tx, id); running || err != nil {
			return api.Workflow{}, false, err
		}
		run, err := workflow.Get(ctx, tx, id)
		if err != nil || !run.Summary().Settled() { // the whole view grows with the items
			return api.Workflow{}, false, err
		}
		view, err := workflow.View(ctx, tx, run)
		return view, true, err
	})
	if err != nil || view.ID != "" {
		return view, err
	}
	return o.getWorkflow(ctx, Ref{ID: id})
}

type resumeWorkflowInput struct {
	Ref
	Body *api.ResumeWorkflow
}

func (o *Ops) resumeWorkflow(ctx context.Context, in resumeWorkflowInput) (api.Workflow, error) {
	asked, runner := cmp.Or(in.Body, &api.ResumeWorkflow{}), o.deps.Workflows
	return o.controlRun(func(ctx context.Context, tx *store.Tx, run workflow.Run, actor string) (_ workflow.Run, err error) {
		if asked.Budget > 0 {
			// Raising a budget approves nothing.
			if run, err = runner.SetBudget(ctx, tx, run, actor, asked.Budget); err != nil || asked.Step == "" && !run.Held {
				return run, err
			}
		}
		if asked.Step != "" {
			return runner.Approve(ctx, tx, run, actor, asked.Step)
		}
		return runner.Resume(ctx, tx, run, actor)
	}, mayRun)(ctx, in.Ref)
}

type reviseStepInput struct {
	Ref
	Step string `path:"step" json:"step" doc:"The step's ID."`
	Body api.ReviseStep
}

func (o *Ops) reviseStep(ctx context.Context, in reviseStepInput) (api.Workflow, error) {
	if strings.TrimSpace(in.Body.Text) == "" {
		return api.Workflow{}, api.Errorf(api.CodeInvalidRequest, "the answer is empty; give the text that later steps are to get").WithParam("text")
	}
	return o.controlRun(func(ctx context.Context, tx *store.Tx, run workflow.Run, actor string) (workflow.Run, error) {
		return o.deps.Workflows.Revise(ctx, tx, run, actor, in.Step, in.Body.Text)
	}, mayRun)(ctx, in.Ref)
}

type runControl func(ctx context.Context, tx *store.Tx, run workflow.Run, actor string) (workflow.Run, error)

// controlRun holds the caller to rule for the job of each step that is yet to succeed.
func (o *Ops) controlRun(control runControl, rule jobRule) func(context.Context, Ref) (api.Workflow, error) {
	return func(ctx context.Context, in Ref) (api.Workflow, error) {
		caller := auth.Caller(ctx)
		return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Workflow, error) {
			run, err := workflow.Find(ctx, tx, ownOnly(caller), in.ID)
			if err != nil {
				return api.Workflow{}, err
			}
			for _, step := range run.Open() {
				if err := rule(caller, step.Job()); err != nil {
					return api.Workflow{}, err
				}
			}
			hadEnded := !run.UnderWay()
			if run, err = control(ctx, tx, run, caller.ID); err == nil && hadEnded && run.UnderWay() {
				err = o.checkRevival(ctx, tx, run.Node, run.Place, run.Fate)
			}
			if err != nil {
				return api.Workflow{}, err
			}
			return workflow.View(ctx, tx, run)
		})
	}
}
