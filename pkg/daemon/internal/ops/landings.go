package ops

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/audit"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/auth"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/store"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/jobs"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/landing"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/work/projects"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

func (o *Ops) landingOperations() []Operation {
	return []Operation{
		define(Operation{
			Name: "job_land", Route: "POST /jobs/{id}/land", Status: http.StatusAccepted, Scopes: scopes(api.ScopeJobsSubmit), Effect: Starts, Tool: true,
			Summary: "Queue a job's worktree to be checked on its branch's tip, and to land there if it passes",
		}, sole(o, toLand.job, o.land(landing.Job, findJobPlace(mayLand), findJobPlace(hasLeftWorkspace)))),
		define(Operation{
			Name: "workflow_land", Route: "POST /workflows/{id}/land", Status: http.StatusAccepted, Scopes: scopes(api.ScopeWorkflowsRun), Effect: Starts, Tool: true,
			Summary: "Queue a run's worktree to be checked on its branch's tip, and to land there if it passes",
		}, sole(o, toLand.run, o.land(landing.Workflow, findRunPlace, o.findEndedRunPlace("land")))),
		define(Operation{
			Name: "agent_land", Route: "POST /agents/{id}/land", Status: http.StatusAccepted, Scopes: scopes(api.ScopeAgentsExecute), Effect: Starts, Tool: true,
			Summary: "Queue an ended agent's worktree to be checked on its branch's tip, and to land there if it passes",
		}, o.land(landing.Agent, findAgentPlace, o.findEndedAgentPlace)),
		define(Operation{
			Name: "landing_list", Route: "GET /landings", Scopes: scopes(api.ScopeOwner), Effect: Reads,
			Summary: "List the work in every branch's queue, oldest first",
		}, o.listLandings),
		define(Operation{
			// It acts in the owner's name on another service.
			Name: "job_pull_request", Route: "POST /jobs/{id}/pull-request", Scopes: scopes(api.ScopeOwner), Effect: Sets,
			Summary: "Push an ended job's branch, and open a pull request through the owner's gh",
		}, o.openPullRequest),
	}
}

// mayLand asks for the authority to run the job, since a landing may give it another turn.
func mayLand(caller auth.Principal, job jobs.Job) error {
	if job.Workflow != "" {
		return hasLeftWorkspace(caller, job)
	}
	return cmp.Or(hasWorkspace(caller, job), mayRun(caller, job))
}

type landInput struct {
	Ref
	Body *api.LandOptions
}

// land takes two finders: of the work in any state, and of work that has ended.
func (o *Ops) land(kind landing.Kind, find, findEnded placeFinder) func(context.Context, landInput) (api.Landing, error) {
	return func(ctx context.Context, in landInput) (api.Landing, error) {
		options := *cmp.Or(in.Body, &api.LandOptions{})
		at, _, err := o.locate(ctx, find, in.ID)
		if err != nil {
			return api.Landing{}, err
		}
		if at.workspace.Kind != nodeproto.Worktree {
			return api.Landing{}, api.Errorf(api.CodeInvalidWorkspace, "%s has no branch to land, as it did not run in a worktree", at.workspace.ID)
		}
		if options.Withdraw {
			return o.withdraw(ctx, kind, at.workspace.ID)
		}
		work, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (*landing.Work, error) {
			return o.deps.Landings.Load(ctx, tx, kind, at.workspace.ID)
		})
		if err != nil {
			return api.Landing{}, err
		}
		// Asking again changes nothing.
		if state := cmp.Or(work.Landing, &api.Landing{}).State; state != "" && state != api.LandingFailed && state != api.LandingReview {
			return *work.Landing, nil
		}
		return o.enqueue(ctx, findEnded, work, options)
	}
}

func (o *Ops) enqueue(ctx context.Context, find placeFinder, seen *landing.Work, options api.LandOptions) (api.Landing, error) {
	_, _, release, err := o.hold(ctx, find, seen.ID)
	if err != nil {
		return api.Landing{}, err
	}
	defer release()
	if err := o.completeRecipe(ctx, seen); err != nil {
		return api.Landing{}, err
	}
	actor := auth.Caller(ctx).ID
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Landing, error) {
		work, err := o.deps.Landings.Load(ctx, tx, seen.Kind, seen.ID)
		switch {
		case err != nil:
			return api.Landing{}, err
		case work.Cleaned != nil:
			return api.Landing{}, api.Errorf(api.CodeInvalidState, "the workspace of %s has been cleaned, so it has nothing to land", work.ID)
		case work.Unready != nil:
			return api.Landing{}, work.Unready
		}
		if earlier := work.Land; earlier != nil {
			options.Message, options.NoSquash, options.Repair = cmp.Or(options.Message, earlier.Message), options.NoSquash || earlier.NoSquash, options.Repair || earlier.Repair
		}
		work.Recipe, work.Place.Target, work.Land = seen.Recipe, seen.Place.Target, &options
		if err := cmp.Or(o.deps.Fleet.Admit(ctx, tx, work.Node), o.deps.Landings.Enqueue(ctx, tx, work, actor)); err != nil {
			return api.Landing{}, err
		}
		return *work.Landing, nil
	})
}

// completeRecipe gives work what its project could not at submission: a file that was not yet
// written or trusted, and for work from an earlier release, a target.
func (o *Ops) completeRecipe(ctx context.Context, work *landing.Work) error {
	earlier := work.Recipe
	if earlier != nil && earlier.Distrust == "" && (earlier.HasCheck() || earlier.Asked.NoCheck) && work.Place.Target != "" {
		return nil
	}
	project, now, err := o.readProject(ctx, api.ProjectRef{Node: projects.NodeOf(work.Node, work.Place), Workspace: work.Place.UserCheckout()})
	if err != nil {
		return err
	}
	if work.Place.Target = cmp.Or(work.Place.Target, now.Workspace.Target); work.Place.Target == "" {
		node, err := o.deps.Fleet.Get(work.Node)
		if err != nil {
			return err
		}
		return noTarget(node, work.Place)
	}
	earlier = cmp.Or(earlier, &projects.Recipe{})
	if work.Recipe, err = project.Recipe(earlier.Asked); err != nil {
		return err
	}
	work.Recipe.SetupProfiles = earlier.SetupProfiles
	return work.Recipe.RequireTrust()
}

func (o *Ops) withdraw(ctx context.Context, kind landing.Kind, id string) (api.Landing, error) {
	actor := auth.Caller(ctx).ID
	return store.Change(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.Landing, error) {
		work, err := o.deps.Landings.Load(ctx, tx, kind, id)
		if err != nil {
			return api.Landing{}, err
		}
		if work.Landing == nil || work.Landing.State == api.LandingLanded {
			return api.Landing{}, api.Errorf(api.CodeInvalidState, "%s is not waiting to land, so there is nothing to withdraw", id)
		}
		err = o.deps.Landings.Withdraw(ctx, tx, work, actor)
		return *work.Landing, err
	})
}

// cancelJob withdraws a job that has succeeded and is landing, and ends any other.
func (o *Ops) cancelJob(ctx context.Context, tx *store.Tx, job jobs.Job, actor string) (jobs.Job, error) {
	if !job.IsLanding() {
		return o.deps.Queue.Cancel(ctx, tx, job, actor)
	}
	work, err := o.deps.Landings.Load(ctx, tx, landing.Job, job.ID)
	if err == nil {
		err = o.deps.Landings.Withdraw(ctx, tx, work, actor)
	}
	if err != nil {
		return job, err
	}
	return jobs.Get(ctx, tx, job.ID)
}

func (o *Ops) listLandings(ctx context.Context, _ struct{}) (api.List[api.QueuedWork], error) {
	return store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (api.List[api.QueuedWork], error) {
		return currentPage(ctx, tx, api.Page{}, func(int64, int) ([]api.QueuedWork, int64, error) {
			queued, err := o.deps.Landings.List(ctx, tx)
			return queued, 0, err
		})
	})
}

func (o *Ops) openPullRequest(ctx context.Context, in Ref) (api.PullRequest, error) {
	at, helper, release, err := o.hold(ctx, findJobPlace(hasLeftWorkspace), in.ID)
	if err != nil {
		return api.PullRequest{}, err
	}
	defer release()
	request, err := store.Get(ctx, o.deps.Store, func(ctx context.Context, tx *store.Tx) (nodeproto.ProposeRequest, error) {
		request := nodeproto.ProposeRequest{Workspace: at.workspace}
		work, err := o.deps.Landings.Load(ctx, tx, landing.Job, at.jobID)
		if err == nil {
			request.Title, request.Body, err = work.Describe(ctx)
		}
		return request, err
	})
	if err != nil {
		return api.PullRequest{}, err
	}
	evidence := "This work has no check."
	if check := at.fate.Check; check != nil {
		request.Checked = check.Commit
		evidence = fmt.Sprintf("The check's state is **%s**, on %s (runs: %d):\n\n    %s", check.State, cmp.Or(check.Commit, "no commit"), check.Runs,
			strings.ReplaceAll(check.Command.String(), "\n", "\n    "))
	}
	request.Body = strings.TrimSpace(request.Body + "\n\nFirefly job `" + at.jobID + "`. " + evidence)
	ctx = context.WithoutCancel(ctx)
	pull, err := helper.Propose(ctx, request)
	if err != nil {
		return pull, err
	}
	entry := audit.Entry{Kind: "job.pull_request", Actor: auth.Caller(ctx).ID, JobID: at.jobID, Detail: pull}
	return pull, o.deps.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := audit.Append(ctx, tx, entry)
		return err
	})
}
